apiVersion: batch/v1
kind: Job
metadata:
  name: a2a-db-expand
spec:
  backoffLimit: 4
  podFailurePolicy:
    rules:
      # An eviction does not count against backoffLimit.
      - action: Ignore
        onPodConditions:
          - {type: DisruptionTarget, status: "True"}
      # Wrong usage, a gate that refused, rows that need a decision: a retry would end the same way.
      - action: FailJob
        onExitCodes: {containerName: a2a-db, operator: In, values: [2, 3, 4]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: a2a-db
          image: registry.example.com/a2a-db:0.2.1
          command: [a2a-db]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: agent-database, key: url}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
