# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Do each method, the query, headers, a 1 MB body and the status pass the router unchanged, and does the timeout hold?
guards: [router]
steps:
  - function: {name: echo, spec: {requestsPerPod: 10}}
  - call: {function: echo, query: "a=1&a=2&b=x%20y%2Fz&empty="}
    expect: {status: 200, json: {method: GET, query: "a=1&a=2&b=x%20y%2Fz&empty=", code: first}}
  - call:
      function: echo
      method: POST
      headers: {Authorization: Basic c21va2U=, Cookie: a=b, Content-Type: text/csv, Accept: text/x-smoke, X-Smoke: "one, two"}
      body: "héllo, \"world\"\n"
    expect:
      headers: {Content-Type: application/json}
      json:
        method: POST
        body: "héllo, \"world\"\n"
        headers:
          Authorization: Basic c21va2U=
          Cookie: a=b
          Content-Type: text/csv
          Accept: text/x-smoke
          X-Smoke: "one, two"
          X-Fission-Function-Name: ${echo}
  - call: {function: echo, method: PUT, body: {repeat: 0123456789abcdef, times: 65536}}
    expect: {json: {method: PUT, body: {repeat: 0123456789abcdef, times: 65536}}}
  - call: {function: echo, method: PATCH, body: a}
    expect: {json: {method: PATCH, body: a}}
  - call: {function: echo, method: DELETE, body: a}
    expect: {json: {method: DELETE, body: a}}
  - call: {function: echo, method: OPTIONS}
    expect: {json: {method: OPTIONS}}
  - call: {function: echo, method: HEAD}
    expect: {status: 200, body: ""}
  - call: {function: echo, method: TRACE}
    expect: {status: 405}
  - call: {function: echo, query: "status=201&header=X-Reply:yes&header=Set-Cookie:c=d&header=Cache-Control:no-store"}
    expect: {status: 201, headers: {X-Reply: "yes", Set-Cookie: c=d, Cache-Control: no-store}}
  - call: {function: echo, query: status=404}
    expect: {status: 404, json: {code: first}}
  - call: {function: echo, query: status=503}
    expect: {status: 503, json: {code: first}}
  - call: {function: echo, query: ms=1200}
    expect: {status: 200}
  - function: {name: slow, spec: {functionTimeout: 1}}
    needs: &real [pkg/router/httpTriggers.go]
  - call: {function: slow, query: ms=4000}
    expect: {status: [500, 504]} # v1.22.0 gives 500
    needs: *real
  - apply:
      apiVersion: fission.io/v1
      kind: HTTPTrigger
      metadata: {name: items}
      spec: {relativeurl: "/${echo}/items/{id}", methods: [GET], functionref: {type: name, name: "${echo}"}}
    needs: *real
  - call: {function: echo, path: /items/42}
    expect: {json: {headers: {X-Fission-Params-Id: 42}}}
    within: 5s
    needs: *real
  - apply:
      apiVersion: fission.io/v1
      kind: HTTPTrigger
      metadata: {name: tree}
      spec: {prefix: "/${echo}/tree", relativeurl: "", methods: [GET], functionref: {type: name, name: "${echo}"}}
    needs: *real
  - call: {function: echo, path: /tree/a/b}
    expect: {json: {path: /a/b}}
    within: 5s
    needs: *real
  - function: {name: other, code: other, spec: {requestsPerPod: 10}}
  - call: {function: other}
  - patch: {kind: HTTPTrigger, name: echo, merge: {spec: {functionref: {name: "${other}"}}}}
  - call: {function: echo}
    expect: {json: {code: other}}
    within: 5s
  - delete: {kind: HTTPTrigger, name: echo}
  - call: {function: echo}
    expect: {status: 404}
    within: 10s
