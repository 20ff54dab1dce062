# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does the webhook admit a sound Function, and refuse one that reaches into another namespace, new or changed?
guards: [webhook]
needs: [webhook]
steps:
  - function: {name: sound}
  - patch: {kind: Function, name: sound, merge: {spec: {functionTimeout: 30}}}
  - patch: {kind: Function, name: sound, merge: {spec: {secrets: [{name: a, namespace: elsewhere}]}}}
    expect: {refused: vfunction.fission.io}
  - patch: {kind: Function, name: sound, merge: {spec: {configmaps: [{name: a, namespace: elsewhere}]}}}
    expect: {refused: vfunction.fission.io}
  - apply:
      apiVersion: fission.io/v1
      kind: Function
      metadata: {name: thief}
      spec:
        environment: {name: none, namespace: "${namespace}"}
        package: {packageref: {name: "${sound}", namespace: "${namespace}"}}
        InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
        secrets: [{name: a, namespace: elsewhere}]
    expect: {refused: vfunction.fission.io}
  # From v1.25.0 the CRD's own rules may refuse this first, so any refusal will do.
  - apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: odd}
      spec: {version: 3, poolsize: -1, runtime: {image: none}}
    expect: {refused: ""}
  - patch:
      kind: Function
      name: sound
      merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 2, MaxScale: 1}}}}
    expect: {refused: ""}
  - apply:
      apiVersion: fission.io/v1
      kind: HTTPTrigger
      metadata: {name: tree}
      spec: {prefix: "/${sound}/tree", relativeurl: "", methods: [GET], functionref: {type: name, name: "${sound}"}}
