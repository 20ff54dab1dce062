# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does a newdeploy function's Deployment come back, without a call, when someone deletes it?
steps:
  - function: {name: app, executor: newdeploy}
  - get: {kind: Deployment, function: app}
    expect: {count: 1, object: {status: {availableReplicas: 1}}}
    within: 40s
  # While the executor still waits for a new Deployment, any Fission makes it again.
  - call: {function: app}
  - get: {kind: Deployment, function: app}
    holds: 3s
  - delete: {kind: Deployment, function: app}
  - get: {kind: Deployment, function: app}
    expect: {count: 1}
    within: 8s
