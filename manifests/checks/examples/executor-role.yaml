# yaml-language-server: $schema=../../scenario.schema.json
version: 1
about: May the executor update Services, as it must to adopt a function's after a restart?
steps:
  - title: The executor's Role lets it update Services
    get: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, name: fission-executor}
    expect: {object: {rules: [{resources: [services], verbs: [update]}]}}
