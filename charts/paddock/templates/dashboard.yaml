{{- with .Values.grafanaDashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboard" (include "paddock.fullname" $) | quote }}
  namespace: {{ .namespace | default (include "paddock.namespace" $) | quote }}
  {{- $given := include "paddock.strings" .labels | fromYaml }}
  labels: {{- merge $given (include "paddock.labels" $ | fromYaml) | toYaml | nindent 4 }}
  {{- with include "paddock.strings" .annotations | fromYaml }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  paddock.json: | {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
