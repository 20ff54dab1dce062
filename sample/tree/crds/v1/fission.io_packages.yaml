apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packages.fission.io
spec:
  group: fission.io
  scope: Namespaced
  names: {kind: Package, listKind: PackageList, plural: packages, singular: package}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
