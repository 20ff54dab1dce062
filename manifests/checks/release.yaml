# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does every pod go once the function is idle?
steps:
  - function: {name: app, spec: {idletimeout: 2}}
  - call: {function: app, times: 3}
  - pods: {function: app}
  # The reaper spares whatever was used in the last 5 s. The rest is slack for a busy machine.
  - pods: {function: app, reaped: true}
    expect: {count: 0}
    within: 15s
    symptom: not-released
