{{/*
Objects have the names that ARC's chart gives them, so that an upgrade from it re-creates nothing.
*/}}

{{- define "scaleSet.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{/* A scalar as its author typed it: Helm reads 1234567 as a float, and would print 1.234567e+06. */}}
{{- define "scaleSet.text" -}}
{{ ternary . (toJson .) (kindIs "string" .) }}
{{- end }}

{{/* The name on GitHub. */}}
{{- define "scaleSet.githubName" -}}
{{- $name := include "scaleSet.text" (.Values.runnerScaleSetName | default .Release.Name) }}
{{- if gt (len $name) 45 }}
  {{- fail (printf "the scale set's name has %d characters: set runnerScaleSetName to one of at most 45" (len $name)) }}
{{- end }}
{{- $name }}
{{- end }}

{{/* That name as a label value. One that Kubernetes would refuse is simplified, and a hash keeps it apart. */}}
{{- define "scaleSet.label" -}}
{{- $name := include "scaleSet.githubName" . }}
{{- $word := "[a-z0-9]([-_a-z0-9]*[a-z0-9])?" }}
{{- if regexMatch (printf "^%s(\\.%s)*$" $word $word) $name }}
  {{- $name }}
{{- else }}
  {{- $simple := regexReplaceAll "[^a-z0-9]+" (lower $name) "-" | trunc 38 }}
  {{- printf "%s-%s" (trimAll "-" $simple | default "runners") (sha256sum $name | trunc 6) }}
{{- end }}
{{- end }}

{{- define "scaleSet.name" -}}
{{ include "scaleSet.label" . | replace "_" "-" }}
{{- end }}

{{- define "scaleSet.managerRole" -}}
{{ include "scaleSet.label" . }}-gha-rs-manager
{{- end }}

{{/* Each of the next three is empty unless the chart makes that object. */}}

{{- define "scaleSet.ownSecret" -}}
{{ if not (kindIs "string" .Values.githubConfigSecret) }}{{ include "scaleSet.name" . }}-gha-rs-github-secret{{ end }}
{{- end }}

{{- define "scaleSet.runnerRole" -}}
{{- if and (hasPrefix "kubernetes" (include "scaleSet.mode" .)) (not .Values.template.spec.serviceAccountName) }}
  {{- include "scaleSet.label" . }}-gha-rs-kube-mode
{{- end }}
{{- end }}

{{- define "scaleSet.runnerAccount" -}}
{{- if not .Values.template.spec.serviceAccountName }}
  {{- include "scaleSet.name" . }}-gha-rs-{{ ternary "no-permission" "kube-mode" (include "scaleSet.runnerRole" . | empty) }}
{{- end }}
{{- end }}

{{- define "scaleSet.mode" -}}
{{ (.Values.containerMode).type | default "" }}
{{- end }}
