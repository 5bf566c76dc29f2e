{{- /* The runners' account. In the kubernetes modes their hooks start a job's containers with it. */}}
{{- $account := include "scaleSet.runnerAccount" . }}
{{- $role := include "scaleSet.runnerRole" . }}
{{- if $account }}
{{- $key := ternary "noPermissionServiceAccount" "kubernetesModeServiceAccount" (empty $role) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "scaleSet.metadata" (dict "root" . "name" $account "key" $key) | nindent 2 }}
{{- end }}
{{- if $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "scaleSet.metadata" (dict "root" . "name" $role "key" "kubernetesModeRole") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get, list, watch]
  {{- if eq (include "scaleSet.mode" .) "kubernetes" }}
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, delete]
  {{- end }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, delete]
  {{- with .Values.containerMode.kubernetesModeAdditionalRoleRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "scaleSet.metadata" (dict "root" . "name" $role "key" "kubernetesModeRoleBinding") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote $role }}
subjects:
  - kind: ServiceAccount
    name: {{ quote $account }}
    namespace: {{ include "scaleSet.namespace" . | quote }}
{{- end }}
