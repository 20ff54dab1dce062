# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a function's code arrive whole, inline and from an archive, and do its Secret and ConfigMap arrive?
guards: [fetcher]
steps:
  - title: A function is made with inline code
    function: {name: inline, code: {repeat: 0123456789abcdef, times: 8192}}
  - title: Inline code arrives whole
    call: {function: inline}
    expect: {json: {code: {repeat: 0123456789abcdef, times: 8192}}}
  - title: A function is made from an archive
    function: {name: stored, package: archive, code: {repeat: fedcba9876543210, times: 65536}}
    needs: &storage [storagesvc]
  - title: Code from an archive arrives whole
    call: {function: stored}
    expect: {json: {code: {repeat: fedcba9876543210, times: 65536}}}
    needs: *storage
  - title: A Secret is made
    apply: {apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {a: hush, b: "two\nlines\n"}}
    needs: &real [pkg/fetcher]
  - title: A ConfigMap is made
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: plain, b: "two\nlines\n"}}
    needs: *real
  - title: A second Secret is made
    apply: {apiVersion: v1, kind: Secret, metadata: {name: secret-2}, stringData: {a: more}}
    needs: *real
  - title: A second ConfigMap is made
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config-2}, data: {a: extra}}
    needs: *real
  - title: A function is made with both Secrets and both ConfigMaps
    function:
      name: reader
      spec:
        secrets: [{name: "${secret}", namespace: "${namespace}"}, {name: "${secret-2}", namespace: "${namespace}"}]
        configmaps: [{name: "${config}", namespace: "${namespace}"}, {name: "${config-2}", namespace: "${namespace}"}]
    needs: *real
  - title: A Secret's value arrives as a file
    call: {function: reader, query: "file=/secrets/${namespace}/${secret}/a"}
    expect: {json: {file: hush}}
    needs: *real
  - title: A Secret's value of two lines arrives whole
    call: {function: reader, query: "file=/secrets/${namespace}/${secret}/b"}
    expect: {json: {file: "two\nlines\n"}}
    needs: *real
  - title: A ConfigMap's value arrives as a file
    call: {function: reader, query: "file=/configs/${namespace}/${config}/a"}
    expect: {json: {file: plain}}
    needs: *real
  - title: A ConfigMap's value of two lines arrives whole
    call: {function: reader, query: "file=/configs/${namespace}/${config}/b"}
    expect: {json: {file: "two\nlines\n"}}
    needs: *real
  - title: The second Secret arrives too
    call: {function: reader, query: "file=/secrets/${namespace}/${secret-2}/a"}
    expect: {json: {file: more}}
    needs: *real
  - title: The second ConfigMap arrives too
    call: {function: reader, query: "file=/configs/${namespace}/${config-2}/a"}
    expect: {json: {file: extra}}
    needs: *real
  # The executor would go on trying for longer than this timeout.
  - title: Another function is made from an archive
    function: {name: forged, package: archive, spec: {functionTimeout: 3}}
    needs: &both [pkg/fetcher, storagesvc]
  - title: Its package is given a wrong checksum
    patch: {kind: Package, name: forged, merge: {spec: {deployment: {checksum: {sum: {repeat: a, times: 64}}}}}}
    needs: *both
  - title: An archive with a wrong checksum is not served
    call: {function: forged}
    expect: {status: [500, 502, 503, 504]}
    needs: *both
