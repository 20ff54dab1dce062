# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does a pool's pod drain with the kubelet's own pause, and not with a program that its images may lack?
steps:
  - apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: slow}
      spec: {version: 3, poolsize: 1, terminationGracePeriod: 1, runtime: {image: "${runtime-image}"}}
  - get: {kind: Pod, labels: {environmentName: "${slow}"}}
    within: 20s
  - get: {kind: Pod, labels: {environmentName: "${slow}"}}
    expect: {object: {spec: {containers: [{lifecycle: {preStop: {sleep: {seconds: 1}}}}]}}, lacks: /bin/sleep}
