version: 1
about: Running functions of the newdeploy and container executors have one field edited at a time.
guards: [pkg/executor/executortype/newdeploy/, pkg/executor/executortype/container/, pkg/executor/cms/]
needs: [pkg/executor/executortype/newdeploy, pkg/executor/executortype/container]
near: (?i)update|refresh|changed|handlers?\.go|pkg/executor/cms/
shared:
  first: &first
    configmaps: [{name: "${config}", namespace: "${namespace}"}]
    secrets: [{name: "${secret}", namespace: "${namespace}"}]
  secret: &secret {spec: {secrets: [{name: "${secret-2}", namespace: "${namespace}"}]}}
  config: &config {spec: {configmaps: [{name: "${config-2}", namespace: "${namespace}"}]}}
  none: &none {spec: {configmaps: []}}
  timeout: &timeout {spec: {functionTimeout: 47}}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {A: given-setting}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config-2}, data: {A: given-other}}
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {B: given-hush}}
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: secret-2}, stringData: {B: given-quiet}}
  - apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: other}
      spec: {version: 3, poolsize: 0, terminationGracePeriod: 0, runtime: {image: "${runtime-image}"}}
  - function: {name: app, executor: newdeploy, spec: *first}
  - function: {name: image, executor: container, spec: *first}
  - {title: a deployed function, call: {function: app, until: 200, within: 30s}}
  - {title: a container function, call: {function: image, until: 200, within: 30s}}
  - {title: editing a deployed function's timeout, patch: {kind: Function, name: app, merge: *timeout}}
  - {title: editing a container function's timeout, patch: {kind: Function, name: image, merge: *timeout}}
  - {title: editing a ConfigMap that neither uses, patch: {kind: ConfigMap, name: config-2, merge: {data: {A: given-later}}}}
  - {title: editing a Secret that neither uses, patch: {kind: Secret, name: secret-2, merge: {stringData: {C: given-more}}}}
  - {title: after edits that need no new pod, look: {}}
  - {title: the deployed function after those, call: {function: app, until: 200}}
  - {title: the container function after those, call: {function: image, until: 200}}
  - {title: giving a deployed function another Secret, patch: {kind: Function, name: app, merge: *secret}}
  - {title: giving a container function another Secret, patch: {kind: Function, name: image, merge: *secret}}
  - {title: with another Secret, look: {}}
  - {title: giving a deployed function another ConfigMap, patch: {kind: Function, name: app, merge: *config}}
  - {title: giving a container function another ConfigMap, patch: {kind: Function, name: image, merge: *config}}
  - {title: with another ConfigMap, look: {}}
  - {title: taking a deployed function's ConfigMap, patch: {kind: Function, name: app, merge: *none}}
  - {title: taking a container function's ConfigMap, patch: {kind: Function, name: image, merge: *none}}
  - {title: with no ConfigMap, look: {}}
  - {title: giving a function another Environment, input: odd, patch: {kind: Function, name: app, merge: {spec: {environment: {name: "${other}"}}}}}
  - {title: editing a container function's pod, patch: {kind: Function, name: image, merge: {spec: {podspec: {tolerations: [{key: given-key, operator: Exists}]}}}}}
  - {title: with another Environment and pod, look: {}}
  - function: {name: mover, spec: {environment: {name: "${other}"}, InvokeStrategy: {ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 1, MaxScale: 1}}}, executor: newdeploy}
  - {title: a function of that Environment, call: {function: mover, until: 200, within: 30s}}
  - title: editing the Environment's image
    patch:
      kind: Environment
      name: other
      merge: {spec: {runtime: {image: "localhost:5000/given-image", podspec: {schedulerName: given-scheduler, containers: []}}}}
  - function: {name: pooled}
  - title: moving a function to newdeploy
    patch: {kind: Function, name: pooled, merge: {spec: {InvokeStrategy: {ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 1, MaxScale: 1}}}}}
  - {title: with another image and executor, look: {}}
