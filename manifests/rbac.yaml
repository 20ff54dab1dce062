# The least that a run needs. `doctor` checks the rules in this file.
# It assumes Fission in `fission` and the smoke in `default`: change those, and the workloads' names, to yours.
# Whoever may set the executor's image can act as the executor, so grant this as you would grant that.
apiVersion: v1
kind: ServiceAccount
metadata: {name: fission-pipeline, namespace: fission}
---
# Rolling, watching and restoring router and executor.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fission-pipeline, namespace: fission}
rules:
  - {apiGroups: [apps], resources: [deployments, daemonsets], resourceNames: [router, executor], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # A WebSocket opens with a get; newer API servers also ask for create.
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
  # The Lease and the restore record. Kubernetes cannot limit a create by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [fission-pipeline], verbs: [get, update, patch, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [fission-pipeline-restore], verbs: [get, patch, delete]}
---
# Taking the candidates out of the rollout history. Without it, a run warns that they stay there.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fission-pipeline-history, namespace: fission}
rules:
  - {apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [list, patch, delete]}
---
# Only for --roll all, and not bound here: the other workloads, whichever they are. Bind it with a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fission-pipeline-roll-all, namespace: fission}
rules:
  - {apiGroups: [apps], resources: [deployments, daemonsets], verbs: [get, list, patch]}
---
# Judging a function's pods, and deleting those that our calls specialized.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fission-pipeline-observe}
rules:
  - {apiGroups: [fission.io], resources: [functions, environments], verbs: [get]}
  - {apiGroups: [fission.io], resources: [functions, httptriggers], verbs: [list]}
  - {apiGroups: [""], resources: [pods], verbs: [list, delete]}
  - {apiGroups: [""], resources: [events, resourcequotas], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments, replicasets], verbs: [list]}
---
# Making and removing a function of our own. The reuse check with --function needs none of it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fission-pipeline-own-function}
rules:
  - {apiGroups: [fission.io], resources: [environments, packages, functions, httptriggers], verbs: [create, delete]}
  - {apiGroups: [fission.io], resources: [environments, packages], verbs: [list]}
  - {apiGroups: [fission.io], resources: [packages], verbs: [get]}
  - {apiGroups: [fission.io], resources: [packages, functions], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [delete]}
---
# Fitting that function's pods to the namespace's Pod Security level and LimitRanges. Without it, they are not fitted.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fission-pipeline-admission}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [limitranges], verbs: [list]}
---
# Only for --fresh-namespace, and not bound here. Bind it, and the three above, with ClusterRoleBindings.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fission-pipeline-fresh-namespace}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fission-pipeline, namespace: fission}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-pipeline}
subjects: [{kind: ServiceAccount, name: fission-pipeline, namespace: fission}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fission-pipeline-history, namespace: fission}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-pipeline-history}
subjects: [{kind: ServiceAccount, name: fission-pipeline, namespace: fission}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fission-pipeline-observe, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-pipeline-observe}
subjects: [{kind: ServiceAccount, name: fission-pipeline, namespace: fission}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fission-pipeline-own-function, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-pipeline-own-function}
subjects: [{kind: ServiceAccount, name: fission-pipeline, namespace: fission}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fission-pipeline-admission, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-pipeline-admission}
subjects: [{kind: ServiceAccount, name: fission-pipeline, namespace: fission}]
