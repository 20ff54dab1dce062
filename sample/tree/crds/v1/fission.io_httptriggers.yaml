apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: httptriggers.fission.io
spec:
  group: fission.io
  scope: Namespaced
  names: {kind: HTTPTrigger, listKind: HTTPTriggerList, plural: httptriggers, singular: httptrigger}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
