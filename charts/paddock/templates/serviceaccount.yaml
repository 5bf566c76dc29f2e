{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "paddock.account" . | quote }}
  namespace: {{ include "paddock.namespace" . | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- include "paddock.strings" . | nindent 4 }}
  {{- end }}
{{- end }}
