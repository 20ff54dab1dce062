# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Is new code served after an update?
guards: [executor, pkg/executor/client/]
ignores: [pkg/executor/executortype/newdeploy/, pkg/executor/executortype/container/]
# A cache that is keyed too loosely passes `reuse`, and fails this.
steps:
  - function: {name: app}
  - call: {function: app}
  - update: {function: app, code: second}
  - call: {function: app}
    expect: {json: {code: second}}
    within: 5s
    symptom: stale-code
  - call: {function: app}
    expect: {json: {code: second}}
    holds: 0.5s
    symptom: stale-code
