apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functions.fission.io
spec:
  group: fission.io
  scope: Namespaced
  names: {kind: Function, listKind: FunctionList, plural: functions, singular: function}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                concurrency: {type: integer, default: 500}
                functionTimeout: {type: integer, default: 60}
                idletimeout: {type: integer, default: 120}
                requestsPerPod: {type: integer, default: 1}
