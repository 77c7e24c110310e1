# One daemon, on the image of the Containerfile. An edit of the ConfigMap is picked up without a
# restart, and the ledger's volume lets a new pod catch up on what fell due between pods.
#
# The tests run the daemon with the jobs and arguments below. No cluster has run this file.
apiVersion: v1
kind: ConfigMap
metadata:
  name: hbcron-jobs
data:
  jobs.ini: |
    [report]
    schedule  = 0 6 * * *
    timezone  = Europe/Berlin
    command   = echo "the report for $HBCRON_SCHEDULED_TIME"
    timeout   = 10m
    heartbeat = ${REPORT_HEARTBEAT}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hbcron
spec:
  serviceName: hbcron
  replicas: 1
  selector:
    matchLabels: { app: hbcron }
  template:
    metadata:
      labels: { app: hbcron }
    spec:
      # 30 by default. It must outlast --shutdown-timeout, five seconds for the last pings, and
      # kill_timeout once for jobs and once for their hooks.
      terminationGracePeriodSeconds: 85
      securityContext:
        runAsNonRoot: true
        runAsUser: 10000
        runAsGroup: 10000
        fsGroup: 10000
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: hbcron
          image: registry.example/hbcron
          args: ["daemon", "--jobs", "/jobs", "--state-dir", "/var/lib/hbcron/state",
                 "--shutdown-timeout", "55s", "--listen", "0.0.0.0:9180"]
          env:
            # kubectl create secret generic hbcron --from-literal=report-heartbeat=URL
            - name: REPORT_HEARTBEAT
              valueFrom:
                secretKeyRef: { name: hbcron, key: report-heartbeat }
          ports:
            - { name: metrics, containerPort: 9180 }
          # Not a liveness probe: /healthz also fails on a full disk, while jobs still run.
          readinessProbe:
            httpGet: { path: /healthz, port: metrics }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: jobs, mountPath: /jobs, readOnly: true }
            - { name: state, mountPath: /var/lib/hbcron }
      volumes:
        - name: jobs
          configMap: { name: hbcron-jobs }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
