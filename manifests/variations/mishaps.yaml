version: 1
about: Things go missing or are refused, the executor and the router restart, and ordinary use follows.
guards: [executor, router]
ignores: [charts/, crds/]
further: true
near: (?i)CleanupOld|reaper\.Cleanup|pkg/executor/reaper/
shared:
  real: &real [pkg/executor/executortype/newdeploy]
  hasty: &hasty {functionTimeout: 2, requestsPerPod: 97}
steps:
  - function: {name: plain, spec: {requestsPerPod: 97}}
  - {title: a call at first, call: {function: plain}}
  - input: odd
    needs: *real
    apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: refused}
      spec: {version: 3, poolsize: 1, runtime: {image: "${runtime-image}", podspec: {containers: [], activeDeadlineSeconds: 7}}}
  - input: odd
    needs: *real
    apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: misnamed}
      spec: {version: 3, poolsize: 1, runtime: {image: "${runtime-image}", container: {name: given-main}, podspec: {containers: []}}}
  - {input: odd, function: {name: homeless, spec: *hasty}}
  - {title: naming no Environment, input: odd, patch: {kind: Function, name: homeless, merge: {spec: {environment: {name: nobody}}}}}
  - {input: odd, needs: *real, function: {name: astray, executor: newdeploy, spec: {<<: *hasty, environment: {name: "${refused}"}}}}
  - {needs: *real, function: {name: app, executor: newdeploy}}
  - {title: a deployed function after those, needs: *real, call: {function: app, until: 200, within: 30s}}
  - {title: a function with no Environment, input: wrong, call: {function: homeless}}
  - {title: before the restarts, look: {}}
  - {title: restarting the router, restart: router}
  - {title: a call after the router's restart, call: {function: plain, until: 200}}
  - {title: restarting the executor, restart: executor}
  - {title: a deployed function after the executor's restart, needs: *real, call: {function: app, until: 200, within: 40s}}
  - {title: after the restarts, look: {}}
  - {title: deleting a function's Deployment, needs: *real, delete: {kind: Deployment, function: app}}
  - {title: after its Deployment is deleted, needs: *real, look: {}}
