{{- define "paddock.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{/* Scale sets' RoleBindings name the controller's account, so an ARC release has to keep it. */}}
{{- define "paddock.name" -}}
{{- $usual := ternary "paddock" "gha-rs-controller" (contains "paddock" .Release.Name) }}
{{- .Values.nameOverride | default $usual | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "paddock.fullname" -}}
{{- $name := include "paddock.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "paddock.account" -}}
{{- $account := .Values.serviceAccount }}
{{- if eq (toString $account.name) "default" }}
  {{- fail "serviceAccount.name cannot be `default`: every pod of the namespace would get the controller's rights" }}
{{- else if not (or $account.create $account.name) }}
  {{- fail "serviceAccount.create is false: set serviceAccount.name to an existing account" }}
{{- end }}
{{- $account.name | default (include "paddock.fullname" .) }}
{{- end }}

{{/* A Deployment's selector cannot change, so this is ARC's. */}}
{{- define "paddock.selector" -}}
app.kubernetes.io/name: {{ include "paddock.name" . | quote }}
app.kubernetes.io/namespace: {{ include "paddock.namespace" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "paddock.labels" -}}
{{- $own := include "paddock.selector" . | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/managed-by" .Release.Service }}
{{- $_ = set $own "app.kubernetes.io/part-of" "gha-rs-controller" }}
{{- $_ = set $own "app.kubernetes.io/version" (include "paddock.labelValue" .Chart.AppVersion) }}
{{- $_ = set $own "helm.sh/chart" (include "paddock.labelValue" (printf "%s-%s" .Chart.Name .Chart.Version)) }}
{{- merge $own (include "paddock.strings" .Values.labels | fromYaml) | toYaml }}
{{- end }}

{{/* Flux adds `+DIGEST` to a chart's version. */}}
{{- define "paddock.labelValue" -}}
{{ . | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- end }}

{{/* A map whose numbers and booleans have become strings. toJson writes no exponent. */}}
{{- define "paddock.strings" -}}
{{- $strings := dict }}
{{- range $key, $value := . }}
  {{- if not (kindIs "invalid" $value) }}
    {{- $_ := set $strings $key (ternary $value (toJson $value) (kindIs "string" $value)) }}
  {{- end }}
{{- end }}
{{- toYaml $strings }}
{{- end }}

{{/* The metadata of an object that is named after the release and lives in its namespace. */}}
{{- define "paddock.metadata" -}}
name: {{ include "paddock.fullname" . | quote }}
namespace: {{ include "paddock.namespace" . | quote }}
labels: {{- include "paddock.labels" . | nindent 2 }}
{{- end }}
