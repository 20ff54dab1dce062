version: 1
about: The storage service prunes archives, of which a Package still names one.
guards: [storageService]
needs: [pkg/storagesvc/archivePruner.go]
near: (?i)prun|filteritem|pkg/storagesvc/util\.go
values:
  storagesvc: {archivePruner: {enabled: true, interval: 1}}
steps:
  - function: {name: kept, package: archive, code: given-code, spec: {requestsPerPod: 97, functionTimeout: 7}}
  - function: {name: orphan, package: archive, spec: {functionTimeout: 7}}
  - {title: deleting an archive's Package, delete: {kind: Package, name: orphan}}
  # It looks once a minute, and spares what is less than a minute old.
  - pause: 122s
  - {title: what is left, call: {component: storagesvc, path: /v1/archive}}
  - {title: a function whose archive is still named, call: {function: kept}}
