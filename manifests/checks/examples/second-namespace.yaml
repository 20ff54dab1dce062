# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does the fetcher read a Secret of the function's own namespace, and no other?
steps:
  - title: A Secret in the second namespace
    apply: {apiVersion: v1, kind: Secret, metadata: {name: key, namespace: "${second-namespace}"}, stringData: {a: open}}
  - title: A function beside it
    function:
      name: reader
      namespace: ${second-namespace}
      spec: {secrets: [&key {name: "${key}", namespace: "${second-namespace}"}]}
  - title: It reads the Secret
    call: {function: reader, query: "file=/secrets/${second-namespace}/${key}/a"}
    expect: {json: {file: open}}
  - title: The fetcher was refused nothing
    log: {function: reader, container: fetcher}
    expect: {matches: "speciali[sz]", lacks: forbidden}
  - {title: A function in the first namespace, function: {name: stranger}}
  - title: That one may not name the Secret
    patch: {kind: Function, name: stranger, merge: {spec: {secrets: [*key]}}}
    expect: {refused: namespace}
