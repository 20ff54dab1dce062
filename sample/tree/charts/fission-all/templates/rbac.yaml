# Cluster-wide, since a tenant's namespace is not known when the chart is installed.
{{- range list "router" "executor" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-{{ . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Namespace }}-sample-{{ . }}
rules:
  - {apiGroups: [fission.io], resources: [environments, functions, httptriggers, packages], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  {{- if eq . "executor" }}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch, delete, deletecollection]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, create, delete]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $.Release.Namespace }}-sample-{{ . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $.Release.Namespace }}-sample-{{ . }}}
subjects:
  - {kind: ServiceAccount, name: fission-{{ . }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
