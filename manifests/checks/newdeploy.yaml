# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a function of the newdeploy executor answer, follow its settings and updates, and go when it is deleted?
guards: [executor]
ignores: [pkg/executor/executortype/poolmgr/, pkg/executor/executortype/container/, pkg/executor/fscache/poolcache.go]
needs: [pkg/executor/executortype/newdeploy]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: old}}
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {a: old}}
  - apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: spare, labels: {smoke-label: given}, annotations: {smoke-note: given}}
      spec:
        version: 3
        poolsize: 0
        terminationGracePeriod: 1
        runtime:
          image: ${runtime-image}
          container: {name: "", env: [{name: SMOKE_VARIABLE, value: given}]}
          podspec: {containers: [], tolerations: [{key: smoke, operator: Exists}]}
  - function:
      name: app
      executor: newdeploy
      spec:
        package: {functionName: main.handler}
        configmaps: [{name: "${config}", namespace: "${namespace}"}]
        secrets: [{name: "${secret}", namespace: "${namespace}"}]
  - function:
      name: other
      executor: newdeploy
      code: other
      spec:
        environment: {name: "${spare}"}
        idletimeout: 1
        InvokeStrategy: {ExecutionStrategy: {MinScale: 2, MaxScale: 3, TargetCPUPercent: 90}}
        resources: &resources {requests: {cpu: 11m, memory: 17Mi}, limits: {cpu: 210m, memory: 65Mi}}
  - get: {kind: Deployment, function: other}
    expect: {object: {spec: {replicas: 2, template: {spec: {containers: [{resources: *resources}]}}}}}
    within: 3s
  # Early, so that its idle time passes during the other steps.
  - function: {name: idle, executor: newdeploy, spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}}}
  - call: {function: idle}
    within: 20s
  - patch: {kind: Function, name: idle, merge: {spec: {idletimeout: 1}}}
  - get: {kind: Deployment, function: app}
    expect: {count: 1, object: {status: {availableReplicas: 1}}}
    within: 40s
  - call: {function: app, method: POST, body: hi}
    expect: {json: {code: first, body: hi, entry_point: main.handler}}
    within: 10s
  - call: {function: other}
    expect: {json: {code: other, variable: given}}
    within: 20s
  - pods: {function: other}
    expect:
      object:
        metadata: {labels: {smoke-label: given}, annotations: {smoke-note: given}}
        spec: {terminationGracePeriodSeconds: 1, tolerations: [{key: smoke}]}
  - get: {kind: HorizontalPodAutoscaler, function: other}
    expect:
      object:
        spec:
          scaleTargetRef: {apiVersion: apps/v1, kind: Deployment}
          minReplicas: 2
          maxReplicas: 3
      contains: '"averageUtilization": 90'
    within: 5s
  - call: {function: app, times: 10}
    expect: {json: {code: first}}
  - get: {kind: HorizontalPodAutoscaler, function: app}
    expect: {count: 1, object: {spec: {minReplicas: 1, maxReplicas: 1}}}
    within: 5s
  - update: {function: app, code: second}
  - call: {function: app}
    expect: {json: {code: second}}
    within: 30s
  - patch: {kind: Function, name: app, merge: {spec: {package: {functionName: main.other}}}}
  - call: {function: app}
    expect: {json: {entry_point: main.other}}
    within: 30s
  - patch: {kind: ConfigMap, name: config, merge: {data: {a: new}}}
  - call: {function: app, query: "file=/configs/${namespace}/${config}/a"}
    expect: {json: {file: new}}
    within: 30s
  - patch: {kind: Secret, name: secret, merge: {stringData: {a: new}}}
  - call: {function: app, query: "file=/secrets/${namespace}/${secret}/a"}
    expect: {json: {file: new}}
    within: 30s
  - patch: {kind: Function, name: app, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 2, MaxScale: 2}}}}}
  - get: {kind: HorizontalPodAutoscaler, function: app}
    expect: {object: {spec: {minReplicas: 2, maxReplicas: 2}}}
    within: 10s
  # A call must start a pod again. With a short idle time, the reaper would race it.
  - function: {name: lazy, executor: newdeploy, code: lazy, spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}}}
  - call: {function: lazy}
    within: 20s
  # The pods of `app` have the same Environment, and must get none of these.
  - call: {function: lazy, times: 10}
    expect: {json: {code: lazy}}
  # The router forgets an address only after five dials that time out, and a Service with no pod mostly refuses them,
  # so it can take a minute to ask the executor. An edit of the Function makes it forget at once.
  - patch: {kind: Function, name: lazy, merge: {spec: {functionTimeout: 59}}}
  - patch: {kind: Deployment, function: lazy, merge: {spec: {replicas: 0}}}
  - get: {kind: Deployment, function: lazy}
    expect: {object: {status: {replicas: null}}}
    within: 10s
  - pods: {function: lazy}
    expect: {count: 0}
    holds: 1s
  - call: {function: lazy}
    within: 20s
  # A pod that has been deleted can still answer for a moment, so the reply alone does not show that it woke.
  - get: {kind: Deployment, function: lazy}
    expect: {object: {spec: {replicas: 1}}}
  - delete: {kind: Function, name: app}
  - get: {kind: Deployment, function: app}
    expect: {count: 0}
    within: 15s
  - get: {kind: Service, function: app}
    expect: {count: 0}
    within: 15s
  - get: {kind: Deployment, function: idle}
    expect: {object: {spec: {replicas: 0}}}
    within: 20s
  - pods: {function: other}
    expect: {at_least: 2}
  # A deleted Function takes its objects with it as their owner. Here the executor must remove them itself.
  - patch: {kind: Function, name: other, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: poolmgr}}}}}
  - get: {kind: Deployment, function: other}
    expect: {count: 0}
    within: 15s
  - get: {kind: Service, function: other}
    expect: {count: 0}
    within: 5s
  - get: {kind: HorizontalPodAutoscaler, function: other}
    expect: {count: 0}
    within: 5s
