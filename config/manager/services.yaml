# This Service has no type, so that an upgrade keeps the one that the user chose.
apiVersion: v1
kind: Service
metadata:
  name: tender-delivery
  namespace: tender-system
spec:
  selector:
    app.kubernetes.io/name: tender
    tenderfleet.io/leader: "true"
  ports:
    - {name: delivery, port: 443, targetPort: delivery, protocol: TCP}
---
apiVersion: v1
kind: Service
metadata:
  name: tender-metrics
  namespace: tender-system
spec:
  selector:
    app.kubernetes.io/name: tender
  ports:
    - {name: metrics, port: 8443, targetPort: metrics, protocol: TCP}
