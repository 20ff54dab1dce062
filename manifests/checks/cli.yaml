# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does the CLI start, and do its commands make, show, change and delete what they are told to?
guards: [fission-cli]
needs: [cmd/fission-cli]
steps:
  - fission: [--help]
  - fission: [env, create, --name, lang, --image, none, --version, "3", --poolsize, "2", --maxmemory, "128"]
    needs: &real [pkg/fission-cli/cmd/function]
  - get: {kind: Environment, name: lang, namespace: &own "${cli-namespace}"}
    expect: {object: {spec: {poolsize: 2, runtime: {image: none}, resources: {limits: {memory: 128Mi}}}}}
    needs: *real
  - fission: [env, update, --name, lang, --poolsize, "1"]
    needs: *real
  - get: {kind: Environment, name: lang, namespace: *own}
    expect: {object: {spec: {poolsize: 1, runtime: {image: none}}}}
    needs: *real
  - fission: [function, create, --name, hello, --env, lang, --code, hello.txt, --fntimeout, "33", --entrypoint, main]
    files: {hello.txt: made by the CLI}
    needs: *real
  - get: {kind: Function, name: hello, namespace: *own}
    expect: {object: {spec: {functionTimeout: 33, environment: {name: lang}, package: {functionName: main}}}}
    needs: *real
  - fission: [function, get, --name, hello]
    expect: {contains: made by the CLI}
    needs: *real
  - fission: [function, list]
    expect: {contains: hello}
    needs: *real
  - fission: [route, create, --name, way, --function, hello, --url, "/${cli-namespace}", --method, POST]
    needs: *real
  - get: {kind: HTTPTrigger, name: way, namespace: *own}
    expect: {object: {spec: {relativeurl: "/${cli-namespace}", methods: [POST], functionref: {name: hello}}}}
    needs: *real
  - fission: [route, create, --name, twin, --function, hello, --url, "/${cli-namespace}", --method, POST]
    expect: {exit: 1}
    needs: *real
  - fission: [timetrigger, create, --name, clock, --function, hello, --cron, "@every 1h"]
    needs: *real
  - get: {kind: TimeTrigger, name: clock, namespace: *own}
    expect: {object: {spec: {cron: "@every 1h", functionref: {name: hello}}}}
    needs: *real
  - fission: [function, delete, --name, hello]
    needs: *real
  - get: {kind: Function, name: hello, namespace: *own}
    expect: {count: 0}
    needs: *real
  - fission: [function, get, --name, hello]
    expect: {exit: 1}
    needs: *real
  - fission: [spec, init]
    needs: *real
  - fission: [env, create, --spec, --name, planned, --image, none]
    needs: *real
  - fission: [function, create, --spec, --name, planned, --env, planned, --code, hello.txt]
    files: {hello.txt: made from a spec}
    needs: *real
  - fission: [spec, apply]
    needs: *real
  - fission: [function, get, --name, planned]
    expect: {contains: made from a spec}
    needs: *real
  - fission: [spec, destroy]
    needs: *real
  - get: {kind: Function, name: planned, namespace: *own}
    expect: {count: 0}
    needs: *real
  # The CLI's own namespace is not served, so these use a function that is.
  - function: {name: served}
    needs: *real
  - fission: [function, update, --namespace, "${namespace}", --name, "${served}", --code, new.txt]
    files: {new.txt: second}
    needs: *real
  - call: {function: served}
    expect: {json: {code: second}}
    within: 15s
    needs: *real
