# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a function of the newdeploy executor answer, take an update, and go when it is deleted?
guards: [executor]
ignores: [pkg/executor/executortype/poolmgr/, pkg/executor/executortype/container/, pkg/executor/fscache/poolcache.go]
needs: [pkg/executor/executortype/newdeploy]
steps:
  - function: {name: app, executor: newdeploy}
  - function: {name: other, executor: newdeploy, code: other}
  - get: {kind: Deployment, function: app}
    expect: {count: 1, object: {status: {availableReplicas: 1}}}
    within: 40s
  - call: {function: app, method: POST, body: hi}
    expect: {json: {code: first, body: hi}}
    within: 10s
  - call: {function: other}
    expect: {json: {code: other}}
    within: 20s
  - call: {function: app, times: 10}
    expect: {json: {code: first}}
  - get: {kind: HorizontalPodAutoscaler, function: app}
    expect: {count: 1, object: {spec: {minReplicas: 1, maxReplicas: 1}}}
    within: 5s
  - update: {function: app, code: second}
  - call: {function: app}
    expect: {json: {code: second}}
    within: 30s
  - patch: {kind: Function, name: app, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {MaxScale: 2}}}}}
  - get: {kind: HorizontalPodAutoscaler, function: app}
    expect: {object: {spec: {maxReplicas: 2}}}
    within: 10s
  # As the reaper leaves an idle function. A call must start a pod again.
  - function: {name: lazy, executor: newdeploy, spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}}}
  - call: {function: lazy}
    within: 20s
  - patch: {kind: Deployment, function: lazy, merge: {spec: {replicas: 0}}}
  - pods: {function: lazy}
    expect: {count: 0}
    within: 10s
  - call: {function: lazy}
    within: 20s
  - delete: {kind: Function, name: app}
  - get: {kind: Deployment, function: app}
    expect: {count: 0}
    within: 15s
  - get: {kind: Service, function: app}
    expect: {count: 0}
    within: 15s
