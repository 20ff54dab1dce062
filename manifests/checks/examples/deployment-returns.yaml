# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does a newdeploy function's Deployment come back, without a call, when someone deletes it?
steps:
  - title: A newdeploy function is made
    function: {name: app, executor: newdeploy}
  - title: The function has one Deployment with a ready pod
    get: {kind: Deployment, function: app}
    expect: {count: 1, object: {status: {availableReplicas: 1}}}
    within: 40s
  # While the executor still waits for a new Deployment, any Fission makes it again.
  - title: The function answers
    call: {function: app}
  - title: The Deployment stays while the executor settles
    get: {kind: Deployment, function: app}
    holds: 3s
  - title: The Deployment is deleted
    delete: {kind: Deployment, function: app}
  - title: The Deployment comes back without a call
    get: {kind: Deployment, function: app}
    expect: {count: 1}
    within: 8s
