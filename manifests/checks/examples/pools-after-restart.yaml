# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does each Environment have its pool again after the executor restarts?
steps:
  - title: A first Environment
    apply: &environment
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: first}
      spec: {version: 3, poolsize: 1, terminationGracePeriod: 0, runtime: {image: "${runtime-image}"}}
  - {title: A second Environment, apply: {<<: *environment, metadata: {name: second}}}
  - {title: A function in a third, function: {name: app}}
  - {title: The executor restarts, restart: {component: executor}}
  - {title: The first has a pool, get: &first {kind: Deployment, labels: {environmentName: "${first}"}}, within: 20s}
  - {title: The second has a pool, get: {kind: Deployment, labels: {environmentName: "${second}"}}, within: 20s}
  - {title: The clean-up of old pools spares the new ones, get: *first, holds: 5s}
  - {title: The function answers soon, call: {function: app}, expect: {faster_than: 20s}}
