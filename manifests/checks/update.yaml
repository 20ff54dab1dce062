# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Is new code served after an update?
guards: [executor, pkg/executor/client/]
ignores: [pkg/executor/executortype/newdeploy/, pkg/executor/executortype/container/]
# A cache that is keyed too loosely passes `reuse`, and fails this.
steps:
  - title: A function is made
    function: {name: app}
  - title: The function answers
    call: {function: app}
  - title: The function's code is updated
    update: {function: app, code: second}
  - title: The new code is served
    call: {function: app}
    expect: {json: {code: second}}
    within: 5s
    symptom: stale-code
  - title: The old code does not come back
    call: {function: app}
    expect: {json: {code: second}}
    holds: 0.5s
    symptom: stale-code
