# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Do a pool and its pods follow their Environment, a function's settings and its ConfigMap?
guards: [executor]
ignores: [pkg/executor/executortype/newdeploy/, pkg/executor/executortype/container/]
needs: [pkg/executor/executortype/poolmgr/poolpodcontroller.go]
steps:
  # First, so that its idle time passes during the other steps.
  - function: {name: brief, spec: {idletimeout: 1, package: {functionName: main.handler}}}
  - call: {function: brief}
    expect: {json: {entry_point: main.handler}}
  - function: {name: kept, spec: {idletimeout: 1, retainPods: 1}}
  - call: {function: kept}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: old}}
  - function: {name: reader, spec: {configmaps: [{name: "${config}", namespace: "${namespace}"}]}}
  - call: {function: reader, query: "file=/configs/${namespace}/${config}/a"}
    expect: {json: {file: old}}
  - patch: {kind: ConfigMap, name: config, merge: {data: {a: new}}}
  - pods: {function: reader}
    expect: {count: 0}
    within: 10s
  - apply:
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
  - function: {name: guest, spec: {environment: {name: "${spare}"}}}
  - call: {function: guest}
    expect: {json: {variable: given}}
  - pods: {function: guest}
    expect:
      object:
        metadata: {labels: {smoke-label: given}, annotations: {smoke-note: given}}
        spec: {terminationGracePeriodSeconds: 0, tolerations: [{key: smoke}], containers: [{resources: *resources}]}
  - get: {kind: Deployment, labels: {environmentName: "${spare}"}}
    expect: {count: 1, object: {spec: {replicas: 1}}}
  - function: {name: patient}
  - call: {function: patient}
  - patch: {kind: Environment, name: spare, merge: {spec: {poolsize: 2}}}
  - get: {kind: Deployment, labels: {environmentName: "${spare}"}}
    expect: {count: 1, object: {spec: {replicas: 2}}}
    within: 10s
  - call: {function: guest}
  - patch: {kind: Environment, name: spare, merge: {spec: {runtime: {container: {env: [{name: SMOKE_VARIABLE, value: new}]}}}}}
  # The executor may choose a pod of the old pool as it is deleted, and then tries to specialize it for minutes.
  - get: {kind: Pod, labels: {environmentName: "${spare}"}}
    expect: {object: {spec: {containers: [{env: [{name: SMOKE_VARIABLE, value: new}]}]}}}
    within: 30s
  - call: {function: guest}
    expect: {json: {variable: new}}
    within: 30s
  - delete: {kind: Environment, name: spare}
  - get: {kind: Pod, labels: {environmentName: "${spare}"}}
    expect: {count: 0}
    within: 15s
  - pods: {function: brief, reaped: true}
    expect: {count: 0}
    within: 15s
  - pods: {function: kept}
    expect: {count: 1}
  - pods: {function: patient}
    expect: {count: 1}
