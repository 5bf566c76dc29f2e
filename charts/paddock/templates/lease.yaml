{{- if .Values.leaderElection.createLease }}
{{- /* It has no spec and no version label, so an upgrade never writes to it. */}}
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ include "paddock.fullname" . | quote }}
  namespace: {{ include "paddock.namespace" . | quote }}
  labels: {{- omit (include "paddock.labels" . | fromYaml) "helm.sh/chart" "app.kubernetes.io/version" | toYaml | nindent 4 }}
{{- end }}
