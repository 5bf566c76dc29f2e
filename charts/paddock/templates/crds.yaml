{{- /* They are templates because Helm never upgrades what is in crds/. `make crds` writes the file. */}}
{{- if .Values.crds.install }}
{{- range regexSplit "(?m)^---\\s*$" (.Files.Get "files/crds.yaml") -1 }}
{{- with fromYaml . }}
{{- /* Deleting a CRD would delete every scale set and running job. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
---
{{ merge . (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
