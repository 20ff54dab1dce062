# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does the CLI start, and do its commands make, show, change and delete what they are told to?
guards: [fission-cli]
needs: [cmd/fission-cli]
steps:
  - title: The CLI starts and shows its help
    fission: [--help]
  - title: The CLI creates an Environment
    fission: [env, create, --name, lang, --image, none, --version, "3", --poolsize, "2", --maxmemory, "128"]
    needs: &real [pkg/fission-cli/cmd/function]
  - title: The Environment has the given pool size, image and memory limit
    get: {kind: Environment, name: lang, namespace: &own "${cli-namespace}"}
    expect: {object: {spec: {poolsize: 2, runtime: {image: none}, resources: {limits: {memory: 128Mi}}}}}
    needs: *real
  - title: The CLI updates the Environment
    fission: [env, update, --name, lang, --poolsize, "1"]
    needs: *real
  - title: The Environment has the new pool size and keeps its image
    get: {kind: Environment, name: lang, namespace: *own}
    expect: {object: {spec: {poolsize: 1, runtime: {image: none}}}}
    needs: *real
  - title: The CLI creates a function
    fission: [function, create, --name, hello, --env, lang, --code, hello.txt, --fntimeout, "33", --entrypoint, main]
    files: {hello.txt: made by the CLI}
    needs: *real
  - title: The function has the given timeout, Environment and entry point
    get: {kind: Function, name: hello, namespace: *own}
    expect: {object: {spec: {functionTimeout: 33, environment: {name: lang}, package: {functionName: main}}}}
    needs: *real
  - title: The CLI shows the function's code
    fission: [function, get, --name, hello]
    expect: {contains: made by the CLI}
    needs: *real
  - title: The CLI lists the function
    fission: [function, list]
    expect: {contains: hello}
    needs: *real
  - title: The CLI creates a route
    fission: [route, create, --name, way, --function, hello, --url, "/${cli-namespace}", --method, POST]
    needs: *real
  - title: The route has the given URL, method and function
    get: {kind: HTTPTrigger, name: way, namespace: *own}
    expect: {object: {spec: {relativeurl: "/${cli-namespace}", methods: [POST], functionref: {name: hello}}}}
    needs: *real
  - title: The CLI refuses a second route with the same URL and method
    fission: [route, create, --name, twin, --function, hello, --url, "/${cli-namespace}", --method, POST]
    expect: {exit: 1}
    needs: *real
  - title: The CLI creates a time trigger
    fission: [timetrigger, create, --name, clock, --function, hello, --cron, "@every 1h"]
    needs: *real
  - title: The time trigger has the given schedule and function
    get: {kind: TimeTrigger, name: clock, namespace: *own}
    expect: {object: {spec: {cron: "@every 1h", functionref: {name: hello}}}}
    needs: *real
  - title: The CLI deletes the function
    fission: [function, delete, --name, hello]
    needs: *real
  - title: The deleted function is gone
    get: {kind: Function, name: hello, namespace: *own}
    expect: {count: 0}
    needs: *real
  - title: The CLI fails when asked for the deleted function
    fission: [function, get, --name, hello]
    expect: {exit: 1}
    needs: *real
  - title: The CLI starts a folder of specs
    fission: [spec, init]
    needs: *real
  - title: The CLI writes an Environment's spec
    fission: [env, create, --spec, --name, planned, --image, none]
    needs: *real
  - title: The CLI writes a function's spec
    fission: [function, create, --spec, --name, planned, --env, planned, --code, hello.txt]
    files: {hello.txt: made from a spec}
    needs: *real
  - title: The CLI applies the specs
    fission: [spec, apply]
    needs: *real
  - title: The function from the spec has its code
    fission: [function, get, --name, planned]
    expect: {contains: made from a spec}
    needs: *real
  - title: The CLI destroys what the specs made
    fission: [spec, destroy]
    needs: *real
  - title: The function from the spec is gone
    get: {kind: Function, name: planned, namespace: *own}
    expect: {count: 0}
    needs: *real
  # The CLI's own namespace is not served, so these use a function that is.
  - title: A function is made in a namespace that is served
    function: {name: served}
    needs: *real
  - title: The CLI updates that function's code
    fission: [function, update, --namespace, "${namespace}", --name, "${served}", --code, new.txt]
    files: {new.txt: second}
    needs: *real
  - title: The code from the CLI's update is served
    call: {function: served}
    expect: {json: {code: second}}
    within: 15s
    needs: *real
