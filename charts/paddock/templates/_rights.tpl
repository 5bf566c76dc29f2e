{{/* A role and its binding to the controller. Without a namespace they are cluster-wide. */}}
{{- define "paddock.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "paddock.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "paddock.account" .root | quote }}
    namespace: {{ include "paddock.namespace" .root | quote }}
{{- end }}

{{/*
What the controller may do wherever it watches. Rights to Secrets and to write pods come from each
scale set's own Role. The argument is whether these rules are for one namespace.
*/}}
{{- define "paddock.watchRules" -}}
- apiGroups: [actions.github.com]
  resources: [autoscalingrunnersets]
  verbs: [get, list, watch, patch, update]
- apiGroups: [actions.github.com]
  resources: [autoscalinglisteners, ephemeralrunnersets, ephemeralrunners]
  verbs: [get, list, watch, create, patch, update, delete]
- apiGroups: [actions.github.com]
  resources:
    - autoscalingrunnersets/status
    - autoscalinglisteners/status
    - ephemeralrunnersets/status
    - ephemeralrunners/status
  verbs: [get, patch, update]
{{- /* OpenShift asks for these before a child may block its owner's deletion. */}}
- apiGroups: [actions.github.com]
  resources:
    - autoscalingrunnersets/finalizers
    - autoscalinglisteners/finalizers
    - ephemeralrunnersets/finalizers
    - ephemeralrunners/finalizers
  verbs: [update]
- apiGroups: [""]
  resources: [namespaces]
  verbs: {{ ternary "[get]" "[list, watch]" . }}
- apiGroups: [""]
  resources: [pods, serviceaccounts]
  verbs: [list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [list, watch]
{{- /* A scale set's Role is released last, when its binding has already gone. */}}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles]
  verbs: [list, watch, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}

{{- define "paddock.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "paddock.fullname" . | quote }}]
  verbs: [get, patch, update]
{{- end }}
