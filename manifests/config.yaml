apiVersion: v1
kind: Namespace
metadata:
  name: tender-system
---
apiVersion: v1
data:
  config.yaml: |
    apiVersion: config.tenderfleet.io/v1beta1
    kind: ControllerManagerConfiguration
kind: ConfigMap
metadata:
  name: tender-config
  namespace: tender-system
