# What a smoke creates. Each placeholder stands for a JSON value. Each check has an Environment of its own.
apiVersion: fission.io/v1
kind: Environment
metadata: {name: $name, labels: $labels}
spec:
  version: 3 # below 3, the pool's size is ignored
  terminationGracePeriod: 0
  imagepullsecret: $pull_secret
  runtime: {image: $image}
  # A quota admits only pods with these. Without a CPU limit, Fission also counts every pod as overloaded.
  resources:
    requests: {cpu: 10m, memory: 16Mi}
    limits: {cpu: 200m, memory: $memory}
---
apiVersion: fission.io/v1
kind: Package
metadata: {name: $name, labels: $labels}
spec:
  environment: {name: $environment, namespace: $namespace}
  deployment: {type: literal} # each check adds its code
status: {buildstatus: none}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: $name
  labels: $labels
  # From v1.26.0 the router can pick pods by itself, which would hide a broken executor.
  annotations: {fission.io/concurrency-enforcement: strict}
spec:
  environment: {name: $environment, namespace: $namespace}
  package:
    packageref: {name: $name, namespace: $namespace}
  InvokeStrategy:
    StrategyType: execution
    ExecutionStrategy: {ExecutorType: poolmgr}
  requestsPerPod: 1
  concurrency: 500
  functionTimeout: 60
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: $name, labels: $labels}
spec:
  relativeurl: $route
  methods: [GET]
  functionref: {type: name, name: $name}
