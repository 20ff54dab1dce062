# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Do a pool and its pods follow their Environment, a function's settings and its ConfigMap?
guards: [executor]
ignores: [pkg/executor/executortype/newdeploy/, pkg/executor/executortype/container/]
needs: [pkg/executor/executortype/poolmgr/poolpodcontroller.go]
steps:
  # First, so that its idle time passes during the other steps.
  - title: A function with a short idle time and an entry point is made
    function: {name: brief, spec: {idletimeout: 1, package: {functionName: main.handler}}}
  - title: The function is loaded with its entry point
    call: {function: brief}
    expect: {json: {entry_point: main.handler}}
  - title: A function that retains one pod is made
    function: {name: kept, spec: {idletimeout: 1, retainPods: 1}}
  - title: The function that retains a pod answers
    call: {function: kept}
  - title: A ConfigMap is made
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: old}}
  - title: A function is made with the ConfigMap
    function: {name: reader, spec: {configmaps: [{name: "${config}", namespace: "${namespace}"}]}}
  - title: The function reads the ConfigMap's value
    call: {function: reader, query: "file=/configs/${namespace}/${config}/a"}
    expect: {json: {file: old}}
  - title: The ConfigMap is edited
    patch: {kind: ConfigMap, name: config, merge: {data: {a: new}}}
  - title: The pod that has the old ConfigMap goes
    pods: {function: reader}
    expect: {count: 0}
    within: 10s
  - title: An Environment with its own pod settings is made
    apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: spare, labels: {smoke-label: given}, annotations: {smoke-note: given}}
      spec:
        version: 3
        poolsize: 1
        terminationGracePeriod: 0
        runtime:
          image: ${runtime-image}
          container: {name: "", env: [{name: SMOKE_VARIABLE, value: given}]}
          podspec: {containers: [], tolerations: [{key: smoke, operator: Exists}]}
        resources: &resources {requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 200m, memory: 64Mi}}
  - title: A function is made in that Environment
    function: {name: guest, spec: {environment: {name: "${spare}"}}}
  - title: The function sees its Environment's variable
    call: {function: guest}
    expect: {json: {variable: given}}
  - title: The function's pod has its Environment's settings
    pods: {function: guest}
    expect:
      object:
        metadata: {labels: {smoke-label: given}, annotations: {smoke-note: given}}
        spec: {terminationGracePeriodSeconds: 0, tolerations: [{key: smoke}], containers: [{resources: *resources}]}
  - title: The Environment has one pool of one pod
    get: {kind: Deployment, labels: {environmentName: "${spare}"}}
    expect: {count: 1, object: {spec: {replicas: 1}}}
  - title: A function with no short idle time is made
    function: {name: patient}
  - title: The function with no short idle time answers
    call: {function: patient}
  - title: The Environment's pool size is raised to two
    patch: {kind: Environment, name: spare, merge: {spec: {poolsize: 2}}}
  - title: The pool follows the new size
    get: {kind: Deployment, labels: {environmentName: "${spare}"}}
    expect: {count: 1, object: {spec: {replicas: 2}}}
    within: 10s
  - title: The function answers after its pool has grown
    call: {function: guest}
  - title: The Environment's variable is changed
    patch: {kind: Environment, name: spare, merge: {spec: {runtime: {container: {env: [{name: SMOKE_VARIABLE, value: new}]}}}}}
  # The executor may choose a pod of the old pool as it is deleted, and then tries to specialize it for minutes.
  - title: Every pod of the Environment has the new variable
    get: {kind: Pod, labels: {environmentName: "${spare}"}}
    expect: {object: {spec: {containers: [{env: [{name: SMOKE_VARIABLE, value: new}]}]}}}
    within: 30s
  - title: The function sees the new variable
    call: {function: guest}
    expect: {json: {variable: new}}
    within: 30s
  - title: The Environment is deleted
    delete: {kind: Environment, name: spare}
  - title: The deleted Environment's pods go
    get: {kind: Pod, labels: {environmentName: "${spare}"}}
    expect: {count: 0}
    within: 15s
  - title: The function with a short idle time loses its pod
    pods: {function: brief, reaped: true}
    expect: {count: 0}
    within: 15s
  - title: The function that retains a pod still has it
    pods: {function: kept}
    expect: {count: 1}
  - title: The function with no short idle time still has its pod
    pods: {function: patient}
    expect: {count: 1}
