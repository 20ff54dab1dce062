# The errors that `diagnose` has advice for. The first row that fits a line is its row, and an earlier row is
# shown before a later one, so causes stand above their symptoms. Rows of the kind `minor` are shown last.
#
#   any        The message, its error or its body holds one of these. They are in lower case.
#   also       And one of these.
#   any_level  Fission logs this below the level of an error. `any` must then be in the case of the log.
#   subject    A pattern whose group stands for {subject}, or `field`, the field of the line that does.

# A build's output may hold any words, so it is claimed first.
- kind: build
  any: [error starting cmd]
  says: A package's build command could not be started.
  step: Check that the command is in the source archive or the builder image, is executable, and has a `#!` line with Unix line ends.
- kind: build
  any: [error waiting for cmd, error building source package]
  says: A package's build command failed.
  step: >-
    The end of the build's log, which is quoted, says why. Mend the source, its dependencies or the build command, and run
    `fission package rebuild`. `fission package info` prints the whole log.

# What Kubernetes refused.
- kind: quota
  any: [exceeded quota, failed quota]
  says: A resource quota refused a request.
  step: Delete the pods that have leaked, raise the quota, or set the requests and limits that it asks for.
  command: kubectl describe resourcequota --all-namespaces
- kind: forbidden
  any: [in api group]
  says: "Kubernetes refused a request:{subject}."
  step: The chart makes its roles only in defaultNamespace and additionalFissionNamespaces, so check those values too.
- kind: forbidden
  any: [attempting to grant rbac permissions, attempt to grant extra privileges]
  says: Kubernetes refused to let an account grant rights that it does not hold itself.
  step: Give that account the rights that the quote lists, or create the Role and its binding yourself.
- kind: forbidden
  any: [cannot set blockownerdeletion]
  says: Kubernetes refused an owner reference, as the account may not update the owner's finalizers.
  step: Grant update on the owner's finalizers subresource, or set the chart's disableOwnerReference.
- kind: forbidden
  any: [violates podsecurity, security context constraint, pod security policy, podsecuritypolicy]
  says: The cluster's security policy refused a pod.
  step: >-
    Set the securityContext that the quote asks for, in the Environment's podspec or in the chart's runtimePodSpec and
    builderPodSpec, or relax the policy of that namespace.
- kind: missing-object
  any: [because it is being terminated]
  says: The namespace is being deleted, so nothing can be created in it.
  step: Wait until the namespace is gone, create it again, and upgrade the chart to bring back Fission's roles there.
- kind: missing-object
  any: [error looking up service account, serviceaccount "fission-]
  says: A service account that Fission's pods run under is missing.
  step: >-
    List the namespace in the chart's additionalFissionNamespaces and upgrade, so that fission-fetcher and fission-builder
    are made there.
- kind: forbidden
  any: ["is forbidden:"]
  says: Kubernetes refused a request.
  step: Grant the right, or satisfy the policy, that the quote names after `is forbidden`.
- kind: webhook
  any: [failed calling webhook]
  says: The API server could not call an admission webhook.
  step: >-
    Check that the pod behind the webhook in the quote is Ready, and that the API server can reach its port. For an x509
    error, the caBundle no longer fits the certificate: upgrade the chart and restart the webhook.
- kind: invalid-object
  any: [field is immutable]
  says: The API server refused to change a field that cannot be changed.
  step: Delete the object that the quote names, so that it is created anew.
- kind: invalid-object
  any: [" is invalid: "]
  also: [spec.template.spec, spec.containers, spec.volumes]
  says: The API server refused the pod spec that Fission made, so no pod was started.
  step: >-
    Correct the field that the quote names, in the podspec of the Environment or the Function, or in the chart's
    runtimePodSpec or builderPodSpec. Containers are merged by name, so one with another name is added and needs an image.
- kind: invalid-object
  any: [" is invalid: "]
  also: [metadata.name, metadata.labels]
  says: The API server refused a name or a label.
  step: >-
    Fission builds names and labels from those of your objects and their namespaces. Shorten or rename the one in the
    quote, so that it meets the rule given there.
- kind: invalid-object
  any: ['" is invalid: ', "unknown field"]
  says: An object was refused as invalid.
  step: >-
    Correct the field that the quote names, in the Fission object that it comes from. If the field is sound, apply the CRDs
    of the Fission version that runs.
- kind: invalid-object
  any: [not found in pod spec, could not find main container, "duplicate name in", failed to merge the specs, podspec is not set,
        podspec is empty, should have exactly one]
  says: Fission cannot use a podspec.
  step: >-
    Correct the podspec as the quote says. The runtime's container has the Environment's name, names may not repeat, and a
    container function has one container with one port.
- kind: invalid-object
  any: [must be in same namespace, of different namespace, cross-namespace, cannot reference a]
  says: An object refers to one in another namespace, which Fission does not allow.
  step: Create the Secret, ConfigMap, Package or Environment in the namespace of the object that uses it.
- kind: invalid-object
  any: [request entity too large, request is too large, larger than max]
  says: A request was too large for the server that got it.
  step: Make the object or archive smaller, give the package by URL, or raise the body limit of a proxy on the way.

# What the cluster lacks.
- kind: missing-api
  any: [unable to retrieve the complete list of server apis]
  says: An API group that a client asked for is not served, or its server is down.
  step: >-
    The quote names the group. If it is one of Kubernetes' own, use a release of that client which supports this cluster's
    version. Otherwise repair or delete its APIService.
  command: kubectl get apiservices
- kind: missing-api
  any: [scaledobject, authentication trigger, triggerauthentication, keda.sh, keda.k8s.io]
  also: [could not find the requested resource, no matches for kind]
  says: The cluster does not serve KEDA's resources, which a message queue trigger of the kind keda needs.
  step: Install KEDA with its CRDs, in a version that this Fission supports, and then create the trigger again.
  command: kubectl get crd scaledobjects.keda.sh triggerauthentications.keda.sh
- kind: minor
  any: [failed to fetch pod metrics, metrics.k8s.io]
  says: Pod metrics could not be read, so the CPU use of pods is unknown.
  step: Install or repair metrics-server if you need that. Functions run without it.
- kind: missing-api
  any: [waiting for function crd access, waiting for crds]
  says: It could not list Functions while it started.
  step: >-
    Check that Fission's CRDs are installed, since the chart does not install them. If they are, check that this
    component's service account may list functions in the chart's defaultNamespace, and that it can reach the API server.
  command: kubectl get crd functions.fission.io
- kind: missing-api
  any: [crds are not applied, in function crd, in mqt crd, could not get the function crd, could not find mqt crd]
  says: Fission's CRDs are missing, or older than this version needs.
  step: Apply crds/v1 of the release that you are installing, and then run Helm again.
- kind: missing-api
  any: [could not find the requested resource, no matches for kind]
  also: [fission.io, "*v1.function", "*v1.environment", "*v1.package", "trigger: ", "*v1.canaryconfig"]
  says: The cluster does not serve one of Fission's own resources.
  step: Apply crds/v1 of the Fission release that runs, since the chart does not install the CRDs.
  command: kubectl api-resources --api-group=fission.io
- kind: missing-api
  any: [could not find the requested resource, no matches for kind]
  says: The API server does not know a resource, as Fission asked for it.
  step: >-
    See whether the cluster serves the resource in the quote. If it does not, install its CRD, or use a Fission release that
    supports this Kubernetes. If it does, Fission asks for it by a wrong or old path, so try a later release.
  command: kubectl api-resources
- kind: missing-object
  any: ['namespaces "', 'namespaces \"']
  also: [not found]
  says: A namespace that Fission needs does not exist.
  step: Create the namespace in the quote, or correct the chart's functionNamespace, builderNamespace or defaultNamespace.
- kind: unwatched-namespace
  any: [lister found for namespace, informer for namespace, unknown namespace for the cache]
  says: An object is in a namespace that Fission does not watch.
  step: Add that namespace to the chart's additionalFissionNamespaces and upgrade, or move the object to one that is listed.
- kind: image
  any: [errimagepull, imagepullbackoff, failed to pull image, pulling image ", invalid image reference]
  says: An image could not be pulled.
  step: Check the image's name and tag, that the registry can be reached, and the imagePullSecret of a private one.

# Servers that cannot be reached, whatever was being done.
- kind: message-queue
  any: [failed to connect to remote message queue, run out of available brokers, failed to subscribe to message queue, consumer error,
        mq url is empty, no supported message queue, no secrets were loaded]
  says: The message queue could not be used.
  step: Check the brokers' address, version and credentials in the chart's values, that they can be reached, and that the topic exists.
- kind: canary
  any: [prometheus service url, error querying prometheus, error executing query, prometheus api client]
  says: Prometheus could not be asked, so no canary can advance.
  step: Set the chart's prometheus.serviceEndpoint to a Prometheus that can be reached and that scrapes the router.
- kind: network
  any: ["x509: "]
  says: A TLS certificate was not accepted.
  step: Give the client the CA of the server in the quote, or give that server a certificate that is valid for its name today.
- kind: network
  any: [no such host, server misbehaving, "dial tcp: lookup", ":53: "]
  subject: "lookup ([\\w.-]+)"
  says: The host name{subject} could not be resolved.
  step: Check that the name is right, with the namespace of its Service, and that the cluster's DNS answers from that pod.
- kind: network
  any: [":443/api", ":6443/api", ":443/version"]
  also: [dial tcp, timeout, ": eof", unexpected eof, connection lost]
  says: The Kubernetes API server could not be reached.
  step: Check that the API server was up at that time, and that the pod network, a NetworkPolicy or a mesh's sidecar lets this pod reach it.
- kind: overload
  any: ["etcdserver: ", the server is currently unable to handle, the server has received too many requests]
  says: The Kubernetes API server, or a service behind it, could not handle a request.
  step: Check the health of the control plane at that time, and that every APIService is available.
  command: kubectl get apiservices

# Packages and their storage.
- kind: builder
  any: [environment builder not ready]
  field: environment
  says: The builder of the Environment{subject} never became ready, so a package was not built.
  step: >-
    Check that the Environment names a builder image in spec.builder.image, and that the image can be pulled and starts.
    The builder pod's events say which. Then run `fission package rebuild`.
  command: kubectl describe pods --all-namespaces -l owner=buildermgr
- kind: package
  any: [package build status was not]
  says: A function was started while its package had not been built.
  step: >-
    `fission package info` shows the build's status and log. Wait for a build that is running, and mend one that failed.
    One that stays pending needs a builder image in its Environment.
- kind: package
  any: [checksum validation failed, failed to verify checksum, checksum verification failed]
  says: An archive does not have the checksum that its Package records.
  step: The file at the archive's URL has changed, or is an error page. Update the Package, so that the checksum is taken again.
- kind: package
  any: [not a valid zip, error unarchive, failed to unzip]
  says: A package's archive could not be unpacked.
  step: Check that the archive is a whole zip file with relative paths and no links, and update the Package with it.
- kind: storage
  any: [no space left on device]
  says: A volume is full.
  step: Free or enlarge the volume that holds the path in the quote. The storage service's is the chart's persistence.size.
- kind: storage
  any: [permission denied, read-only file system]
  also: [mkdir /, open /, rename /, symlink /, chmod /]
  says: A process may not use a path in its container.
  step: Make the volume at that path writable for the pod's user, with fsGroup or runAsUser in its securityContext.
- kind: storage
  any: [nosuchbucket, invalidaccesskeyid, signaturedoesnotmatch, accessdenied, nocredentialproviders, missingregion, bucketalready,
        error creating stowclient, error creating storageclient]
  says: The storage for archives could not be used.
  step: Check the chart's persistence values. For S3 they are the bucket, region, endpoint and keys, and the keys' rights.
- kind: storage
  any: [failed to download url, error getting file from storage, unable to retrieve item]
  says: A package's archive could not be downloaded.
  step: >-
    Check that the Package's URL can be reached from the function's namespace, and that the storage service is Ready. If
    that service restarted without a persistent volume, its archives are gone, so update the Package.
- kind: storage
  any: [error uploading zip file, error uploading deployment package, error saving uploaded file, error writing file on storage,
        upload error]
  says: An archive could not be stored.
  step: Check that the storage service is Ready and its volume is bound, and read its log for the same time.
- kind: missing-object
  any: [secret was not found, configmap was not found]
  says: A Secret or ConfigMap that a function names does not exist.
  step: Create it in the function's namespace, or take it out of the Function.
- kind: missing-object
  any: [packages.fission.io]
  also: [not found]
  says: A Package that is referred to does not exist.
  step: Create the Package in the function's namespace, or point the Function at one that exists.
- kind: missing-object
  any: [environments.fission.io, environment does not exist]
  also: [not found, does not exist]
  says: An Environment that is referred to does not exist.
  step: Create the Environment in the namespace that the Function or Package names, or correct the name.

# Starting a function.
- kind: concurrency-limit
  any: ["' limit reached"]
  subject: "concurrency '(\\d+)'"
  says: A request for another pod was refused at the concurrency limit of{subject}.
  step: >-
    If the calls overlap, raise the Function's spec.concurrency or spec.requestsPerPod. If they do not, its pods are never
    marked idle, so diagnose the function on the cluster.
- kind: specialization
  any: ["127.0.0.1:8888", "localhost:8888", error connecting to function environment pod]
  says: The fetcher got no answer from the runtime in the function's pod.
  step: >-
    Read the log and the last state of the Environment's container in that pod. It may still have been starting, or it
    crashed, ran out of memory, or does not listen on port 8888.
- kind: specialization
  any: ["error specializing function pod: resource not found", "error specializing function pod: not implemented"]
  says: The runtime answered that it has no such path or file, when it was asked to load the function.
  step: Check that the Environment's spec.version is one that its image supports, and then the Function's entry point.
- kind: specialization
  any: ["plugin was built with a different version", "plugin.open"]
  says: The Go runtime could not load the function's plugin.
  step: >-
    Give Go code as a source package, so that it is built. Use the builder and runtime images of one release, and the
    runtime's versions of shared modules.
- kind: specialization
  any: ["error specializing function pod: ", no module named, cannot find module, entry point not found]
  says: The runtime could not load the function.
  step: >-
    Check the Function's entry point, and that its package holds that file and its dependencies. The log of the
    Environment's container in the function's pod has the runtime's own error.
- kind: specialization
  any: [specialization timeout, ":8000/specialize"]
  also: [specialization timeout, deadline exceeded]
  says: Loading a function into its pod took too long.
  step: >-
    Read the logs of the fetcher and the runtime in that pod, to see which hangs. If the package is only large or slow to
    load, raise the Function's specializationTimeout.
- kind: network
  any: [":8000/specialize", ":8000/fetch", ":8000/upload", ":8001"]
  also: [dial tcp, ": eof", unexpected eof, connection reset]
  says: The fetcher or builder in an Environment's pod could not be reached.
  step: >-
    Check that the pod's containers are running and were not killed for memory, and that no NetworkPolicy, service mesh or
    DNS fault keeps Fission from its ports 8000 and 8001.
- kind: no-ready-pod
  any: [waited too long to get a ready pod, waiting for pod, waiting for ready pod for deployment, waited too long for pod]
  says: No warm pod became ready in time.
  step: >-
    Read the events of the Environment's pool: a quota, an image that cannot be pulled or a full node keeps its pods from
    becoming Ready. If they are Ready, calls empty the pool faster than it fills, so raise the Environment's poolsize.
  command: kubectl describe pods --all-namespaces -l executorType=poolmgr,managed=true
- kind: no-ready-pod
  any: [within the timeout window, deployment provision failed]
  says: A function's Deployment had no ready pod in time.
  step: >-
    Read the events of its pods, and the log of their fetcher: they may be unscheduled, lack their image or fail to load
    the function. If they are only slow, raise the Function's specializationTimeout.
  command: kubectl describe pods --all-namespaces -l 'executorType in (newdeploy,container)'

# Triggers.
- kind: message-queue
  any: [failed to publish, no error topic was set]
  says: A function's answer or error could not be published.
  step: Check that the trigger names its response and error topics, that they exist, and that Fission may write to them.
- kind: canary
  any: [failure percent crossed the threshold]
  says: A canary's new function failed too often, so it was rolled back.
  step: Read the new function's log, mend it, and create the CanaryConfig again.
- kind: missing-object
  any: [http trigger object for canary config missing, http trigger for canary config not found]
  says: The HTTPTrigger that a CanaryConfig names does not exist.
  step: Create the trigger in the CanaryConfig's namespace, with a weight for each of the two functions.
- kind: trigger
  any: [failed to restart watch, unknown obj type]
  says: A watch trigger cannot watch its objects.
  step: Check the trigger's type, which is pod, service, replicationcontroller or job, and the kubewatcher's right to watch it.
- kind: trigger
  any: [request returned bad request status code]
  any_level: true
  says: A trigger's call got a 4xx answer.
  step: >-
    For 404, check that the trigger's function exists in a namespace that the router watches. For 401, the router's
    authentication refused the call. Any other status is most likely the function's own.
- kind: trigger
  any: [request returned failure]
  says: A trigger called its function through the router, and the answer was an error.
  step: The quote ends with that answer. Read the router's log for the same time, and then the function's.
- kind: trigger
  any: ["final retry failed, giving up", making http, sending function invocation request failed]
  says: A trigger could not deliver its call to the router.
  step: Check that the router is Ready, and that this component's --routerUrl names the router's Service and namespace.
- kind: missing-object
  any: [function does not exist, functions.fission.io, "error resolving function", cannot resolve the trigger's function]
  also: [not found, does not exist, cannot resolve]
  says: A Function that is referred to does not exist.
  step: Create the Function in its trigger's namespace, or correct or delete the trigger.
- kind: configuration
  any: [not configured or invalid, "not configured  or invalid"]
  says: The router's authentication is on, and lacks its user name, password or signing key.
  step: Check the chart's authentication values and the Secret named router, and restart the router.
- kind: configuration
  any: ["unauthorized: "]
  also: [token, username]
  says: The router refused a call's credentials.
  step: Get a new token with `fission token create`, and send it as a bearer token before it expires.

# The way from the router to a function.
- kind: router-timeout
  any: [posting to getting service for function, /v2/getserviceforfunction, error from getserviceforfunction]
  also: [deadline exceeded, timeout exceeded, "s exceeded", "failed: timeout"]
  says: The executor did not provide a pod in time.
  step: >-
    Read the executor's log for the same time. The router waits as long as the Function's spec.functionTimeout, which has
    to cover a cold start too.
- kind: network
  any: [/v2/getserviceforfunction, /v2/tapservice, /v2/untapservice]
  also: [dial tcp, ": eof", unexpected eof, connection reset]
  says: The executor could not be reached, or dropped the connection.
  step: >-
    Check that the executor is Ready, and read its log for a crash or a panic at that time. If it is sound, check its
    Service, the cluster's DNS and any NetworkPolicy.
- kind: router-timeout
  any: [no response from function before timeout, function not responses before the timeout]
  any_level: true
  says: A function did not answer in time.
  step: >-
    Read the function's log for the same time. If it is only slow, raise the Function's spec.functionTimeout, which has to
    cover a cold start too.
- kind: network
  any: [":8888", error getting response from function, encountered non-network dial error, error sending request to function]
  also: [dial tcp, ": eof", unexpected eof, connection reset, broken pipe]
  says: A function's pod could not be reached, or dropped the connection.
  step: >-
    See whether that pod crashed, ran out of memory or was deleted at that time, and read its log. If it is sound, check
    its port, and any NetworkPolicy or service mesh between the router and it.
- kind: minor
  any: [provider for otlp, otlp provider, traces export, register trace exporter, analytics reporting]
  says: Traces or usage statistics could not be sent.
  step: Correct or clear the chart's openTelemetry.otlpCollectorEndpoint, or turn its analytics off.

# Anything may meet these.
- kind: network
  any: [connection refused, no route to host, network is unreachable, i/o timeout]
  subject: "dial tcp ([\\w.:\\[\\]-]+\\d)"
  says: The address{subject} could not be reached.
  step: Find the pod or Service that has the address in the quote, and check that it is Ready and that no NetworkPolicy blocks it.
- kind: overload
  any: [client rate limiter, "rate: wait("]
  says: A request to Kubernetes ran out of time, or was cancelled, while it waited for Fission's own rate limit.
  step: If many functions start at once, raise the chart's kubernetesClientQPS and kubernetesClientBurst.
- kind: overload
  any: [too many open files, cannot assign requested address]
  says: A process ran out of files or ports.
  step: Raise the limit on its node or add replicas. If the number of its connections only ever grows, they leak.
- kind: configuration
  any: [failed to wait for caches to sync, lister synced, lister not synced]
  says: A first list of objects from Kubernetes never arrived.
  step: Check that the CRDs are installed, and that this component may list and watch in each namespace that the chart lists.
- kind: configuration
  any: [in-cluster configuration, no configuration has been provided, serviceaccount/token]
  says: A process has no credentials for Kubernetes.
  step: Check that its pod mounts a service account's token. Outside a cluster, set KUBECONFIG.
- kind: configuration
  any: [tls.crt, tls.key]
  says: A TLS certificate or its key could not be loaded.
  step: Check that the Secret which holds them exists and is mounted. With cert-manager, check that the Certificate is Ready.
- kind: configuration
  any: [address already in use]
  says: A port is already taken in the pod.
  step: Give another port to the sidecar or container that has taken the one in the quote.
- kind: minor
  any: [error reading data for pod spec patch]
  also: [no such file]
  says: The optional patch for pod specs is absent.
  step: This does no harm, unless you meant to enable the chart's runtimePodSpec or builderPodSpec.
- kind: minor
  any: [set to the default, "set to false", defaults to false, using the default, falling back to default]
  says: A setting could not be parsed, so its default is used.
  step: Correct the variable in the quote if you meant to set it. Otherwise this does no harm.
- kind: configuration
  any: ["') from '", error getting feature config, error making fetcher config]
  says: A setting could not be read.
  step: Correct the variable or file in the quote, in the chart's values. Check that the chart and the image are of one release.

# Symptoms, whose cause no row above knows.
- kind: router-timeout
  any: [error sending request to function, error getting response from function, encountered non-network dial error]
  also: [deadline exceeded, timeout]
  says: A call to a function timed out.
  step: Read the logs of the function and the executor for the same time. If it is only slow, raise its spec.functionTimeout.
- kind: invalid-object
  any: [denied the request]
  says: An admission webhook refused an object.
  step: The end of the quote is the webhook's reason. Remove that reason, and apply the object again.
- kind: network
  any: [unable to get service url for connection]
  says: Every try to reach a function's pod failed.
  step: Check that the function's pods are Ready, and read the executor's log for the same time.
- kind: specialization
  any: [error from getserviceforfunction, posting to getting service for function, error getting service url from executor,
        /v2/getserviceforfunction]
  says: The executor gave the router no pod for a function.
  step: Read the executor's log for the same time, which has the cause.
- kind: minor
  any: [the object has been modified]
  says: Two writers changed an object at once, and Kubernetes refused the later one.
  step: This is normal now and then. If the change was lost, make it again, and look for a second writer such as a GitOps tool.
- kind: specialization
  any: [error creating service for function, error getting service for function, error specializing, error eager creating function]
  says: A function could not be started.
  step: The end of the quote is the cause. Read the events of the function's pods too, and the logs of their containers.
- kind: overload
  any: [waiting for actionlock, waiting for throttler entry]
  says: A call gave up waiting for another call's cold start of the same function.
  step: Read the executor's log, to see why that cold start was slow. The router waits for its svcAddressUpdateTimeout.
- kind: build
  any: [error building package, error building deployment package, error fetching source package]
  says: A package could not be built.
  step: Read `fission package info`, and the logs of the fetcher and the builder in the Environment's builder pod.
- kind: trigger
  any: [failed to create ingress, failed to update ingress]
  says: An HTTP trigger's Ingress could not be written.
  step: Correct the trigger's ingress settings as the quote says, or delete an older Ingress of the same name.
- kind: environment-missing
  any: [function environment no longer exists]
  any_level: true
  field: environment
  says: The idle reaper cannot find the Environment{subject}.
  step: >-
    If that Environment exists, the reaper does not list its namespace, and so it uses the default idle timeout there. A
    fork must add each new namespace to those that the reaper lists.
- kind: minor
  any: [context canceled]
  says: A request was cancelled before it ended.
  step: Its caller gave up, or the component was stopping. If calls fail, compare the client's and proxy's timeouts with a cold start.
- kind: network
  any: [error sending request to function]
  any_level: true
  says: The router could not complete a call to a function.
  step: Read the router's lines before this one, and the logs of the executor and the function for the same time.
- kind: minor
  any: [builder pod is not ready, builder pod does not exist]
  any_level: true
  field: environment
  says: A build waited for the builder of the Environment{subject}.
  step: That is normal for a minute. If it lasts, check the Environment's builder image and the builder pod's events.
  command: kubectl describe pods --all-namespaces -l owner=buildermgr
- kind: minor
  any: [error tapping function service, error from untapservice]
  says: The executor was not told that a function's pod had been used.
  step: That is normal after a pod was removed or the executor restarted. If it lasts, read the executor's log.
- kind: minor
  any: [too old resource version, watch ended with, watch closed]
  says: A watch on Kubernetes ended, and is started again.
  step: This is normal now and then, and needs nothing.
- kind: minor
  any: [fsvc not found in cache]
  says: A function was updated or deleted while the executor had no record of its pods.
  step: If its Deployment and Service are out of date or left behind, delete them. The next call creates them anew.
- kind: minor
  any: [error creating symlink]
  also: [file exists]
  says: A function's log had been linked for the log collector already.
  step: This does no harm. If functions' logs are missing, read the log of the collector's fluentbit container.
- kind: minor
  any: [error shutting down]
  says: Something could not be tidied up while the process stopped.
  step: This does no harm. If it should not have stopped, the lines before this one say why it did.
