version: 1
about: Time triggers get each of their fields, a missing function, and a slow neighbour.
guards: [timer]
needs: [timer]
shared:
  trigger: &trigger {apiVersion: fission.io/v1, kind: TimeTrigger}
steps:
  - function: {name: quick, spec: {requestsPerPod: 97}}
  - function: {name: slow, spec: {requestsPerPod: 97}}
  - {title: warming a function, call: {function: quick}}
  - {title: warming its neighbour, call: {function: slow}}
  - apply:
      <<: *trigger
      metadata: {name: full}
      spec: {cron: "* * * * * *", method: PUT, subpath: "/given-path?a=given-query", functionref: {type: name, name: "${quick}"}}
  - {title: a trigger with every field, call: {function: quick, query: heard, until: "${full}"}}
  - input: odd
    apply:
      <<: *trigger
      metadata: {name: lost}
      spec: {cron: "@every 1s", method: POST, functionref: {type: name, name: nobody}}
  - apply:
      <<: *trigger
      metadata: {name: waiting}
      spec: {cron: "@every 1s", method: POST, subpath: "?ms=20000", functionref: {type: name, name: "${slow}"}}
  - {title: a trigger of a slow function, call: {function: slow, query: heard, until: "${waiting}"}}
  - apply:
      <<: *trigger
      metadata: {name: neighbour}
      spec: {cron: "@every 1s", method: POST, functionref: {type: name, name: "${quick}"}}
  - {title: a trigger beside a slow one and a lost one, call: {function: quick, query: heard, until: "${neighbour}", within: 8s}}
