# Your API with Semel's proxy beside it in each pod. It uses the secrets of ../kubernetes, whose
# CronJob also sweeps the proxy's entries.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  # Longer than the startup probe allows.
  progressDeadlineSeconds: 22200
  selector:
    matchLabels:
      app.kubernetes.io/name: api
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      # A migration shuts the old pods out, so all the new ones start at once.
      maxSurge: 100%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: api
    spec:
      # Otherwise a Service named semel would put SEMEL_* variables into the pod.
      enableServiceLinks: false
      # Longer than Semel's preStop, drain and SEMEL_PROXY_TIMEOUT_MS together: a keyed call that is
      # killed has an unknown outcome.
      terminationGracePeriodSeconds: 90
      securityContext:
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: api
          image: your-api
          readinessProbe:
            tcpSocket:
              port: 3000
          lifecycle:
            # Keeps listening for as long as Semel takes requests. After that, the API must finish
            # the ones it has.
            preStop:
              exec:
                command: [sleep, "20"]
        - name: semel
          image: semel
          ports:
            - name: proxy
              containerPort: 8788
            - name: semel
              containerPort: 8787
          env:
            - name: SEMEL_PROXY_UPSTREAM
              value: http://127.0.0.1:3000
            - name: SEMEL_PROXY_LISTEN
              value: 0.0.0.0:8788
            - name: SEMEL_KEYRING
              value: /etc/semel/keyring
            - name: SEMEL_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: semel
                  key: database-url
          # The probes use Semel's own port: on the proxy's, /healthz would be the API's.
          # A pod listens once it has migrated, which may mean building an index: allow six hours.
          startupProbe:
            httpGet:
              path: /healthz
              port: semel
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 10800
          livenessProbe:
            httpGet:
              path: /healthz
              port: semel
            timeoutSeconds: 5
          # Not /readyz: requests without a key pass while the database is down.
          readinessProbe:
            httpGet:
              path: /healthz
              port: semel
            timeoutSeconds: 5
          lifecycle:
            # Keeps listening until the pod has left the Service's endpoints.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
            limits:
              memory: 1Gi
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: keyring
              mountPath: /etc/semel
              readOnly: true
            - name: spool
              mountPath: /tmp
      volumes:
        - name: keyring
          secret:
            secretName: semel-keyring
            defaultMode: 288 # 0440
        - name: spool
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector:
    app.kubernetes.io/name: api
  ports:
    - name: http
      port: 80
      targetPort: proxy
