# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Do each method, the query, headers, a 1 MB body and the status pass the router unchanged, and does the timeout hold?
guards: [router]
alone: true # each new route makes the router reread them all, which would hide an edit that it ignores
steps:
  - title: A function is made
    function: {name: echo, spec: {requestsPerPod: 10}}
  - title: A GET arrives with its query unchanged
    call: {function: echo, query: "a=1&a=2&b=x%20y%2Fz&empty="}
    expect: {status: 200, json: {method: GET, query: "a=1&a=2&b=x%20y%2Fz&empty=", code: first}}
  - title: A POST arrives whole, with its headers
    call:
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
  - title: A request of 1 MB arrives whole
    call: {function: echo, method: PUT, query: digest, body: {repeat: 0123456789abcdef, times: 65536}}
    expect: {json: {method: PUT, body: aca1cd027e979588d14b877b7b0cb8585ad9fec599eb45801992ee5382b3760f}}
  - title: A reply of 1 MB comes back whole
    call: {function: echo, query: text=0123456789abcdef&times=65536}
    expect: {json: {body: {repeat: 0123456789abcdef, times: 65536}}}
  - title: A PATCH arrives with its body
    call: {function: echo, method: PATCH, body: a}
    expect: {json: {method: PATCH, body: a}}
  - title: A DELETE arrives with its body
    call: {function: echo, method: DELETE, body: a}
    expect: {json: {method: DELETE, body: a}}
  - title: An OPTIONS request arrives
    call: {function: echo, method: OPTIONS}
    expect: {json: {method: OPTIONS}}
  - title: A HEAD is answered with no body
    call: {function: echo, method: HEAD}
    expect: {status: 200, body: ""}
  - title: A TRACE, which the route does not list, is refused
    call: {function: echo, method: TRACE}
    expect: {status: 405}
  - title: The function's own status and headers come back
    call: {function: echo, query: "status=201&header=X-Reply:yes&header=Set-Cookie:c=d&header=Cache-Control:no-store"}
    expect: {status: 201, headers: {X-Reply: "yes", Set-Cookie: c=d, Cache-Control: no-store}}
  - title: The function's own 404 comes back with its body
    call: {function: echo, query: status=404}
    expect: {status: 404, json: {code: first}}
  - title: The function's own 503 comes back with its body
    call: {function: echo, query: status=503}
    expect: {status: 503, json: {code: first}}
  - title: A call that takes over a second is answered
    call: {function: echo, query: ms=1200}
    expect: {status: 200}
  - title: A route with a path parameter is made
    apply:
      apiVersion: fission.io/v1
      kind: HTTPTrigger
      metadata: {name: items}
      spec: {relativeurl: "/${echo}/items/{id}", methods: [GET], functionref: {type: name, name: "${echo}"}}
    needs: &real [pkg/router/httpTriggers.go]
  - title: The path parameter arrives as a header
    call: {function: echo, path: /items/42}
    expect: {json: {headers: {X-Fission-Params-Id: 42}}}
    within: 5s
    needs: *real
  - title: A route with a prefix is made
    apply:
      apiVersion: fission.io/v1
      kind: HTTPTrigger
      metadata: {name: tree}
      spec: {prefix: "/${echo}/tree", relativeurl: "", methods: [GET], functionref: {type: name, name: "${echo}"}}
    needs: *real
  - title: The prefix is cut from the path
    call: {function: echo, path: /tree/a/b}
    expect: {json: {path: /a/b}}
    within: 5s
    needs: *real
  - title: A second function is made
    function: {name: other, code: other, spec: {requestsPerPod: 10}}
  - title: The second function answers
    call: {function: other}
  - title: The router adds headers for the URL, the host and the function
    call: {function: echo, query: a=1, headers: {Host: smoke.example}}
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
  - title: A caller's own X-Forwarded-Host is kept
    call: {function: echo, headers: {X-Forwarded-Host: front.example}}
    expect: {json: {headers: {X-Forwarded-Host: front.example}}, contains: X-Fission-Function-Resourceversion}
    needs: *real
  - title: A redirect comes back unchanged
    call: {function: echo, query: "status=302&header=Location:/elsewhere"}
    expect: {status: 302, headers: {Location: /elsewhere}}
    needs: *real
  - title: The bare prefix arrives as the root path
    call: {function: echo, path: /tree}
    expect: {json: {path: /}}
    needs: *real
  - title: A path that only starts like the prefix is not routed
    call: {function: echo, path: /treetop}
    expect: {status: 404}
    needs: *real
  - title: A method that the prefix route does not list is refused
    call: {function: echo, path: /tree/a, method: POST}
    expect: {status: [404, 405]}
    needs: *real
  - title: The prefix route is told to keep its prefix
    patch: {kind: HTTPTrigger, name: tree, merge: {spec: {prefix: "/${echo}/tree/", keepPrefix: true}}}
    needs: *real
  - title: The prefix stays in the path
    call: {function: echo, path: /tree/a/b}
    expect: {json: {path: "/${echo}/tree/a/b"}}
    within: 5s
    needs: *real
  # `method` is the older spelling of `methods`.
  - title: The parameter route is given a host and a single method
    patch: {kind: HTTPTrigger, name: items, merge: {spec: {host: smoke.example, method: PUT}}}
    needs: *real
  - title: A call with that host and method is routed
    call: {function: echo, path: /items/42, method: PUT, headers: {Host: smoke.example}}
    within: 5s
    needs: *real
  - title: A call for another host is not routed
    call: {function: echo, path: /items/42, headers: {Host: other.example}}
    expect: {status: 404}
    needs: *real
  - title: The prefix route is split between two functions by weight
    patch:
      kind: HTTPTrigger
      name: tree
      merge: {spec: {functionref: {type: function-weights, name: "", functionweights: {"${echo}": 50, "${other}": 50}}}}
    needs: *real
  - title: The split route reaches the second function
    call: {function: echo, path: /tree/a}
    expect: {json: {code: other}}
    within: 15s
    needs: *real
  - title: The split route reaches the first function
    call: {function: echo, path: /tree/a}
    expect: {json: {code: first}}
    within: 15s
    needs: *real
  - title: The router's metrics count the call that gave 201
    metric: {component: router, name: fission_function_calls_total, labels: {function_name: "${echo}", code: 201}}
    expect: {value: 1}
    within: 3s
    needs: *real
  - title: The router's metrics count the 503 as an error
    metric: {component: router, name: fission_function_errors_total, labels: {function_name: "${echo}", code: 503}}
    expect: {value: 1}
    within: 3s
    needs: *real
  # Triggers other than HTTP reach a function by a route of its own.
  - title: A time trigger with a subpath is made
    apply:
      apiVersion: fission.io/v1
      kind: TimeTrigger
      metadata: {name: clock}
      spec: {cron: "@every 1s", method: POST, subpath: /a/b, functionref: {type: name, name: "${other}"}}
    needs: &timer [pkg/router/httpTriggers.go, timer, route-for-triggers]
  - title: The time trigger's call arrives with its subpath
    log: {function: other}
    expect: {contains: "${clock} name= path=/a/b"}
    within: 10s
    needs: *timer
  - title: The first route is pointed at the second function
    patch: {kind: HTTPTrigger, name: echo, merge: {spec: {functionref: {name: "${other}"}}}}
  - title: The edited route reaches the second function
    call: {function: echo}
    expect: {json: {code: other}}
    within: 5s
  - title: The first route is deleted
    delete: {kind: HTTPTrigger, name: echo}
  - title: The deleted route is no longer served
    call: {function: echo}
    expect: {status: 404}
    within: 10s
  # Last, or the error that it makes the router log would be quoted for a later step's failure.
  - title: A function with a timeout of one second is made
    function: {name: slow, spec: {functionTimeout: 1}}
    needs: *real
  - title: A call that outlasts the timeout is cut off
    call: {function: slow, query: ms=4000}
    expect: {status: [500, 504]} # v1.22.0 gives 500
    needs: *real
