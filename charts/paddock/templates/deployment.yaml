{{- include "paddock.refuseToRunBesideArc" . }}
{{- $watched := include "paddock.watched" . | fromJsonArray }}
{{- $modules := include "paddock.policyConfigMaps" . | fromJsonArray }}
{{- $metrics := include "paddock.metricsAddress" . }}
{{- $health := .Values.flags.healthProbeBindAddress | default ":8081" }}
{{- if eq (include "paddock.port" $metrics) (include "paddock.port" $health) }}
  {{- fail "metrics.controllerManagerAddr and flags.healthProbeBindAddress need different ports" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "paddock.metadata" . | nindent 2 }}
    {{- /* Both scale set charts, ARC's and Paddock's, find the controller by these. */}}
    actions.github.com/controller-service-account-name: {{ include "paddock.account" . | quote }}
    actions.github.com/controller-service-account-namespace: {{ include "paddock.namespace" . | quote }}
    {{- if eq (len $watched) 1 }}
    actions.github.com/controller-watch-single-namespace: {{ first $watched | quote }}
    {{- end }}
  annotations:
    paddock/watch-namespaces: {{ join "," $watched | default "*" | quote }}
spec:
  replicas: {{ int .Values.replicaCount }}
  {{- /* The new pod stands by until the old one gives up the Lease, so a bad image stops nothing. */}}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "paddock.selector" . | nindent 6 }}
  template:
    metadata:
      {{- $labels := dict "app.kubernetes.io/part-of" "gha-rs-controller" "app.kubernetes.io/component" "controller-manager" }}
      {{- $_ := set $labels "app.kubernetes.io/version" (include "paddock.labelValue" .Chart.AppVersion) }}
      {{- $given := include "paddock.strings" .Values.podLabels | fromYaml }}
      labels: {{- merge (include "paddock.selector" . | fromYaml) $given $labels | toYaml | nindent 8 }}
      {{- $annotations := include "paddock.strings" .Values.podAnnotations | fromYaml }}
      {{- /* The controller reads these once. */}}
      {{- with .Values.vaults }}{{ $_ := set $annotations "paddock/vaults-digest" (toJson . | sha256sum) }}{{ end }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "paddock.account" . | quote }}
      {{- with .Values.podSecurityContext }}
      securityContext: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "topologySpreadConstraints" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "paddock.selector" . | nindent 20 }}
      {{- end }}
      containers:
        - name: manager
          image: {{ include "paddock.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --policy-config=/etc/paddock/config/policies.yaml
            {{- /* Even one replica overlaps with its successor. */}}
            - --enable-leader-election
            - --leader-election-id={{ include "paddock.fullname" . }}
            - {{ print "--health-probe-bind-address=" $health | quote }}
            - {{ print "--metrics-addr=" ($metrics | default "0") | quote }}
            {{- with .Values.flags.logLevel }}
            - --log-level={{ . }}
            {{- end }}
            {{- with .Values.flags.logFormat }}
            - --log-format={{ . }}
            {{- end }}
            {{- range $watched }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- range .Values.flags.excludeLabelPropagationPrefixes }}
            - {{ print "--exclude-label-propagation-prefix=" . | quote }}
            {{- end }}
            {{- range .Values.allowedGitHubHosts }}
            - {{ print "--allowed-github-host=" . | quote }}
            {{- end }}
            {{- range .Values.allowedProxyHosts }}
            - {{ print "--allowed-proxy-host=" . | quote }}
            {{- end }}
            {{- /* YAML reads a bare off as false. */}}
            {{- with ternary "off" .Values.registrationLimit (kindIs "bool" .Values.registrationLimit) }}
            - --registration-limit={{ . }}
            {{- end }}
            {{- if .Values.vaults }}
            - --vault-config=/etc/paddock/config/vaults.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: CONTROLLER_MANAGER_POD_NAMESPACE
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: health
              containerPort: {{ include "paddock.port" $health }}
              protocol: TCP
            {{- with $metrics }}
            - name: metrics
              containerPort: {{ include "paddock.port" . }}
              protocol: TCP
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- /* Not a default value: Helm would merge it with a user's lower limits. */}}
          resources: {{- .Values.resources | default (dict "requests" (dict "cpu" "50m" "memory" "128Mi")) | toYaml | nindent 12 }}
          {{- with .Values.securityContext }}
          securityContext: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- /* Whole volumes, since the kubelet never updates a subPath. */}}
          volumeMounts:
            - name: paddock-config
              mountPath: /etc/paddock/config
              readOnly: true
            {{- range $modules }}
            - name: {{ include "paddock.policyVolume" . }}
              mountPath: /etc/paddock/modules/{{ . }}
              readOnly: true
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: paddock-config
          configMap:
            name: {{ include "paddock.fullname" . }}-config
        {{- range $modules }}
        - name: {{ include "paddock.policyVolume" . }}
          configMap:
            name: {{ quote . }}
            optional: true
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
