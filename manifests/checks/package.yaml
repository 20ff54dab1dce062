# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a function's code arrive whole, inline and from an archive, and do its Secret and ConfigMap arrive?
guards: [fetcher]
steps:
  - function: {name: inline, code: {repeat: 0123456789abcdef, times: 8192}}
  - call: {function: inline}
    expect: {json: {code: {repeat: 0123456789abcdef, times: 8192}}}
  - function: {name: stored, package: archive, code: {repeat: fedcba9876543210, times: 65536}}
    needs: &storage [storagesvc]
  - call: {function: stored}
    expect: {json: {code: {repeat: fedcba9876543210, times: 65536}}}
    needs: *storage
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {a: hush, b: "two\nlines\n"}}
    needs: &real [pkg/fetcher]
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: plain, b: "two\nlines\n"}}
    needs: *real
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: secret-2}, stringData: {a: more}}
    needs: *real
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config-2}, data: {a: extra}}
    needs: *real
  - function:
      name: reader
      spec:
        secrets: [{name: "${secret}", namespace: "${namespace}"}, {name: "${secret-2}", namespace: "${namespace}"}]
        configmaps: [{name: "${config}", namespace: "${namespace}"}, {name: "${config-2}", namespace: "${namespace}"}]
    needs: *real
  - call: {function: reader, query: "file=/secrets/${namespace}/${secret}/a"}
    expect: {json: {file: hush}}
    needs: *real
  - call: {function: reader, query: "file=/secrets/${namespace}/${secret}/b"}
    expect: {json: {file: "two\nlines\n"}}
    needs: *real
  - call: {function: reader, query: "file=/configs/${namespace}/${config}/a"}
    expect: {json: {file: plain}}
    needs: *real
  - call: {function: reader, query: "file=/configs/${namespace}/${config}/b"}
    expect: {json: {file: "two\nlines\n"}}
    needs: *real
  - call: {function: reader, query: "file=/secrets/${namespace}/${secret-2}/a"}
    expect: {json: {file: more}}
    needs: *real
  - call: {function: reader, query: "file=/configs/${namespace}/${config-2}/a"}
    expect: {json: {file: extra}}
    needs: *real
  # The executor would go on trying for longer than this timeout.
  - function: {name: forged, package: archive, spec: {functionTimeout: 3}}
    needs: &both [pkg/fetcher, storagesvc]
  - patch: {kind: Package, name: forged, merge: {spec: {deployment: {checksum: {sum: {repeat: a, times: 64}}}}}}
    needs: *both
  - call: {function: forged}
    expect: {status: [500, 502, 503, 504]}
    needs: *both
