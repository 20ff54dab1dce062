# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does a time trigger go on firing while another waits for a slow function?
needs: [timer]
steps:
  - function: {name: slow, spec: {requestsPerPod: 30}}
  - function: {name: quick, spec: {requestsPerPod: 10}}
  - apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: first}
      spec: {cron: "@every 1s", method: POST, subpath: "?ms=30000", functionref: {type: name, name: "${slow}"}}
  - log: {function: slow}
    expect: {contains: "X-Fission-Timer-Name: ${first}"}
    within: 20s
  - apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: second}
      spec: {cron: "@every 1s", method: POST, functionref: {type: name, name: "${quick}"}}
  - log: {function: quick}
    expect: {contains: "X-Fission-Timer-Name: ${second}", at_least: 2}
    within: 8s
