apiVersion: apps/v1
kind: {{ if .Values.router.deployAsDaemonSet }}DaemonSet{{ else }}Deployment{{ end }}
metadata:
  name: router
  labels: {svc: router, application: fission-router, chart: "{{ .Chart.Name }}-{{ .Chart.Version }}"}
spec:
  {{- if not .Values.router.deployAsDaemonSet }}
  replicas: {{ .Values.router.replicas }}
  {{- include "sample.strategy" . | nindent 2 }}
  {{- end }}
  selector:
    matchLabels: {svc: router, application: fission-router}
  template:
    metadata:
      labels: {svc: router, application: fission-router}
    spec:
      serviceAccountName: fission-router
      containers:
        - name: router
          args: [--routerPort, "8888", --executorUrl, "http://executor.{{ .Release.Namespace }}"]
          readinessProbe:
            httpGet: {path: /router-healthz, port: 8888}
            periodSeconds: 1
            failureThreshold: 30
          {{- include "sample.container" . | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata:
  name: router
  labels: {svc: router, application: fission-router}
spec:
  type: {{ .Values.routerServiceType }}
  selector: {svc: router}
  ports:
    - {port: 80, targetPort: 8888}
