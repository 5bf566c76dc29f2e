{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "paddock.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "paddock.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if include "paddock.metricsAddress" . }}
  ingress:
    - ports:
        - port: metrics
          protocol: TCP
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
