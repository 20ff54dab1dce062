# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does the webhook admit sound objects, and refuse those that are invalid or reach into another namespace?
guards: [webhook]
needs: [webhook]
steps:
  - title: A sound function is admitted
    function: {name: sound}
  - title: A sound edit of the function is admitted
    patch: {kind: Function, name: sound, merge: {spec: {functionTimeout: 30}}}
  - title: An edit that names another namespace's Secret is refused
    patch: {kind: Function, name: sound, merge: {spec: {secrets: [{name: a, namespace: elsewhere}]}}}
    expect: {refused: vfunction.fission.io}
  - title: An edit that names another namespace's ConfigMap is refused
    patch: {kind: Function, name: sound, merge: {spec: {configmaps: [{name: a, namespace: elsewhere}]}}}
    expect: {refused: vfunction.fission.io}
  - title: A new function with another namespace's Secret is refused
    apply:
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
  - title: An Environment with a negative pool size is refused
    apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: odd}
      spec: {version: 3, poolsize: -1, runtime: {image: none}}
    expect: &refused {refused: ""}
  - title: A minimum scale above the maximum is refused
    patch:
      kind: Function
      name: sound
      merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 2, MaxScale: 1}}}}
    expect: *refused
  - title: A sound route with a prefix is admitted
    apply:
      apiVersion: fission.io/v1
      kind: HTTPTrigger
      metadata: {name: tree}
      spec: {prefix: "/${sound}/tree", relativeurl: "", methods: [GET], functionref: {type: name, name: "${sound}"}}
  - title: An unknown executor type is refused
    patch: {kind: Function, name: sound, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: other}}}}}
    expect: *refused
  - title: A negative minimum scale is refused
    patch: {kind: Function, name: sound, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: newdeploy, MinScale: -1, MaxScale: 1}}}}}
    expect: *refused
  - title: A maximum scale of zero is refused
    patch: {kind: Function, name: sound, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: newdeploy, MaxScale: 0}}}}}
    expect: *refused
  - title: A CPU target above 100 percent is refused
    patch: {kind: Function, name: sound, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: newdeploy, MaxScale: 1, TargetCPUPercent: 101}}}}}
    expect: *refused
  - title: A container function with no pod spec is refused
    patch: {kind: Function, name: sound, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: container, MaxScale: 1}}}}}
    expect: *refused
  - title: An unknown strategy type is refused
    patch: {kind: Function, name: sound, merge: {spec: {InvokeStrategy: {StrategyType: other}}}}
    expect: *refused
  - title: A function with an invalid Environment name is refused
    patch: {kind: Function, name: sound, merge: {spec: {environment: {name: Not_A_Name}}}}
    expect: *refused
  - title: An Environment of an unknown version is refused
    apply: {apiVersion: fission.io/v1, kind: Environment, metadata: {name: future}, spec: {runtime: {image: none}, version: 4}}
    expect: *refused
  - title: An Environment with a negative grace period is refused
    apply: {apiVersion: fission.io/v1, kind: Environment, metadata: {name: hasty}, spec: {runtime: {image: none}, version: 3, terminationGracePeriod: -1}}
    expect: *refused
  - title: An unknown value for functions per container is refused
    apply: {apiVersion: fission.io/v1, kind: Environment, metadata: {name: crowded}, spec: {runtime: {image: none}, version: 3, allowedFunctionsPerContainer: many}}
    expect: *refused
  - title: An unknown archive type is refused
    patch: {kind: Package, name: sound, merge: {spec: {deployment: {type: other}}}}
    expect: *refused
  - title: An unknown checksum type is refused
    patch: {kind: Package, name: sound, merge: {spec: {deployment: {checksum: {type: other, sum: a}}}}}
    expect: *refused
  - title: Inline code that is too large is refused
    patch: {kind: Package, name: sound, merge: {spec: {deployment: {literal: {repeat: YWJj, times: 90000}}}}}
    expect: *refused
  - title: Inline source that is too large is refused
    patch: {kind: Package, name: sound, merge: {spec: {source: {type: literal, literal: {repeat: YWJj, times: 90000}}}}}
    expect: *refused
  - title: A route with an unknown method is refused
    patch: {kind: HTTPTrigger, name: tree, merge: {spec: {methods: [GET, FETCH]}}}
    expect: *refused
  - title: A route with an unknown type of function reference is refused
    patch: {kind: HTTPTrigger, name: tree, merge: {spec: {functionref: {type: other}}}}
    expect: *refused
  - title: A route with an invalid host is refused
    patch: {kind: HTTPTrigger, name: tree, merge: {spec: {host: not a host}}}
    expect: *refused
    # From v1.25.0 the CRD's own rules refuse these two, and nothing refuses a bad cron.
    needs: ["pkg/webhook/httptrigger.go or crds/v1/fission.io_httptriggers.yaml#spec.host.pattern"]
  - title: A route with a relative ingress path is refused
    patch: {kind: HTTPTrigger, name: tree, merge: {spec: {ingressconfig: {path: relative}}}}
    expect: *refused
    needs: ["pkg/webhook/httptrigger.go or crds/v1/fission.io_httptriggers.yaml#spec.ingressconfig.x-kubernetes-validations"]
  - title: A sound time trigger is admitted
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: clock}
      spec: {cron: "0 0 0 30 2 *", functionref: {type: name, name: "${sound}"}}
  - title: An edit to an invalid schedule is refused
    patch: {kind: TimeTrigger, name: clock, merge: {spec: {cron: often}}}
    expect: *refused
    needs: &clocks [pkg/webhook/timetrigger.go]
  - title: A new time trigger with an invalid schedule is refused
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: broken}
      spec: {cron: often, functionref: {type: name, name: "${sound}"}}
    expect: *refused
    needs: *clocks
  - title: A watch trigger for an unknown type is refused
    apply:
      apiVersion: fission.io/v1
      kind: KubernetesWatchTrigger
      metadata: {name: watch}
      spec: {type: other, namespace: "${namespace}", functionref: {type: name, name: "${sound}"}}
    expect: *refused
