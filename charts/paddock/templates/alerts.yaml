{{- if (.Values.prometheusRule).enabled }}
{{- if not (include "paddock.metricsAddress" .) }}
  {{- fail "prometheusRule.enabled needs metrics: set serviceMonitor.enabled or metrics.controllerManagerAddr" }}
{{- end }}
{{- $group := first (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $changes := .Values.prometheusRule.alerts | default dict }}
{{- $rules := list }}
{{- $names := list }}
{{- range $rule := $group.rules }}
  {{- $names = append $names $rule.alert }}
  {{- $change := get $changes $rule.alert | default dict }}
  {{- if ne (toJson $change.enabled) "false" }}
    {{- range $field := list "expr" "for" }}
      {{- with get $change $field }}{{ $_ := set $rule $field . }}{{ end }}
    {{- end }}
    {{- $common := include "paddock.strings" $.Values.prometheusRule.alertLabels | fromYaml }}
    {{- $_ := set $rule "labels" (merge (include "paddock.strings" $change.labels | fromYaml) $common $rule.labels) }}
    {{- $_ = set $rule "annotations" (merge (include "paddock.strings" $change.annotations | fromYaml) $rule.annotations) }}
    {{- $rules = append $rules $rule }}
  {{- end }}
{{- end }}
{{- range $name, $_ := $changes }}
  {{- if not (has $name $names) }}
    {{- fail (printf "prometheusRule.alerts.%s is no alert. There are: %s" $name (join ", " $names)) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "paddock.fullname" . | quote }}
  namespace: {{ include "paddock.namespace" . | quote }}
  {{- $given := include "paddock.strings" .Values.prometheusRule.labels | fromYaml }}
  labels: {{- merge $given (include "paddock.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  groups: {{- list (set $group "rules" $rules) | toYaml | nindent 4 }}
{{- end }}
