# Who asked for what, and no bodies, so that no Secret gets into the log.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, userGroups: ["system:serviceaccounts:kube-system"]}
  - {level: None, nonResourceURLs: ["*"]}
  - {level: None, resources: [{group: coordination.k8s.io}], verbs: [get, update]} # the clock renews a lease
  # A watch counts when it starts.
  - {level: Metadata, userGroups: ["system:serviceaccounts"], verbs: [watch], omitStages: [ResponseComplete]}
  - {level: Metadata, userGroups: ["system:serviceaccounts"]}
