{{/* A map whose numbers and booleans have become strings, as JSON. */}}
{{- define "scaleSet.strings" -}}
{{- $strings := dict }}
{{- range $key, $value := . }}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $strings $key (include "scaleSet.text" $value) }}{{ end }}
{{- end }}
{{- toJson $strings }}
{{- end }}

{{/* The `labels` and `annotations` of a map, where it has any, as JSON. */}}
{{- define "scaleSet.marks" -}}
{{- $marks := dict }}
{{- range $field, $given := pick (. | default dict) "labels" "annotations" }}
  {{- with include "scaleSet.strings" $given | fromJson }}{{ $_ := set $marks $field . }}{{ end }}
{{- end }}
{{- toJson $marks }}
{{- end }}

{{/*
An object's metadata. Takes `root`, `name`, the object's `key` in resourceMeta, and optionally a
`component` and `annotations`. All but the scale set are held until the controller has cleaned up.
*/}}
{{- define "scaleSet.metadata" -}}
{{- $root := .root }}
{{- $specific := get ($root.Values.resourceMeta | default dict) .key }}
{{- $given := mergeOverwrite (include "scaleSet.marks" $root.Values | fromJson) (include "scaleSet.marks" $specific | fromJson) }}

{{- $labels := dict }}
{{- range $key, $value := $given.labels }}
  {{- if not (or (hasPrefix "actions.github.com/" $key) (eq $key "app.kubernetes.io/component")) }}
    {{- $_ := set $labels $key $value }}
  {{- end }}
{{- end }}
{{- $labels = mergeOverwrite $labels (include "scaleSet.labels" $root | fromYaml) }}
{{- with .component }}{{ $_ := set $labels "app.kubernetes.io/component" . }}{{ end }}

{{- $annotations := .annotations | default dict }}
{{- range $key, $value := $given.annotations }}
  {{- if not (hasPrefix "actions.github.com/cleanup-" $key) }}{{ $_ := set $annotations $key $value }}{{ end }}
{{- end -}}

name: {{ quote .name }}
namespace: {{ include "scaleSet.namespace" $root | quote }}
labels: {{- toYaml $labels | nindent 2 }}
{{- with $annotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if ne .key "autoscalingRunnerSet" }}
finalizers:
  - actions.github.com/cleanup-protection
{{- end }}
{{- end }}

{{- define "scaleSet.labels" -}}
{{- $name := include "scaleSet.label" . | quote -}}
{{- /* Flux adds `+DIGEST` to a chart's version. */ -}}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." | quote }}
app.kubernetes.io/name: {{ $name }}
app.kubernetes.io/instance: {{ $name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
app.kubernetes.io/part-of: gha-rs
actions.github.com/scale-set-name: {{ $name }}
actions.github.com/scale-set-namespace: {{ include "scaleSet.namespace" . | quote }}
{{- end }}

{{/* Tells the controller which held objects to release, as JSON. */}}
{{- define "scaleSet.cleanupAnnotations" -}}
{{- $manager := include "scaleSet.managerRole" . }}
{{- $role := include "scaleSet.runnerRole" . }}
{{- $held := dict
  "manager-role-name" $manager
  "manager-role-binding" $manager
  "github-secret-name" (include "scaleSet.ownSecret" .)
  "kubernetes-mode-role-name" $role
  "kubernetes-mode-role-binding-name" $role
  (print (ternary "no-permission" "kubernetes-mode" (empty $role)) "-service-account-name") (include "scaleSet.runnerAccount" .)
}}
{{- $annotations := dict }}
{{- range $key, $name := $held }}
  {{- if $name }}{{ $_ := set $annotations (print "actions.github.com/cleanup-" $key) $name }}{{ end }}
{{- end }}
{{- toJson $annotations }}
{{- end }}
