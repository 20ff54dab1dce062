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
  - function:
      name: reader
      spec:
        secrets: [{name: "${secret}", namespace: "${namespace}"}]
        configmaps: [{name: "${config}", namespace: "${namespace}"}]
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
