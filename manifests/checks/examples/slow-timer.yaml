# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does a time trigger go on firing while another waits for a slow function?
needs: [timer]
steps:
  - title: A function is made to be slow
    function: {name: slow, spec: {requestsPerPod: 30}}
  - title: A function is made to be quick
    function: {name: quick, spec: {requestsPerPod: 10}}
  - title: A time trigger is made whose calls take 30 seconds
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: first}
      spec: {cron: "@every 1s", method: POST, subpath: "?ms=30000", functionref: {type: name, name: "${slow}"}}
  - title: The first trigger calls the slow function
    log: {function: slow}
    expect: {contains: "X-Fission-Timer-Name: ${first}"}
    within: 20s
  - title: A second time trigger is made for the quick function
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: second}
      spec: {cron: "@every 1s", method: POST, functionref: {type: name, name: "${quick}"}}
  - title: The second trigger goes on firing while the first waits
    log: {function: quick}
    expect: {contains: "X-Fission-Timer-Name: ${second}", at_least: 2}
    within: 8s
