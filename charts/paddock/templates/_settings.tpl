{{- define "paddock.image" -}}
{{- $image := .Values.image }}
{{- if hasSuffix "/gha-runner-scale-set-controller" $image.repository }}
  {{- fail "image.repository names ARC's image: set it, and any image.tag, to Paddock's" }}
{{- end }}
{{- if $image.digest }}
  {{- printf "%s@%s" $image.repository $image.digest }}
{{- else }}
  {{- $tag := $image.tag | default .Chart.AppVersion }}
  {{- printf "%s:%s" $image.repository (ternary $tag (toJson $tag) (kindIs "string" $tag)) }}
{{- end }}
{{- end }}

{{/* A JSON list; empty for all namespaces. */}}
{{- define "paddock.watched" -}}
{{ append (.Values.watchNamespaces | default list) .Values.flags.watchSingleNamespace | compact | uniq | sortAlpha | toJson }}
{{- end }}

{{/* Empty when metrics are off. */}}
{{- define "paddock.metricsAddress" -}}
{{- $given := (.Values.metrics).controllerManagerAddr | default "0" }}
{{- if ne $given "0" }}{{ $given }}{{ else if .Values.serviceMonitor.enabled }}:8080{{ end }}
{{- end }}

{{- define "paddock.port" -}}
{{ splitList ":" . | last }}
{{- end }}

{{/* A JSON list, sorted so that reordering policies leaves the pod as it is. */}}
{{- define "paddock.policyConfigMaps" -}}
{{- $names := .Values.policyConfigMaps | default list }}
{{- range .Values.policies }}
  {{- $names = append $names (.configMap).name }}
{{- end }}
{{- $names | compact | uniq | sortAlpha | toJson }}
{{- end }}

{{/* A ConfigMap's name can be longer than a volume's, and hold dots. */}}
{{- define "paddock.policyVolume" -}}
policy-{{ sha256sum . | trunc 10 }}
{{- end }}

{{/*
ARC may hold no Lease, so a rolling update from it would run two controllers side by side.
Without a cluster to ask, this checks nothing.
*/}}
{{- define "paddock.refuseToRunBesideArc" -}}
{{- $name := include "paddock.fullname" . }}
{{- $namespace := include "paddock.namespace" . }}
{{- with lookup "apps/v1" "Deployment" $namespace $name }}
  {{- if and .spec.replicas (has "--auto-scaling-runner-set-only" (first .spec.template.spec.containers).args) }}
    {{- fail "ARC's controller is still running. Take over from it first, which ends no job: paddock migrate --all-namespaces --stop-arc" }}
  {{- end }}
{{- end }}
{{- end }}
