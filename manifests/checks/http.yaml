# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Do each method, the query, headers, a 1 MB body and the status pass the router unchanged, and does the timeout hold?
guards: [router]
alone: true # each new route makes the router reread them all, which would hide an edit that it ignores
steps:
  - function: {name: echo, spec: {requestsPerPod: 10}}
  - call: {function: echo, query: "a=1&a=2&b=x%20y%2Fz&empty="}
    expect: {status: 200, json: {method: GET, query: "a=1&a=2&b=x%20y%2Fz&empty=", code: first}}
  - call:
      function: echo
      method: POST
      headers: {Authorization: "${router-login}", Cookie: a=b, Content-Type: text/csv, Accept: text/x-smoke, X-Smoke: "one, two"}
      body: "héllo, \"world\"\n"
    expect:
      headers: {Content-Type: application/json}
      json:
        method: POST
        body: "héllo, \"world\"\n"
        headers:
          Authorization: ${router-login}
          Cookie: a=b
          Content-Type: text/csv
          Accept: text/x-smoke
          X-Smoke: "one, two"
          X-Fission-Function-Name: ${echo}
  # Each way by itself: a busy router can cut a long reply short if the request had a body.
  - call: {function: echo, method: PUT, query: digest, body: {repeat: 0123456789abcdef, times: 65536}}
    expect: {json: {method: PUT, body: aca1cd027e979588d14b877b7b0cb8585ad9fec599eb45801992ee5382b3760f}}
  - call: {function: echo, query: text=0123456789abcdef&times=65536}
    expect: {json: {body: {repeat: 0123456789abcdef, times: 65536}}}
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
  - apply:
      apiVersion: fission.io/v1
      kind: HTTPTrigger
      metadata: {name: items}
      spec: {relativeurl: "/${echo}/items/{id}", methods: [GET], functionref: {type: name, name: "${echo}"}}
    needs: &real [pkg/router/httpTriggers.go]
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
  - call: {function: echo, query: a=1, headers: {Host: smoke.example}}
    expect:
      json:
        path: /
        headers:
          X-Fission-Full-Url: /${echo}?a=1
          X-Fission-Function-Namespace: ${namespace}
          X-Forwarded-Host: smoke.example
          Forwarded: host=smoke.example;
      contains: X-Fission-Function-Uid
    needs: *real
  - call: {function: echo, headers: {X-Forwarded-Host: front.example}}
    expect: {json: {headers: {X-Forwarded-Host: front.example}}, contains: X-Fission-Function-Resourceversion}
    needs: *real
  - call: {function: echo, query: "status=302&header=Location:/elsewhere"}
    expect: {status: 302, headers: {Location: /elsewhere}}
    needs: *real
  - call: {function: echo, path: /tree}
    expect: {json: {path: /}}
    needs: *real
  - call: {function: echo, path: /treetop}
    expect: {status: 404}
    needs: *real
  - call: {function: echo, path: /tree/a, method: POST}
    expect: {status: [404, 405]}
    needs: *real
  - patch: {kind: HTTPTrigger, name: tree, merge: {spec: {prefix: "/${echo}/tree/", keepPrefix: true}}}
    needs: *real
  - call: {function: echo, path: /tree/a/b}
    expect: {json: {path: "/${echo}/tree/a/b"}}
    within: 5s
    needs: *real
  # `method` is the older spelling of `methods`.
  - patch: {kind: HTTPTrigger, name: items, merge: {spec: {host: smoke.example, method: PUT}}}
    needs: *real
  - call: {function: echo, path: /items/42, method: PUT, headers: {Host: smoke.example}}
    within: 5s
    needs: *real
  - call: {function: echo, path: /items/42, headers: {Host: other.example}}
    expect: {status: 404}
    needs: *real
  - patch:
      kind: HTTPTrigger
      name: tree
      merge: {spec: {functionref: {type: function-weights, name: "", functionweights: {"${echo}": 50, "${other}": 50}}}}
    needs: *real
  - call: {function: echo, path: /tree/a}
    expect: {json: {code: other}}
    within: 15s
    needs: *real
  - call: {function: echo, path: /tree/a}
    expect: {json: {code: first}}
    within: 15s
    needs: *real
  - metric: {component: router, name: fission_function_calls_total, labels: {function_name: "${echo}", code: 201}}
    expect: {value: 1}
    within: 3s
    needs: *real
  - metric: {component: router, name: fission_function_errors_total, labels: {function_name: "${echo}", code: 503}}
    expect: {value: 1}
    within: 3s
    needs: *real
  # Triggers other than HTTP reach a function by a route of its own.
  - apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: clock}
      spec: {cron: "@every 1s", method: POST, subpath: /a/b, functionref: {type: name, name: "${other}"}}
    needs: &timer [pkg/router/httpTriggers.go, timer, route-for-triggers]
  - log: {function: other}
    expect: {contains: "${clock} name= path=/a/b"}
    within: 10s
    needs: *timer
  - patch: {kind: HTTPTrigger, name: echo, merge: {spec: {functionref: {name: "${other}"}}}}
  - call: {function: echo}
    expect: {json: {code: other}}
    within: 5s
  - delete: {kind: HTTPTrigger, name: echo}
  - call: {function: echo}
    expect: {status: 404}
    within: 10s
  # Last, or the error that it makes the router log would be quoted for a later step's failure.
  - function: {name: slow, spec: {functionTimeout: 1}}
    needs: *real
  - call: {function: slow, query: ms=4000}
    expect: {status: [500, 504]} # v1.22.0 gives 500
    needs: *real
