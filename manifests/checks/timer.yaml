# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a time trigger fire again and again, follow an edit, and stop when it is deleted?
guards: [timer]
needs: [timer]
steps:
  - title: A function is made
    function: {name: tick, spec: {requestsPerPod: 10}}
  - title: A time trigger is made for every second
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: clock}
      spec: {cron: "@every 1s", method: POST, functionref: {type: name, name: "${tick}"}}
  - title: The trigger fires again and again
    log: {function: tick}
    expect: {contains: "POST X-Fission-Timer-Name: ${clock}", at_least: 2}
    within: 20s
  - title: A second function is made
    function: {name: tock, spec: {requestsPerPod: 10}}
  - title: The trigger is pointed at the second function
    patch: {kind: TimeTrigger, name: clock, merge: {spec: {functionref: {name: "${tock}"}}}}
  - title: The edited trigger calls the second function
    log: {function: tock}
    expect: {contains: "X-Fission-Timer-Name: ${clock}"}
    within: 10s
  - title: A third function is made
    function: {name: third, spec: {requestsPerPod: 10}}
    needs: &real [pkg/publisher/webhookPublisher.go]
  - title: A trigger is made for a day that never comes
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: rare}
      spec: {cron: "0 0 30 2 *", functionref: {type: name, name: "${third}"}} # the 30th of February
    needs: *real
  - title: A trigger gets the CRD's default method and subpath
    get: {kind: TimeTrigger, name: rare}
    expect: {object: {spec: {method: POST, subpath: /}}}
    needs: &routed [pkg/publisher/webhookPublisher.go, "crds/v1/fission.io_timetriggers.yaml#spec.subpath"] # from v1.20.5
  - title: A trigger is made with its own method and subpath
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: steady}
      spec: {cron: "* * * * * *", method: PUT, subpath: /a/b, functionref: {type: name, name: "${third}"}}
    needs: *real
  - title: That trigger calls with its method and subpath
    log: {function: third}
    expect: {contains: "PUT X-Fission-Timer-Name: ${steady} name= path=/a/b"}
    within: 10s
    needs: *routed
  - title: The first trigger is deleted
    delete: {kind: TimeTrigger, name: clock}
  # A call that is on its way may still land. After that, the count stands.
  - title: Calls that are on their way get time to land
    run: [sleep, "2"]
  - title: The first function's pods are deleted
    delete: {kind: Pod, function: tick}
  - title: The second function's pods are deleted
    delete: {kind: Pod, function: tock}
  - title: The deleted trigger starts no pod of the second function
    pods: {function: tock}
    expect: {count: 0}
    holds: 3s
  - title: The deleted trigger starts no pod of the first function
    pods: {function: tick}
    expect: {count: 0}
  - title: The steady trigger goes on, and the one never due has not fired
    log: {function: third}
    expect: {contains: "${steady}", at_least: 5, lacks: "${rare}"}
    within: 10s
    needs: *real
