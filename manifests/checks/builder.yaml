# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Is a source package built and then served, and is a broken one marked as failed?
guards: [builder, builderMgr]
needs: [cmd/builder, buildermgr]
steps:
  - function: {name: app, package: source, code: from source}
  - call: {function: app}
    expect: {json: {code: built from source}}
  - get: {kind: Package, name: app}
    expect: {object: {status: {buildstatus: succeeded}, spec: {deployment: {checksum: {type: sha256}}}}, contains: building}
  # "broken", in base64, which our build command refuses.
  - patch: {kind: Package, name: app, merge: {spec: {source: {literal: YnJva2Vu}, buildcmd: /build own}, status: {buildstatus: pending}}}
  - get: {kind: Package, name: app}
    expect: {object: {status: {buildstatus: failed}}}
    within: 30s
  - get: {kind: Package, name: app}
    expect: {contains: "arguments: own"}
  - get: {kind: Package, name: app}
    expect: {contains: the source is broken}
  # "anew"
  - patch: {kind: Package, name: app, merge: {spec: {source: {literal: YW5ldw==}}, status: {buildstatus: pending}}}
  - get: {kind: Package, name: app}
    expect: {object: {status: {buildstatus: succeeded}}}
    within: 30s
  - call: {function: app}
    expect: {json: {code: built anew}}
    within: 15s
