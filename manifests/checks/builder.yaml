# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Is a source package built and then served, and is a broken one marked as failed?
guards: [builder, builderMgr]
needs: [cmd/builder, buildermgr]
steps:
  - title: A function is made from a source package
    function: {name: app, package: source, code: from source}
  - title: The built code is served
    call: {function: app}
    expect: {json: {code: built from source}}
  - title: The package has succeeded, with a checksum and a build log
    get: {kind: Package, name: app}
    expect: {object: {status: {buildstatus: succeeded}, spec: {deployment: {checksum: {type: sha256}}}}, contains: building}
  # "broken", in base64, which our build command refuses.
  - title: The package is given a broken source and its own build command
    patch: {kind: Package, name: app, merge: {spec: {source: {literal: YnJva2Vu}, buildcmd: /build own}, status: {buildstatus: pending}}}
  - title: The broken build is marked as failed
    get: {kind: Package, name: app}
    expect: {object: {status: {buildstatus: failed}}}
    within: 30s
  - title: The package's own build command was run
    get: {kind: Package, name: app}
    expect: {contains: "arguments: own"}
  - title: The build log says why the build failed
    get: {kind: Package, name: app}
    expect: {contains: the source is broken}
  # "anew"
  - title: The package is given a sound source again
    patch: {kind: Package, name: app, merge: {spec: {source: {literal: YW5ldw==}}, status: {buildstatus: pending}}}
  - title: The new build succeeds
    get: {kind: Package, name: app}
    expect: {object: {status: {buildstatus: succeeded}}}
    within: 30s
  - title: The rebuilt code is served
    call: {function: app}
    expect: {json: {code: built anew}}
    within: 15s
