# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: Does a pool's pod drain with the kubelet's own pause, and not with a program that its images may lack?
steps:
  - title: An Environment with a grace period is made
    apply:
      apiVersion: fission.io/v1
      kind: Environment
      metadata: {name: slow}
      spec: {version: 3, poolsize: 1, terminationGracePeriod: 1, runtime: {image: "${runtime-image}"}}
  - title: The Environment's pool has a pod
    get: {kind: Pod, labels: {environmentName: "${slow}"}}
    within: 20s
  - title: The pod drains with the kubelet's own pause
    get: {kind: Pod, labels: {environmentName: "${slow}"}}
    expect: {object: {spec: {containers: [{lifecycle: {preStop: {sleep: {seconds: 1}}}}]}}, lacks: /bin/sleep}
