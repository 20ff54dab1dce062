# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a function of the container executor answer, follow its settings and updates, and go when it is deleted?
guards: [executor]
ignores: [pkg/executor/executortype/poolmgr/, pkg/executor/executortype/newdeploy/, pkg/executor/fscache/poolcache.go]
needs: [pkg/executor/executortype/container]
steps:
  - title: A ConfigMap is made
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {SMOKE_VARIABLE: given}}
  - title: A container function is made with the ConfigMap
    function: {name: app, executor: container, spec: {configmaps: [{name: "${config}", namespace: "${namespace}"}]}}
  - title: A Secret is made
    apply: {apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {SMOKE_VARIABLE: hush}}
  - title: A second function is made with the Secret, a scale and resources
    function:
      name: other
      executor: container
      code: other
      spec:
        secrets: [{name: "${secret}", namespace: "${namespace}"}]
        idletimeout: 1
        InvokeStrategy: {ExecutionStrategy: {MinScale: 2, MaxScale: 3, TargetCPUPercent: 90}}
        resources: &resources {requests: {cpu: 11m, memory: 17Mi}, limits: {cpu: 210m, memory: 65Mi}}
  - title: The second function's Deployment has its replicas and resources
    get: {kind: Deployment, function: other}
    expect: {object: {spec: {replicas: 2, template: {spec: {containers: [{resources: *resources}]}}}}}
    within: 3s
  # Early, so that its idle time passes during the other steps.
  - title: A function that may scale to zero is made
    function: {name: idle, executor: container, spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}}}
  - title: The function that may scale to zero answers
    call: {function: idle}
    within: 20s
  - title: That function is given a short idle time
    patch: {kind: Function, name: idle, merge: {spec: {idletimeout: 1}}}
  - title: The first function has one Deployment with a ready pod
    get: {kind: Deployment, function: app}
    expect: {count: 1, object: {status: {availableReplicas: 1}}}
    within: 40s
  - title: A POST reaches the first function with its body
    call: {function: app, method: POST, body: hi}
    expect: {json: {code: first, body: hi}}
    within: 10s
  - title: The second function sees its Secret as a variable
    call: {function: other}
    expect: {json: {code: other, variable: hush}}
    within: 20s
  - title: The second function's autoscaler has its limits and CPU target
    get: {kind: HorizontalPodAutoscaler, function: other}
    expect:
      object:
        spec:
          scaleTargetRef: {apiVersion: apps/v1, kind: Deployment}
          minReplicas: 2
          maxReplicas: 3
      contains: '"averageUtilization": 90'
    within: 5s
  - title: Ten calls all see the ConfigMap as a variable
    call: {function: app, times: 10}
    expect: {json: {code: first, variable: given}}
  - title: The first function's autoscaler keeps to one replica
    get: {kind: HorizontalPodAutoscaler, function: app}
    expect: {count: 1, object: {spec: {minReplicas: 1, maxReplicas: 1}}}
    within: 5s
  - title: The first function is updated
    update: {function: app, code: second}
  - title: The updated function serves its new code
    call: {function: app}
    expect: {json: {code: second}}
    within: 30s
  - title: The ConfigMap is edited
    patch: {kind: ConfigMap, name: config, merge: {data: {SMOKE_VARIABLE: new}}}
  - title: The function sees the ConfigMap's new value
    call: {function: app}
    expect: {json: {variable: new}}
    within: 30s
  - title: The first function's scale is raised to two
    patch: {kind: Function, name: app, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 2, MaxScale: 2}}}}}
  - title: The autoscaler follows the new scale
    get: {kind: HorizontalPodAutoscaler, function: app}
    expect: {object: {spec: {minReplicas: 2, maxReplicas: 2}}}
    within: 10s
  - title: The first function is deleted
    delete: {kind: Function, name: app}
  - title: The deleted function's Deployment goes
    get: {kind: Deployment, function: app}
    expect: {count: 0}
    within: 15s
  - title: The deleted function's Service goes
    get: {kind: Service, function: app}
    expect: {count: 0}
    within: 15s
  - title: The idle function is scaled to zero
    get: {kind: Deployment, function: idle}
    expect: {object: {spec: {replicas: 0}}}
    within: 20s
  - title: The second function keeps its minimum of two pods
    pods: {function: other}
    expect: {at_least: 2}
  # A deleted Function takes its objects with it as their owner. Here the executor must remove them itself.
  - title: The second function is moved to the pool executor
    patch: {kind: Function, name: other, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: poolmgr}}}}}
  - title: The moved function's Deployment goes
    get: {kind: Deployment, function: other}
    expect: {count: 0}
    within: 15s
  - title: The moved function's Service goes
    get: {kind: Service, function: other}
    expect: {count: 0}
    within: 5s
  - title: The moved function's autoscaler goes
    get: {kind: HorizontalPodAutoscaler, function: other}
    expect: {count: 0}
    within: 5s
