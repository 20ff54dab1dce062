{{/* Takes a list of repository, image and tag. The repository and the tag may be empty. */}}
{{- define "sample.image" -}}
{{ with index . 0 }}{{ . }}/{{ end }}{{ index . 1 }}{{ with index . 2 }}:{{ . }}{{ end }}
{{- end }}

{{/* The old pod stops while the new one starts, which saves a second on each roll. */}}
{{- define "sample.strategy" -}}
strategy:
  type: RollingUpdate
  rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
{{- end }}

{{/* What the two containers share. It ends inside env, so that each can add its own. */}}
{{- define "sample.container" -}}
image: {{ include "sample.image" (list .Values.repository .Values.image .Values.imageTag) | quote }}
imagePullPolicy: {{ .Values.pullPolicy }}
command: [/fission-bundle]
securityContext: {runAsNonRoot: true, runAsUser: 10001}
ports:
  - {name: http, containerPort: 8888}
  - {name: metrics, containerPort: 8080}
env:
  - name: DEBUG_ENV
    value: {{ .Values.debugEnv | quote }}
  - name: FISSION_DEFAULT_NAMESPACE
    value: {{ .Values.defaultNamespace | quote }}
  - name: FISSION_RESOURCE_NAMESPACES
    value: {{ prepend .Values.additionalFissionNamespaces .Values.defaultNamespace | join "," | quote }}
{{- end }}
