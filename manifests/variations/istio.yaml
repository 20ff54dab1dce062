version: 1
about: Fission is told that Istio runs, and so makes other Services and annotations.
guards: [executor, builderMgr]
needs: [pkg/executor/executortype/newdeploy]
near: (?i)istio
untried: Istio itself, which did not run.
values: {enableIstio: true}
steps:
  - apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: open}
      spec:
        version: 3
        poolsize: 1
        allowAccessToExternalNetwork: true
        runtime: {image: "${runtime-image}", podspec: &idle {schedulerName: given-scheduler, containers: []}}
        builder: {image: "${runtime-image}", podspec: *idle}
  - function: {name: outgoing, executor: newdeploy, spec: {environment: {name: "${open}"}}}
  - function: {name: image, executor: container}
  - function: {name: pooled, spec: {requestsPerPod: 97}}
  - {title: a pooled function, call: {function: pooled, until: 200, within: 30s}}
  - {title: as first made, look: {}}
  - {title: deleting a pooled function, delete: {kind: Function, name: pooled}}
  - {title: after the deletion, look: {leftovers: true}}
