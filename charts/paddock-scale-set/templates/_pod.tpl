{{/*
The runner's pod spec: the user's, and what the container mode and a private CA add to it.

Lists come out in the same order as from ARC's chart, and empty ones stay where it has them. Any
difference would be a new template, which replaces the idle runners of a release that is upgraded.
*/}}
{{- define "scaleSet.podSpec" -}}
{{- $mode := include "scaleSet.mode" . }}
{{- $spec := dict "restartPolicy" "Never" "serviceAccountName" (include "scaleSet.runnerAccount" .) }}
{{- range $field, $value := deepCopy .Values.template.spec }}
  {{- $isUnset := or (kindIs "invalid" $value) (and (empty $value) (has $field (list "restartPolicy" "serviceAccountName" "initContainers" "volumes"))) }}
  {{- if not $isUnset }}{{ $_ := set $spec $field $value }}{{ end }}
{{- end }}

{{- /* This is the very map in $spec. A template without one is for the controller to refuse. */}}
{{- $runner := dict "name" "runner" }}
{{- $others := list }}
{{- range $spec.containers }}
  {{- if eq .name "runner" }}
    {{- $runner = . }}
  {{- else if not (and (eq .name "dind") (eq $mode "dind")) }}
    {{- $others = append $others . }}
  {{- end }}
{{- end }}

{{- $added := dict }}
{{- if $mode }}
  {{- $added = include (print "scaleSet.mode." $mode) (dict "root" . "runner" $runner) | fromYaml }}
  {{- $_ := set $spec "containers" (concat (list $runner) ($added.containers | default list) $others) }}
{{- end }}
{{- $ca := include "scaleSet.privateCa" .Values.githubServerTLS | fromYaml }}
{{- with $added.initContainers }}
  {{- $_ := set $spec "initContainers" (concat . ($spec.initContainers | default list)) }}
{{- end }}

{{- range $field := list "env" "volumeMounts" }}
  {{- $defaults := concat (get $added $field | default list) (get $ca $field | default list) }}
  {{- $all := include "scaleSet.withDefaults" (list (get $runner $field) $defaults) | fromJsonArray }}
  {{- $_ := unset $runner $field }}
  {{- if or $all $mode }}{{ $_ = set $runner $field $all }}{{ end }}
{{- end }}

{{- /* The chart's volumes come first, and one of the user's takes the place of its namesake. */}}
{{- $volumes := list }}
{{- range $volume := concat ($ca.volumes | default list) ($added.volumes | default list) }}
  {{- range $spec.volumes }}{{ if eq .name $volume.name }}{{ $volume = . }}{{ end }}{{ end }}
  {{- $volumes = append $volumes $volume }}
{{- end }}
{{- $volumes = include "scaleSet.withDefaults" (list $volumes $spec.volumes) | fromJsonArray }}
{{- if or $volumes $mode }}{{ $_ := set $spec "volumes" $volumes }}{{ end }}
{{- toYaml $spec }}
{{- end }}

{{/* Takes two lists. Gives the first, then those of the second whose name it lacks, as JSON. */}}
{{- define "scaleSet.withDefaults" -}}
{{- $all := first . | default list }}
{{- $taken := list }}
{{- range $all }}{{ $taken = append $taken .name }}{{ end }}
{{- range last . | default list }}
  {{- if not (has .name $taken) }}{{ $all = append $all . }}{{ end }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{- define "scaleSet.privateCa" -}}
{{- if (. | default dict).runnerMountPath }}
{{- $source := (.certificateFrom).configMapKeyRef | required "githubServerTLS.runnerMountPath needs certificateFrom.configMapKeyRef" }}
{{- $path := printf "%s/%s" .runnerMountPath $source.key | clean }}
env:
  - {name: NODE_EXTRA_CA_CERTS, value: {{ quote $path }}}
  - {name: RUNNER_UPDATE_CA_CERTS, value: "1"}
volumeMounts:
  - {name: github-server-tls-cert, mountPath: {{ quote $path }}, subPath: {{ quote $source.key }}}
volumes:
  - name: github-server-tls-cert
    configMap:
      name: {{ quote $source.name }}
      items:
        - {key: {{ quote $source.key }}, path: {{ quote $source.key }}}
{{- end }}
{{- end }}
