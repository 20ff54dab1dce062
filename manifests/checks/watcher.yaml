# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a watch trigger tell its function of an object that is added, changed and deleted, until it is deleted itself?
guards: [kubewatcher]
needs: [kubewatcher]
steps:
  - function: {name: seer, spec: {requestsPerPod: 10}}
  - call: {function: seer}
  - apply:
      apiVersion: fission.io/v1
      kind: KubernetesWatchTrigger
      metadata: {name: watch}
      spec: {type: service, namespace: "${namespace}", functionref: {type: name, name: "${seer}"}}
  - apply: {apiVersion: v1, kind: Service, metadata: {name: thing}, spec: {clusterIP: None}}
  - log: {function: seer}
    expect: {contains: 'POST X-Kubernetes-Event-Type: ADDED name=${thing}'}
    within: 20s
  - log: {function: seer}
    expect: {contains: 'X-Kubernetes-Object-Type: Service name=${thing}'}
  - patch: {kind: Service, name: thing, merge: {metadata: {annotations: {changed: "yes"}}}}
  - log: {function: seer}
    expect: {contains: 'X-Kubernetes-Event-Type: MODIFIED name=${thing}'}
    within: 10s
  - delete: {kind: Service, name: thing}
  - log: {function: seer}
    expect: {contains: 'X-Kubernetes-Event-Type: DELETED name=${thing}'}
    within: 10s
  - apply:
      apiVersion: fission.io/v1
      kind: KubernetesWatchTrigger
      metadata: {name: pods}
      spec: {type: pod, namespace: "${namespace}", functionref: {type: name, name: "${seer}"}}
  # No scheduler has this name, so the pod never runs.
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: idle}
      spec:
        schedulerName: nobody
        containers:
          - name: idle
            image: ${runtime-image}
            resources: {limits: {cpu: 10m, memory: 16Mi}}
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              seccompProfile: {type: RuntimeDefault}
  - log: {function: seer}
    expect: {contains: 'X-Kubernetes-Object-Type: Pod name=${idle}'}
    within: 10s
  - delete: {kind: KubernetesWatchTrigger, name: watch}
  - run: [sleep, "2"]
  - apply: {apiVersion: v1, kind: Service, metadata: {name: late}, spec: {clusterIP: None}}
  - delete: {kind: Pod, name: idle}
  - log: {function: seer}
    expect: {contains: 'X-Kubernetes-Event-Type: DELETED name=${idle}'}
    within: 10s
  - log: {function: seer}
    expect: {lacks: "${late}"}
    holds: 1s
