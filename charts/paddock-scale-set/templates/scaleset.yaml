{{- $values := .Values }}
{{- $limits := dict }}
{{- range $field, $value := pick $values "minRunners" "maxRunners" }}
  {{- if not (has $value (list nil "")) }}{{ $_ := set $limits $field (include "scaleSet.text" $value | atoi) }}{{ end }}
{{- end }}
{{- if and (eq (len $limits) 2) (gt $limits.minRunners $limits.maxRunners) }}
  {{- fail "minRunners is above maxRunners: lower the one or raise the other" }}
{{- end }}
{{- $annotations := include "scaleSet.cleanupAnnotations" . | fromJson }}
{{- if $values.protectBusyRunners }}{{ $_ := set $annotations "paddock/protect-busy-runners" "true" }}{{ end }}
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata:
  {{- include "scaleSet.metadata" (dict
    "root" .
    "name" (include "scaleSet.name" .)
    "key" "autoscalingRunnerSet"
    "component" "autoscaling-runner-set"
    "annotations" $annotations
  ) | nindent 2 }}
spec:
  githubConfigUrl: {{ $values.githubConfigUrl | default "" | trim | trimSuffix "/" | required "set githubConfigUrl to your repository, organisation or enterprise" | quote }}
  githubConfigSecret: {{ include "scaleSet.ownSecret" . | default $values.githubConfigSecret | trim | required "set githubConfigSecret to a Secret's name, or to a token or a GitHub App" | quote }}
  {{- with $values.runnerGroup }}
  runnerGroup: {{ include "scaleSet.text" . | quote }}
  {{- end }}
  {{- if $values.runnerScaleSetName }}
  runnerScaleSetName: {{ include "scaleSet.githubName" . | quote }}
  {{- end }}
  {{- with $values.scaleSetLabels }}
  runnerScaleSetLabels: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with $limits }}
  {{- toYaml . | nindent 2 }}
  {{- end }}

  {{- with ($values.githubServerTLS).certificateFrom }}
  githubServerTLS:
    certificateFrom:
      configMapKeyRef: {{- pick .configMapKeyRef "name" "key" | toYaml | nindent 8 }}
  {{- end }}

  {{- with include "scaleSet.proxy" $values.proxy | fromJson }}
  proxy: {{- toYaml . | nindent 4 }}
  {{- end }}

  {{- with ($values.keyVault).type }}
  {{- $vault := $values.keyVault.azureKeyVault | required "keyVault needs azureKeyVault, with url, tenantId, clientId and certificatePath" }}
  vaultConfig:
    type: {{ . }}
    azureKeyVault: {{- omit ($vault | default dict) "secretKey" | toYaml | nindent 6 }}
    {{- with include "scaleSet.proxy" $values.keyVault.proxy | fromJson }}
    proxy: {{- toYaml . | nindent 6 }}
    {{- end }}
  {{- end }}

  {{- range $field := list "listenerTemplate" "listenerMetrics" }}
  {{- with get $values $field }}
  {{ $field }}: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}

  {{- range $key, $marks := $values.resourceMeta }}
  {{- if regexMatch "^(autoscalingListener|listener|ephemeralRunner)" $key }}
  {{- with include "scaleSet.marks" $marks | fromJson }}
  {{ $key }}{{ if ne $key "autoscalingListener" }}Metadata{{ end }}: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- end }}
  template:
    {{- with include "scaleSet.marks" $values.template.metadata | fromJson }}
    metadata: {{- toYaml . | nindent 6 }}
    {{- end }}
    spec: {{- include "scaleSet.podSpec" . | nindent 6 }}

{{- /* Proxy settings without their empty parts, as JSON. */}}
{{- define "scaleSet.proxy" -}}
{{- $proxy := dict }}
{{- range $field, $value := . }}
  {{- if and (kindIs "map" $value) (not $value.credentialSecretRef) }}{{ $value = omit $value "credentialSecretRef" }}{{ end }}
  {{- if $value }}{{ $_ := set $proxy $field $value }}{{ end }}
{{- end }}
{{- toJson $proxy }}
{{- end }}
