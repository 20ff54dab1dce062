# Chart values for an upgrade, in place of ../values.yaml. All that bears on downtime stays at the chart's default.
routerServiceType: ClusterIP
mqt_keda:
  enabled: false
crds:
  mode: none # replaced before the chart is upgraded
