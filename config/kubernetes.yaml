# Two replicas in Socket Mode, on a PostgreSQL of your own. Edit the settings and the image, then:
#   kubectl create secret generic rerun-bot --from-env-file=FILE
#   kubectl apply -f config/kubernetes.yaml
# FILE sets SLACK_BOT_TOKEN, SLACK_APP_TOKEN, AIRFLOW_PASSWORD and PGPASSWORD.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rerun-bot
data:
  rerun-bot.yaml: |
    database: postgresql://rerun_bot@postgres.example.com/rerun_bot
    listen: 0.0.0.0:3000
    airflow:
      prod:
        url: https://airflow.example.com
        auth: {type: password, username: rerun-bot, password_env: AIRFLOW_PASSWORD}
    rules:
      - dags: "*"
        requesters: [members]
        approvers: [members]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rerun-bot
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: rerun-bot}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rerun-bot}
    spec:
      terminationGracePeriodSeconds: 120  # time to finish the write in flight
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rerun-bot}
      containers:
        - name: rerun-bot
          image: example.com/rerun-bot:0.1.0  # built from the Dockerfile
          envFrom:
            - secretRef: {name: rerun-bot}
          ports:
            - {name: http, containerPort: 3000}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, since /healthz also fails while Slack or the database is down, which no restart mends.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 10
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/rerun-bot, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: rerun-bot}
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rerun-bot
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rerun-bot}
