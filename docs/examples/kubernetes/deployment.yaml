apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      initContainers:
        - name: wait-for-schema
          image: registry.example.com/a2a-db:0.2.1
          command: [a2a-db, current, --check, --wait, "300"]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: agent-database, key: url}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: registry.example.com/agent:2
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: agent-database, key: url}
            - name: A2A_DB_ENCRYPTION_KEY
              valueFrom:
                secretKeyRef: {name: agent-database, key: encryption-key, optional: true}
            - {name: AGENT_URL, value: "https://agent.example.com/"}
          readinessProbe:
            httpGet: {path: /.well-known/agent-card.json, port: http}
          lifecycle:
            # Lets the load balancer drop the pod before the agent stops listening.
            preStop:
              sleep: {seconds: 10}
