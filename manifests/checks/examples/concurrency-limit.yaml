# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Do calls at once take no more pods than the function's concurrency allows?
steps:
  - {title: A function that may have two pods, function: {name: narrow, spec: {concurrency: 2}}}
  - title: Six slow calls at once are answered or turned away
    call: {function: narrow, query: ms=3000, times: 6, at_once: 6}
    expect: {status: [200, 429]}
    background: true
  - title: Meanwhile it never has a third pod
    pods: {function: narrow}
    expect: {at_most: 2}
    holds: 6s
