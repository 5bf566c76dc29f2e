{{- $policies := list }}
{{- $names := list }}
{{- range $index, $_ := .Values.policies }}
  {{- $name := coalesce .name .builtin (.configMap).name }}
  {{- if ne 1 (list .builtin .configMap .module | compact | len) }}
    {{- fail (printf "policies[%d]: give exactly one of builtin, configMap and module" $index) }}
  {{- else if or (not $name) (has $name $names) }}
    {{- fail (printf "policies[%d]: give it a name that no other policy has" $index) }}
  {{- end }}
  {{- $policy := dict "name" $name }}
  {{- range $key, $value := omit . "name" "configMap" }}
    {{- if $value }}{{ $_ := set $policy $key $value }}{{ end }}
  {{- end }}
  {{- with .configMap }}
    {{- $_ := set $policy "module" (printf "/etc/paddock/modules/%s/%s" .name (.key | default "policy.wasm")) }}
  {{- end }}
  {{- $policies = append $policies $policy }}
  {{- $names = append $names $name }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "paddock.fullname" . }}-config
  namespace: {{ include "paddock.namespace" . | quote }}
  labels: {{- include "paddock.labels" . | nindent 4 }}
data:
  policies.yaml: |
    {{- dict "policies" $policies | toYaml | nindent 4 }}
  {{- with .Values.vaults }}
  vaults.yaml: |
    {{- dict "vaults" . | toYaml | nindent 4 }}
  {{- end }}
