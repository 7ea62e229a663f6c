apiVersion: v1
kind: Service
metadata:
  name: agent-pods
spec:
  # The name resolves to every pod, so that `--agent` asks each of them.
  clusterIP: None
  # A 0.3 pod that is not ready can still write.
  publishNotReadyAddresses: true
  selector: {app: agent}
  ports:
    - {name: http, port: 8000}
