# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does every pod go once the function is idle?
steps:
  - title: A function with a short idle time is made
    function: {name: app, spec: {idletimeout: 2}}
  - title: The function answers three calls
    call: {function: app, times: 3}
  - title: The function has a pod
    pods: {function: app}
  # The reaper spares whatever was used in the last 5 s. The rest is slack for a busy machine.
  - title: Every pod goes once the function is idle
    pods: {function: app, reaped: true}
    expect: {count: 0}
    within: 15s
    symptom: not-released
