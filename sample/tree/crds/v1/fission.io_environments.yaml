apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: environments.fission.io
spec:
  group: fission.io
  scope: Namespaced
  names: {kind: Environment, listKind: EnvironmentList, plural: environments, singular: environment}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
