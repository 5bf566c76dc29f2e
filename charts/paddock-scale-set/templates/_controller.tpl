{{/* The controller's `name` and `namespace` as JSON, with `assumed` if none was given or found. */}}
{{- define "scaleSet.controller" -}}
{{- $account := dict }}
{{- range $field, $value := .Values.controllerServiceAccount }}
  {{- if $value }}{{ $_ := set $account $field $value }}{{ end }}
{{- end }}
{{- /* Listing Deployments takes rights that a team may lack, so it is done only when needed. */}}
{{- if not (and $account.name $account.namespace) }}
  {{- $usual := dict "name" "paddock" "namespace" "paddock-system" "assumed" true }}
  {{- $account = merge $account (include "scaleSet.findController" . | fromJson | default $usual) }}
{{- end }}
{{- toJson $account }}
{{- end }}

{{- define "scaleSet.findController" -}}
{{- $namespace := include "scaleSet.namespace" . }}
{{- $found := list }}
{{- range (lookup "apps/v1" "Deployment" "" "").items }}
  {{- $labels := .metadata.labels | default dict }}
  {{- $paddockWatches := get (.metadata.annotations | default dict) "paddock/watch-namespaces" }}
  {{- $watches := $paddockWatches | default (get $labels "actions.github.com/controller-watch-single-namespace") | default "*" }}
  {{- $isController := eq (get $labels "app.kubernetes.io/part-of") "gha-rs-controller" }}
  {{- if and $isController (or (eq $watches "*") (has $namespace (splitList "," $watches))) }}
    {{- if $paddockWatches }}
      {{- $found = append $found (dict "namespace" .metadata.namespace "name" (get $labels "actions.github.com/controller-service-account-name")) }}
    {{- else if .spec.replicas }}
      {{- fail (printf "ARC's controller %s/%s serves this namespace, and it deletes a scale set of any chart version but its own: replace it with Paddock first" .metadata.namespace .metadata.name) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if gt (len $found) 1 }}
  {{- fail "several controllers serve this namespace: set controllerServiceAccount.namespace and .name" }}
{{- end }}
{{- first $found | default dict | toJson }}
{{- end }}
