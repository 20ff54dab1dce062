# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does all that worked before an upgrade still work after it?
steps:
  # These run before the upgrade. The functions `pooled` and `deployed` are called throughout.
  - {title: A function of the pool manager, function: {name: pooled, spec: &roomy {requestsPerPod: 10}}}
  - title: A function with a Deployment
    function: {name: deployed, executor: newdeploy}
    needs: &deploys [pkg/executor/executortype/newdeploy]
  - title: A function in a stored archive
    function: {name: stored, package: archive, code: stored}
    needs: &stores [storagesvc]
  - {title: A function for a time trigger, function: {name: tick, spec: *roomy}, needs: &ticks [timer, route-for-triggers]}
  - title: A time trigger
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: clock}
      spec: {cron: "@every 1s", method: POST, functionref: {type: name, name: "${tick}"}}
    needs: *ticks
  - {title: A function that is new, function: {name: fresh}}

  # Each of these runs before the upgrade, after it, and after the rollback. Afterwards `stored` and `tick` have lost
  # their pods, and `fresh` is made anew.
  - {title: The pooled function answers, call: {function: pooled}, within: 40s}
  - {title: The deployed function answers, call: {function: deployed}, within: 40s, needs: *deploys}
  - title: The stored archive is served
    call: {function: stored}
    expect: {json: {code: stored}}
    within: 40s
    needs: *stores
  - title: The time trigger fires
    log: {function: tick}
    expect: {contains: "X-Fission-Timer-Name: ${clock}"}
    within: 40s
    needs: *ticks
  - {title: A new function answers, call: {function: fresh, times: 6}, within: 20s}
  # A call that beats the release of the last may take another pod.
  - {title: Its calls reuse their pods, pods: {function: fresh}, expect: {at_most: 3}, within: 1s}
