{{- if .Values.protectBusyRunners }}
{{- $name := include "scaleSet.name" . }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ printf "%s-busy-runners" $name | quote }}
  namespace: {{ include "scaleSet.namespace" . | quote }}
  labels: {{- include "scaleSet.labels" . | nindent 4 }}
spec:
  {{- /* More than there can be. `maxUnavailable: 0` works only for pods whose owner can be scaled. */}}
  minAvailable: 1000000
  selector:
    matchLabels:
      actions.github.com/scale-set-name: {{ quote $name }}
      job.paddock/running: "true"
{{- end }}
