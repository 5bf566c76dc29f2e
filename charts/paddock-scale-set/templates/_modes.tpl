{{/*
What each container mode adds: `env` and `volumeMounts` to the runner's container; `volumes`,
`initContainers` and `containers` to its pod. Each takes `root` and `runner`.
*/}}

{{- define "scaleSet.mode.dind" -}}
{{- $dind := .root.Values.containerMode.dind | default dict }}
{{- /* Like ARC, this reads a minor version such as `31+` as too old, so that upgrades change nothing. */}}
{{- $native := ge (atoi .root.Capabilities.KubeVersion.Minor) 29 }}
{{- if kindIs "bool" $dind.nativeSidecar }}{{ $native = $dind.nativeSidecar }}{{ end }}
env:
  - {name: DOCKER_HOST, value: "unix:///var/run/docker.sock"}
  - {name: RUNNER_WAIT_FOR_DOCKER_IN_SECONDS, value: "120"}
volumeMounts:
  - {name: work, mountPath: /home/runner/_work}
  - {name: dind-sock, mountPath: /var/run}
volumes:
  - {name: dind-sock, emptyDir: {}}
  - {name: dind-externals, emptyDir: {}}
  - {name: work, emptyDir: {}}
initContainers:
  - name: init-dind-externals
    image: {{ .runner.image | default "" | quote }}
    command: [cp]
    args: [-r, /home/runner/externals/., /home/runner/tmpDir/]
    volumeMounts:
      - {name: dind-externals, mountPath: /home/runner/tmpDir}
    {{- with $dind.initResources }}
    resources: {{ toJson . }}
    {{- end }}
{{- if $native }}
  - {{- include "scaleSet.dockerDaemon" $dind | nindent 4 }}
    restartPolicy: Always
    startupProbe:
      exec: {command: [docker, info]}
      initialDelaySeconds: 0
      periodSeconds: 5
      failureThreshold: 24
{{- else }}
containers:
  - {{- include "scaleSet.dockerDaemon" $dind | nindent 4 }}
{{- end }}
{{- end }}

{{- define "scaleSet.dockerDaemon" -}}
{{- $args := .args | default (list "dockerd" "--host=unix:///var/run/docker.sock" "--group=$(DOCKER_GROUP_GID)") }}
{{- $mounts := list
  (dict "name" "work" "mountPath" "/home/runner/_work")
  (dict "name" "dind-sock" "mountPath" "/var/run")
  (dict "name" "dind-externals" "mountPath" "/home/runner/externals")
-}}
name: dind
image: {{ .image | default "docker:dind" | quote }}
args: {{ concat $args (.extraArgs | default list) | toJson }}
env: {{ include "scaleSet.withDefaults" (list .env (list (dict "name" "DOCKER_GROUP_GID" "value" "123"))) }}
volumeMounts: {{ include "scaleSet.withDefaults" (list .volumeMounts $mounts) }}
securityContext: {privileged: true}
{{- with .resources }}
resources: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "scaleSet.mode.kubernetes" -}}
{{- $small := dict "accessModes" (list "ReadWriteOnce") "resources" (dict "requests" (dict "storage" "1Gi")) }}
env: {{- include "scaleSet.hookVariables" "k8s" | nindent 2 }}
volumeMounts:
  - {name: work, mountPath: /home/runner/_work}
volumes:
  - name: work
    ephemeral:
      volumeClaimTemplate:
        spec: {{ .root.Values.containerMode.kubernetesModeWorkVolumeClaim | default $small | toJson }}
{{- end }}

{{- define "scaleSet.mode.kubernetes-novolume" -}}
env: {{- include "scaleSet.hookVariables" "k8s-novolume" | nindent 2 }}
  - {name: ACTIONS_RUNNER_IMAGE, value: {{ .runner.image | default "" | quote }}}
{{- end }}

{{- define "scaleSet.hookVariables" -}}
- {name: ACTIONS_RUNNER_CONTAINER_HOOKS, value: /home/runner/{{ . }}/index.js}
- {name: ACTIONS_RUNNER_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- {name: ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER, value: "true"}
{{- end }}
