apiVersion: apps/v1
kind: Deployment
metadata: {name: till}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec:
      containers:
        - name: till
          image: "registry.example.com/till:{{ .Values.tag }}"
          env:
            - {name: MODE, value: shop}
            {{- if .Values.debug }}
            - {name: DEBUG, value: "1"}
            {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: till}
data:
  greeting: {{ required "greeting is required" .Values.greeting | quote }}
  till.yaml: {{ toYaml .Values.config | quote }}
  {{- if not .Values.repeatable }}
  upgrade: {{ .Release.IsUpgrade | quote }}
  hasFlux: {{ .Capabilities.APIVersions.Has "source.toolkit.fluxcd.io/v1" | quote }}
  {{- end }}
---
apiVersion: v1
kind: Secret
metadata: {name: till}
data:
  database: {{ .Values.database.password | b64enc | quote }}
  {{- if not .Values.repeatable }}
  generated: {{ lookup "v1" "Secret" .Release.Namespace "till" | dig "data" "generated" (randAlphaNum 20 | b64enc) }}
  {{- end }}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
{{- end }}
