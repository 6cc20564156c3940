apiVersion: v1
kind: ConfigMap
metadata: {name: pos}
data:
  shop: ${cluster.name}
  tills: ${cluster.values.tills}
  loyaltyCard: "off"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pos}
spec:
  selector: {matchLabels: {app: pos}}
  template:
    metadata: {labels: {app: pos}}
    spec:
      containers:
        - name: pos
          image: registry.example.com/pos:4.1.0
          envFrom: [{configMapRef: {name: pos}}]
