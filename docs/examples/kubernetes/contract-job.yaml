apiVersion: batch/v1
kind: Job
metadata:
  name: a2a-db-contract
spec:
  # With no `completions`, the Job is complete when one pod has exited 0 and the others have ended.
  parallelism: 4
  backoffLimit: 8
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
          command: [a2a-db, contract, --yes, --workers, "1", --agent, "http://agent-pods:8000"]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: agent-database, key: url}
            - name: A2A_DB_ENCRYPTION_KEY
              valueFrom:
                secretKeyRef: {name: agent-database, key: encryption-key, optional: true}
          resources:
            requests: {cpu: "1", memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
