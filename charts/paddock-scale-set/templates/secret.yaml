{{- with include "scaleSet.ownSecret" . }}
{{- $data := dict }}
{{- range $key, $value := $.Values.githubConfigSecret }}
  {{- if $value }}{{ $_ := set $data $key (include "scaleSet.text" $value | b64enc) }}{{ end }}
{{- end }}
{{- if not (or $data.github_token $data.github_app_id) }}
  {{- fail "set githubConfigSecret to a Secret's name, or give it github_token or github_app_id" }}
{{- end }}
{{- range list "github_app_installation_id" "github_app_private_key" }}
  {{- if and $data.github_app_id (not (hasKey $data .)) }}
    {{- fail (printf "the GitHub App is incomplete: set githubConfigSecret.%s" .) }}
  {{- end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {{- include "scaleSet.metadata" (dict "root" $ "name" . "key" "githubConfigSecret") | nindent 2 }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
