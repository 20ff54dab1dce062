# Chart values for a small Fission that needs no image but the bundle and the fetcher.
# Analytics are switched off on Helm's command line, where no values file can switch them back on.
routerServiceType: ClusterIP
router:
  replicas: 1
  preStopSleep: 0 # every roll waits for the old pod to go
executor:
  adoptExistingResources: false # or one side's calls could be served by pods that the other side made
webhook:
  replicas: 1
persistence:
  enabled: false
mqt_keda:
  enabled: false
preUpgradeChecks:
  enabled: false
crds:
  mode: none # created before the chart is installed
