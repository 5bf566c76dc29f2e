{{- with include "paddock.metricsAddress" . }}
apiVersion: v1
kind: Service
metadata: {{- include "paddock.metadata" $ | nindent 2 }}
spec:
  {{- /* Each replica has its own figures, so there is nothing to balance. */}}
  clusterIP: None
  selector: {{- include "paddock.selector" $ | nindent 4 }}
  ports:
    - name: metrics
      port: {{ include "paddock.port" . }}
      targetPort: metrics
      protocol: TCP
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "paddock.fullname" . | quote }}
  namespace: {{ include "paddock.namespace" . | quote }}
  {{- $given := include "paddock.strings" .Values.serviceMonitor.labels | fromYaml }}
  labels: {{- merge $given (include "paddock.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "paddock.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      path: /metrics
      {{- /* A series' `namespace` is its scale set's, not the controller's. */}}
      honorLabels: true
      {{- range $field := list "interval" "relabelings" "metricRelabelings" }}
      {{- with get $.Values.serviceMonitor $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
