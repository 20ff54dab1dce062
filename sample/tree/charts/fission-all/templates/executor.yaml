apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
  labels: {svc: executor, chart: "{{ .Chart.Name }}-{{ .Chart.Version }}"}
spec:
  replicas: 1
  {{- include "sample.strategy" . | nindent 2 }}
  selector:
    matchLabels: {svc: executor}
  template:
    metadata:
      labels: {svc: executor}
    spec:
      serviceAccountName: fission-executor
      containers:
        - name: executor
          args: [--executorPort, "8888"]
          readinessProbe:
            httpGet: {path: /healthz, port: 8888}
            periodSeconds: 1
            failureThreshold: 30
          {{- include "sample.container" . | nindent 10 }}
            - name: FETCHER_IMAGE
              value: {{ include "sample.image" (list .Values.repository .Values.fetcher.image .Values.fetcher.imageTag) | quote }}
            - name: FETCHER_IMAGE_PULL_POLICY
              value: {{ .Values.pullPolicy }}
            # Fixed in the code, and stated here for tools that read it from Fission's executor.
            - name: OBJECT_REAPER_INTERVAL
              value: "1"
            - name: RUNTIME_IMAGE_PULL_POLICY
              value: {{ .Values.pullPolicy }}
---
apiVersion: v1
kind: Service
metadata:
  name: executor
  labels: {svc: executor}
spec:
  selector: {svc: executor}
  ports:
    - {port: 80, targetPort: 8888}
