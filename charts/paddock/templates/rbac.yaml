{{- $name := include "paddock.fullname" . }}
{{- range include "paddock.watched" . | fromJsonArray }}
{{ include "paddock.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "paddock.watchRules" true)) }}
{{- else }}
{{ include "paddock.grant" (dict "root" $ "name" $name "rules" (include "paddock.watchRules" false)) }}
{{- end }}
{{- $home := include "paddock.namespace" . }}
{{ include "paddock.grant" (dict "root" $ "name" (print $name "-leader-election") "namespace" $home "rules" (include "paddock.leaseRules" .)) }}
