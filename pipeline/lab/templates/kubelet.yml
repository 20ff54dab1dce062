apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$state/containerd.sock
cgroupDriver: cgroupfs
cgroupRoot: /$cgroup
failSwapOn: false
oomScoreAdj: 0
# Makes a refused rlimit or sysctl a warning.
featureGates: {KubeletInUserNamespace: true}
volumePluginDir: $state/kubelet/volume-plugins

clusterDNS: [$node]
clusterDomain: cluster.local
resolvConf: ""

# Only the API server, in the same network namespace, can reach this address.
address: 127.0.0.1
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

# A leaking smoke starts ten pods in a few seconds.
serializeImagePulls: false
registryPullQPS: 0
kubeAPIQPS: 500
kubeAPIBurst: 1000
eventRecordQPS: 500
eventBurst: 1000

# The disk is the machine's: however full, it must not evict a pod in the middle of a trial.
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
# A rotated log can no longer be read through the API, and logs are a trial's evidence.
containerLogMaxSize: 100Mi
containerLogMaxFiles: 2
