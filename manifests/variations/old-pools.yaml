version: 1
about: Functions run in Environments of versions 1 and 2, which are specialized in older ways.
guards: [executor, fetcher]
needs: [pkg/executor/executortype/poolmgr/poolpodcontroller.go]
near: (?i)(spec\.|env)version
shared:
  environment: &environment {apiVersion: fission.io/v1, kind: Environment}
  pool: &pool {poolsize: 1, terminationGracePeriod: 0, runtime: {image: "${runtime-image}"}}
steps:
  - apply: {<<: *environment, metadata: {name: first}, spec: {<<: *pool, version: 1}}
  - apply: {<<: *environment, metadata: {name: second}, spec: {<<: *pool, version: 2}}
  - function: {name: of-first, spec: {environment: {name: "${first}"}, requestsPerPod: 97}}
  - function: {name: of-second, spec: {environment: {name: "${second}"}, requestsPerPod: 97}}
  - function: {name: deployed, executor: newdeploy, spec: {environment: {name: "${first}"}}}
  - {title: a function of version 1, call: {function: of-first, query: files, until: 200, within: 30s}}
  - {title: a function of version 2, call: {function: of-second, query: files, until: 200, within: 30s}}
  - {title: a deployed function of version 1, call: {function: deployed, query: files, until: 200, within: 30s}}
