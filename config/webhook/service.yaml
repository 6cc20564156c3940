apiVersion: v1
kind: Service
metadata:
  name: tender-webhook
  namespace: tender-system
spec:
  selector:
    app.kubernetes.io/name: tender
  ports:
    - {name: webhook, port: 443, targetPort: webhook, protocol: TCP}
