repository: ""
image: fission-sample/fission-bundle
imageTag: dev
pullPolicy: IfNotPresent
fetcher:
  image: fission-sample/fetcher
  imageTag: dev

defaultNamespace: default
additionalFissionNamespaces: []
debugEnv: false

routerServiceType: ClusterIP
router:
  replicas: 1
  deployAsDaemonSet: false
