# yaml-language-server: $schema=../scenario.schema.json
version: 1
about: Does a watch trigger tell its function of an object that is added, changed and deleted, until it is deleted itself?
guards: [kubewatcher]
needs: [kubewatcher]
steps:
  - title: A function is made
    function: {name: seer, spec: {requestsPerPod: 10}}
  - title: The function answers
    call: {function: seer}
  - title: A watch trigger for Services is made
    apply:
      apiVersion: fission.io/v1
      kind: KubernetesWatchTrigger
      metadata: {name: watch}
      spec: {type: service, namespace: "${namespace}", functionref: {type: name, name: "${seer}"}}
  - title: A Service is made
    apply: {apiVersion: v1, kind: Service, metadata: {name: thing}, spec: {clusterIP: None}}
  - title: The function is told that the Service was added
    log: {function: seer}
    expect: {contains: 'POST X-Kubernetes-Event-Type: ADDED name=${thing}'}
    within: 20s
  - title: The event names the object's type as Service
    log: {function: seer}
    expect: {contains: 'X-Kubernetes-Object-Type: Service name=${thing}'}
  - title: The Service is edited
    patch: {kind: Service, name: thing, merge: {metadata: {annotations: {changed: "yes"}}}}
  - title: The function is told that the Service was changed
    log: {function: seer}
    expect: {contains: 'X-Kubernetes-Event-Type: MODIFIED name=${thing}'}
    within: 10s
  - title: The Service is deleted
    delete: {kind: Service, name: thing}
  - title: The function is told that the Service was deleted
    log: {function: seer}
    expect: {contains: 'X-Kubernetes-Event-Type: DELETED name=${thing}'}
    within: 10s
  - title: A watch trigger for pods is made
    apply:
      apiVersion: fission.io/v1
      kind: KubernetesWatchTrigger
      metadata: {name: pods}
      spec: {type: pod, namespace: "${namespace}", functionref: {type: name, name: "${seer}"}}
  # No scheduler has this name, so the pod never runs.
  - title: A pod that never runs is made
    apply:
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
  - title: The function is told of the pod
    log: {function: seer}
    expect: {contains: 'X-Kubernetes-Object-Type: Pod name=${idle}'}
    within: 10s
  - title: The watch trigger for Services is deleted
    delete: {kind: KubernetesWatchTrigger, name: watch}
  - title: The watcher gets time to stop that watch
    run: [sleep, "2"]
  - title: A Service is made after its trigger has gone
    apply: {apiVersion: v1, kind: Service, metadata: {name: late}, spec: {clusterIP: None}}
  - title: The pod is deleted
    delete: {kind: Pod, name: idle}
  - title: The remaining trigger tells that the pod was deleted
    log: {function: seer}
    expect: {contains: 'X-Kubernetes-Event-Type: DELETED name=${idle}'}
    within: 10s
  - title: The deleted trigger tells nothing of the late Service
    log: {function: seer}
    expect: {lacks: "${late}"}
    holds: 1s
