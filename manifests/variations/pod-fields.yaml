version: 1
about: Pools, builders and functions get every field of a pod and a container.
guards: [executor, builderMgr]
needs: [pkg/executor/util/merge.go]
shared:
  environment: &environment {apiVersion: fission.io/v1, kind: Environment}
  function: &function {apiVersion: fission.io/v1, kind: Function}
  # No scheduler has this name, so none of these pods runs.
  idle: &idle {schedulerName: given-scheduler, containers: [], terminationGracePeriodSeconds: 0}
  resources: &resources {requests: {cpu: 17m, memory: 27Mi}, limits: {cpu: 217m, memory: 77Mi}}
  container: &container
    args: [given-argument]
    command: [given-command]
    workingDir: /given-folder
    env:
      - {name: GIVEN_PLAIN, value: given-value}
      - {name: GIVEN_FIELD, valueFrom: {secretKeyRef: {name: given-source, key: given-key}}}
    envFrom: [{configMapRef: {name: given-map}, prefix: GIVEN_}]
    imagePullPolicy: Never
    lifecycle: {postStart: {exec: {command: [given-hook]}}}
    livenessProbe: {httpGet: {path: /given-live, port: 7007}, periodSeconds: 17}
    startupProbe: {tcpSocket: {port: 7017}, failureThreshold: 27}
    ports: [{name: given-port, containerPort: 7027}]
    resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
    securityContext: {runAsUser: 1007, readOnlyRootFilesystem: true, capabilities: {drop: [NET_RAW]}}
    stdin: true
    stdinOnce: true
    tty: true
    terminationMessagePath: /given-message
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts: [{name: given-volume, mountPath: /given-mount}]
    volumeDevices: [{name: given-claim, devicePath: /given-device}]
  sidecar: &sidecar
    name: given-sidecar
    image: localhost:5000/given-image
    readinessProbe: {exec: {command: [given-ready]}}
    resources: {limits: {cpu: 37m}}
  pod: &pod
    <<: *idle
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 7, preference: {matchExpressions: [{key: given-affinity, operator: Exists}]}}]
    dnsConfig: {searches: [given-search]}
    dnsPolicy: Default
    enableServiceLinks: false
    hostAliases: [{ip: 203.0.113.7, hostnames: [given-alias]}]
    hostname: given-hostname
    imagePullSecrets: [{name: given-pull}]
    initContainers:
      - {name: given-init, image: "${runtime-image}"}
      - {name: given-helper, image: "${runtime-image}", restartPolicy: Always}
    nodeSelector: {smoke-node: given-node}
    os: {name: linux}
    preemptionPolicy: Never
    priority: 77
    priorityClassName: given-priority
    readinessGates: [{conditionType: given-gate}]
    restartPolicy: Always
    runtimeClassName: given-runtime
    schedulingGates: [{name: given-wait}]
    securityContext: {runAsGroup: 2007, fsGroup: 3007}
    setHostnameAsFQDN: true
    shareProcessNamespace: true
    subdomain: given-subdomain
    terminationGracePeriodSeconds: 7
    tolerations: [{key: given-toleration, operator: Exists}]
    topologySpreadConstraints: [{maxSkew: 7, topologyKey: given-zone, whenUnsatisfiable: ScheduleAnyway}]
    volumes: [{name: given-volume, emptyDir: {}}, {name: given-claim, persistentVolumeClaim: {claimName: given-disk}}]
  deployed: &deployed
    package: {packageref: {name: none, namespace: "${namespace}"}}
    InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 1, MaxScale: 1}}
steps:
  - apply:
      <<: *environment
      metadata: {name: full, labels: {smoke-label: given-label}, annotations: {smoke-note: given-note}}
      spec:
        version: 3
        poolsize: 1
        imagepullsecret: given-login
        resources: *resources
        runtime:
          image: ${runtime-image}
          container: {<<: *container, name: ""}
          podspec: {<<: *pod, containers: [*sidecar, {name: fetcher, env: [{name: GIVEN_FETCHER, value: given-fetcher}]}]}
        builder:
          image: ${runtime-image}
          command: given-build
          container: {<<: *container, name: "", resources: *resources}
          podspec: {<<: *pod, containers: [*sidecar]}
  - apply:
      <<: *function
      metadata: {name: of-full, labels: {smoke-own: given-own}, annotations: {smoke-own: given-remark}}
      spec: {<<: *deployed, environment: {name: "${full}", namespace: "${namespace}"}, resources: {limits: {cpu: 317m}}}
  - apply:
      <<: *function
      metadata: {name: own-pod}
      spec:
        <<: *deployed
        environment: {name: "${full}", namespace: "${namespace}"}
        podspec: {<<: *idle, tolerations: [{key: given-by-function, operator: Exists}]}
  - apply:
      <<: *function
      metadata: {name: image, labels: {smoke-own: given-own}, annotations: {smoke-own: given-remark}}
      spec:
        environment: {name: "", namespace: ""}
        package: {}
        resources: *resources
        InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: container, MinScale: 1, MaxScale: 1}}
        podspec: {<<: *pod, containers: [{<<: *container, name: "${image}", image: "${runtime-image}"}]}
  # The container's name and the pod's list of containers bear on each other.
  - apply:
      <<: *environment
      metadata: {name: named}
      spec:
        version: 3
        poolsize: 1
        runtime:
          image: ${runtime-image}
          container: {name: given-main}
          podspec: {<<: *idle, containers: [{name: given-main, env: [{name: GIVEN_NAMED, value: given-named}]}]}
  - apply:
      <<: *function
      metadata: {name: of-named}
      spec: {<<: *deployed, environment: {name: "${named}", namespace: "${namespace}"}}
  - apply:
      <<: *environment
      metadata: {name: first-version}
      spec: {version: 1, runtime: {image: "${runtime-image}", podspec: *idle}}
  - apply:
      <<: *environment
      metadata: {name: second-version}
      spec:
        version: 2
        poolsize: 1
        terminationGracePeriod: 17
        allowAccessToExternalNetwork: true
        allowedFunctionsPerContainer: infinite
        runtime: {image: "${runtime-image}", podspec: {schedulerName: given-scheduler, containers: []}}
  # Fission cuts long names short.
  - apply:
      <<: *environment
      metadata: {name: with-a-very-long-name}
      spec:
        version: 3
        poolsize: 1
        runtime: {image: "${runtime-image}", podspec: *idle}
        builder: {image: "${runtime-image}", podspec: *idle}
  - apply:
      <<: *function
      metadata: {name: of-a-very-long-name}
      spec: {<<: *deployed, environment: {name: "${with-a-very-long-name}", namespace: "${namespace}"}}
  - input: odd
    apply:
      <<: *environment
      metadata: {name: clashing}
      spec:
        version: 3
        poolsize: 1
        runtime: {image: "${runtime-image}", podspec: {<<: *idle, volumes: [{name: userfunc, emptyDir: {}}]}}
  # A Fission may well refuse these, or leave them out, for the cluster's safety.
  - input: odd
    apply:
      <<: *environment
      metadata: {name: host}
      spec:
        version: 3
        poolsize: 1
        runtime:
          image: ${runtime-image}
          podspec: {<<: *idle, nodeName: given-node, hostIPC: true, hostNetwork: true, hostPID: true, hostUsers: true}
  - input: odd
    apply:
      <<: *environment
      metadata: {name: account}
      spec:
        version: 3
        poolsize: 1
        runtime:
          image: ${runtime-image}
          podspec: {<<: *idle, serviceAccountName: given-account, serviceAccount: given-account, automountServiceAccountToken: false}
  - input: odd
    apply:
      <<: *environment
      metadata: {name: recent}
      spec:
        version: 3
        poolsize: 1
        runtime:
          image: ${runtime-image}
          container: {name: "", restartPolicyRules: [{action: Restart}]}
          podspec:
            <<: *idle
            ephemeralContainers: [{name: given-debugger}]
            hostnameOverride: given-override
            overhead: {cpu: 7m}
            resourceClaims: [{name: given-device, resourceClaimName: given-device}]
            resources: {limits: {cpu: "7"}}
  - {title: as first made, look: {}}
  - title: editing an Environment
    patch:
      kind: Environment
      name: named
      merge: {metadata: {annotations: {smoke-note: given-later}}, spec: {poolsize: 2, resources: {limits: {memory: 87Mi}}}}
  - {title: editing a builder, patch: {kind: Environment, name: with-a-very-long-name, merge: {spec: {builder: {command: given-later}}}}}
  - {title: taking the builder away, patch: {kind: Environment, name: full, merge: {spec: {builder: null}}}}
  - {title: emptying a pool, patch: {kind: Environment, name: second-version, merge: {spec: {version: 3, poolsize: 0, allowedFunctionsPerContainer: single}}}}
  - {title: deleting an Environment, delete: {kind: Environment, name: first-version}}
  - {title: after edits, look: {leftovers: true}}
