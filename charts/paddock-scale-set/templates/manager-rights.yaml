{{- /* The controller's only rights to this namespace's Secrets, and to write its pods. */}}
{{- $name := include "scaleSet.managerRole" . }}
{{- $controller := include "scaleSet.controller" . | fromJson }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "scaleSet.metadata" (dict "root" . "name" $name "key" "managerRole" "component" "manager-role") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  {{- /* The CA, and what the pod template refers to. */}}
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  {{- /* To release what this chart holds. */}}
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "scaleSet.metadata" (dict "root" . "name" $name "key" "managerRoleBinding" "component" "manager-role-binding") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ quote $controller.name }}
    namespace: {{ quote $controller.namespace }}
