# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a function of the newdeploy executor answer, follow its settings and updates, and go when it is deleted?
guards: [executor]
ignores: [pkg/executor/executortype/poolmgr/, pkg/executor/executortype/container/, pkg/executor/fscache/poolcache.go]
needs: [pkg/executor/executortype/newdeploy]
steps:
  - title: A ConfigMap is made
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: old}}
  - title: A Secret is made
    apply: {apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {a: old}}
  - title: An Environment with its own pod settings is made
    apply:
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
  - title: A newdeploy function is made with the ConfigMap and the Secret
    function:
      name: app
      executor: newdeploy
      spec:
        package: {functionName: main.handler}
        configmaps: [{name: "${config}", namespace: "${namespace}"}]
        secrets: [{name: "${secret}", namespace: "${namespace}"}]
  - title: A second function is made with that Environment and its own scale
    function:
      name: other
      executor: newdeploy
      code: other
      spec:
        environment: {name: "${spare}"}
        idletimeout: 1
        InvokeStrategy: {ExecutionStrategy: {MinScale: 2, MaxScale: 3, TargetCPUPercent: 90}}
        resources: &resources {requests: {cpu: 11m, memory: 17Mi}, limits: {cpu: 210m, memory: 65Mi}}
  - title: The second function's Deployment has its replicas and resources
    get: {kind: Deployment, function: other}
    expect: {object: {spec: {replicas: 2, template: {spec: {containers: [{resources: *resources}]}}}}}
    within: 3s
  # Early, so that its idle time passes during the other steps.
  - title: A function that may scale to zero is made
    function: {name: idle, executor: newdeploy, spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}}}
  - title: The function that may scale to zero answers
    call: {function: idle}
    within: 20s
  - title: That function is given a short idle time
    patch: {kind: Function, name: idle, merge: {spec: {idletimeout: 1}}}
  - title: The first function has one Deployment with a ready pod
    get: {kind: Deployment, function: app}
    expect: {count: 1, object: {status: {availableReplicas: 1}}}
    within: 40s
  - title: A POST reaches the first function, which has its entry point
    call: {function: app, method: POST, body: hi}
    expect: {json: {code: first, body: hi, entry_point: main.handler}}
    within: 10s
  - title: The second function sees its Environment's variable
    call: {function: other}
    expect: {json: {code: other, variable: given}}
    within: 20s
  - title: The second function's pods have their Environment's settings
    pods: {function: other}
    expect:
      object:
        metadata: {labels: {smoke-label: given}, annotations: {smoke-note: given}}
        spec: {terminationGracePeriodSeconds: 1, tolerations: [{key: smoke}]}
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
  - title: Ten calls are all answered by the first function
    call: {function: app, times: 10}
    expect: {json: {code: first}}
  - title: The first function's autoscaler keeps to one replica
    get: {kind: HorizontalPodAutoscaler, function: app}
    expect: {count: 1, object: {spec: {minReplicas: 1, maxReplicas: 1}}}
    within: 5s
  - title: The first function's code is updated
    update: {function: app, code: second}
  - title: The new code is served
    call: {function: app}
    expect: {json: {code: second}}
    within: 30s
  - title: The first function's entry point is changed
    patch: {kind: Function, name: app, merge: {spec: {package: {functionName: main.other}}}}
  - title: The new entry point is used
    call: {function: app}
    expect: {json: {entry_point: main.other}}
    within: 30s
  - title: The ConfigMap is edited
    patch: {kind: ConfigMap, name: config, merge: {data: {a: new}}}
  - title: The function reads the ConfigMap's new value
    call: {function: app, query: "file=/configs/${namespace}/${config}/a"}
    expect: {json: {file: new}}
    within: 30s
  - title: The Secret is edited
    patch: {kind: Secret, name: secret, merge: {stringData: {a: new}}}
  - title: The function reads the Secret's new value
    call: {function: app, query: "file=/secrets/${namespace}/${secret}/a"}
    expect: {json: {file: new}}
    within: 30s
  - title: The first function's scale is raised to two
    patch: {kind: Function, name: app, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 2, MaxScale: 2}}}}}
  - title: The autoscaler follows the new scale
    get: {kind: HorizontalPodAutoscaler, function: app}
    expect: {object: {spec: {minReplicas: 2, maxReplicas: 2}}}
    within: 10s
  # A call must start a pod again. With a short idle time, the reaper would race it.
  - title: A lazy function is made, with no minimum of pods
    function: {name: lazy, executor: newdeploy, code: lazy, spec: {InvokeStrategy: {ExecutionStrategy: {MinScale: 0}}}}
  - title: The lazy function answers
    call: {function: lazy}
    within: 20s
  # The pods of `app` have the same Environment, and must get none of these.
  - title: Ten calls all reach the lazy function's own pods
    call: {function: lazy, times: 10}
    expect: {json: {code: lazy}}
  # The router forgets an address only after five dials that time out, and a Service with no pod mostly refuses them,
  # so it can take a minute to ask the executor. An edit of the Function makes it forget at once.
  - title: The lazy function is edited, so the router forgets its address
    patch: {kind: Function, name: lazy, merge: {spec: {functionTimeout: 59}}}
  - title: The lazy function's Deployment is scaled to zero
    patch: {kind: Deployment, function: lazy, merge: {spec: {replicas: 0}}}
  - title: The lazy function's Deployment reports no replicas
    get: {kind: Deployment, function: lazy}
    expect: {object: {status: {replicas: null}}}
    within: 10s
  - title: The lazy function stays without pods
    pods: {function: lazy}
    expect: {count: 0}
    holds: 1s
  - title: The lazy function answers after it was scaled to zero
    call: {function: lazy}
    within: 20s
  # A pod that has been deleted can still answer for a moment, so the reply alone does not show that it woke.
  - title: The call has scaled the lazy function's Deployment back to one
    get: {kind: Deployment, function: lazy}
    expect: {object: {spec: {replicas: 1}}}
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
