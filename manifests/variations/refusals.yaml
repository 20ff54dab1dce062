version: 1
about: Objects name what is missing, or ask for pods that Kubernetes refuses, and ordinary use follows.
guards: [executor, builderMgr]
needs: [pkg/executor/executortype/newdeploy]
shared:
  environment: &environment {apiVersion: fission.io/v1, kind: Environment}
  function: &function {apiVersion: fission.io/v1, kind: Function}
  idle: &idle {image: "${runtime-image}", podspec: {schedulerName: given-scheduler, containers: []}}
  # A Deployment's pods may have no deadline.
  deadline: &deadline {podspec: {containers: [], activeDeadlineSeconds: 7}}
  refused: &refused {<<: *deadline, image: "${runtime-image}"}
  misnamed: &misnamed {<<: *idle, container: {name: given-main}}
  once: &once {MinScale: 1, MaxScale: 1}
steps:
  - {input: odd, apply: {<<: *environment, metadata: {name: refused}, spec: {version: 3, poolsize: 1, runtime: *refused, builder: *refused}}}
  - {input: odd, apply: {<<: *environment, metadata: {name: misnamed}, spec: {version: 3, poolsize: 1, runtime: *misnamed, builder: *misnamed}}}
  - apply: {<<: *environment, metadata: {name: spoiled}, spec: {version: 3, poolsize: 1, runtime: *idle, builder: *idle}}
  - input: odd
    apply:
      <<: *function
      metadata: {name: astray}
      spec:
        environment: {name: "${refused}", namespace: "${namespace}"}
        package: {packageref: {name: none, namespace: "${namespace}"}}
        InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {<<: *once, ExecutorType: newdeploy}}
  - input: odd
    apply:
      <<: *function
      metadata: {name: image}
      spec:
        environment: {name: "", namespace: ""}
        package: {}
        InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {<<: *once, ExecutorType: container}}
        podspec: {containers: [{name: "${image}", image: "${runtime-image}"}]}
  - {input: odd, function: {name: homeless, spec: {functionTimeout: 1}}}
  - {title: naming no Environment, input: odd, patch: {kind: Function, name: homeless, merge: {spec: {environment: {name: nobody}}}}}
  - {title: with objects that are refused, look: {}}
  - {title: a function with no Environment, input: wrong, call: {function: homeless}}
  - {title: an edit that is refused, input: odd, patch: {kind: Environment, name: spoiled, merge: {spec: {runtime: *deadline, builder: *deadline}}}}
  - {title: deleting an Environment that was refused, delete: {kind: Environment, name: refused}}
  - {title: deleting a function that was refused, delete: {kind: Function, name: astray}}
  - {title: after the refusals, look: {}}
  - apply: {<<: *environment, metadata: {name: later}, spec: {version: 3, poolsize: 1, runtime: *idle, builder: *idle}}
  - function: {name: plain, spec: {functionTimeout: 17, requestsPerPod: 97}}
  - {title: a call after all that, call: {function: plain}}
  - {title: with a later Environment, look: {}}
