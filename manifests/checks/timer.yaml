# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a time trigger fire again and again, follow an edit, and stop when it is deleted?
guards: [timer]
needs: [timer]
steps:
  - function: {name: tick, spec: {requestsPerPod: 10}}
  - apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: clock}
      spec: {cron: "@every 1s", method: POST, functionref: {type: name, name: "${tick}"}}
  - log: {function: tick}
    expect: {contains: "POST X-Fission-Timer-Name: ${clock}", at_least: 2}
    within: 20s
  - function: {name: tock, spec: {requestsPerPod: 10}}
  - patch: {kind: TimeTrigger, name: clock, merge: {spec: {functionref: {name: "${tock}"}}}}
  - log: {function: tock}
    expect: {contains: "X-Fission-Timer-Name: ${clock}"}
    within: 10s
  - function: {name: third, spec: {requestsPerPod: 10}}
    needs: &real [pkg/publisher/webhookPublisher.go]
  - apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: rare}
      spec: {cron: "0 0 30 2 *", functionref: {type: name, name: "${third}"}} # the 30th of February
    needs: *real
  - get: {kind: TimeTrigger, name: rare}
    expect: {object: {spec: {method: POST, subpath: /}}} # the CRD's defaults
    needs: &routed [pkg/publisher/webhookPublisher.go, "crds/v1/fission.io_timetriggers.yaml#spec.subpath"] # from v1.20.5
  - apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: steady}
      spec: {cron: "* * * * * *", method: PUT, subpath: /a/b, functionref: {type: name, name: "${third}"}}
    needs: *real
  - log: {function: third}
    expect: {contains: "PUT X-Fission-Timer-Name: ${steady} name= path=/a/b"}
    within: 10s
    needs: *routed
  - delete: {kind: TimeTrigger, name: clock}
  # A call that is on its way may still land. After that, the count stands.
  - run: [sleep, "2"]
  - delete: {kind: Pod, function: tick}
  - delete: {kind: Pod, function: tock}
  - pods: {function: tock}
    expect: {count: 0}
    holds: 3s
  - pods: {function: tick}
    expect: {count: 0}
  - log: {function: third}
    expect: {contains: "${steady}", at_least: 5, lacks: "${rare}"}
    within: 10s
    needs: *real
