{{- range $name, $hook := dict "backup" (list "pre-upgrade" -1) "migrate" (list "pre-install,pre-upgrade" 0) "seed" (list "post-install" 0) "export" (list "pre-delete" 0) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  annotations: {helm.sh/hook: {{ first $hook | quote }}, helm.sh/hook-weight: {{ last $hook | quote }}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: run, image: "{{ $name }}:{{ get $.Values $name | default $.Values.tag }}"}]
{{- end }}
