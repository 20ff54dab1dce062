version: 1
about: Functions of the pool manager get each of their settings, and their Environment's.
guards: [executor]
ignores: [pkg/executor/executortype/newdeploy/, pkg/executor/executortype/container/]
shared:
  real: &real [pkg/executor/executortype/poolmgr/poolpodcontroller.go]
  pool: &pool {poolsize: 1, terminationGracePeriod: 0, runtime: {image: "${runtime-image}"}}
steps:
  - apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: small, labels: {smoke-label: given-label}, annotations: {smoke-note: given-note}}
      spec:
        <<: *pool
        version: 3
        imagepullsecret: given-login
        resources: {requests: {cpu: 17m, memory: 27Mi}, limits: {cpu: 217m, memory: 77Mi}}
  - apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: shared}
      spec: {<<: *pool, version: 3, allowedFunctionsPerContainer: infinite}
    needs: *real
  - function:
      name: tuned
      spec:
        environment: {name: "${small}"}
        package: {functionName: given-entry}
        concurrency: 7
        requestsPerPod: 97
        retainPods: 1
        functionTimeout: 37
        idletimeout: 707
        InvokeStrategy: {ExecutionStrategy: {SpecializationTimeout: 127}}
  - {title: a function with every setting, call: {function: tuned, query: files}}
  - {function: {name: guest, spec: {environment: {name: "${shared}"}, requestsPerPod: 97}}, needs: *real}
  - {title: a function in a shared container, call: {function: guest, query: files}, needs: *real}
  - {title: with specialized pods, look: {}}
  - {title: deleting a function's Environment, delete: {kind: Environment, name: small}}
  - {title: after the deletion, look: {leftovers: true}}
  - {function: {name: once, spec: {onceOnly: true}}, needs: *real}
  - {title: a function whose pod serves once, call: {function: once}, needs: *real}
  - {title: its second call, call: {function: once}, needs: *real}
