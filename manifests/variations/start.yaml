version: 1
about: Fission starts, serves one function, and rests.
guards: ["*"]
steps:
  - function: {name: plain, spec: {requestsPerPod: 97}}
  - {title: a plain call, call: {function: plain, query: files}}
  - {title: after one call, look: {rest: 2s}}
