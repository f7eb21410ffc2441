apiVersion: apps/v1
kind: Deployment
metadata:
  name: semel
spec:
  replicas: 2
  # Longer than the startup probe allows.
  progressDeadlineSeconds: 22200
  selector:
    matchLabels:
      app.kubernetes.io/name: semel
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      # A migration shuts the old pods out, so all the new ones start at once.
      maxSurge: 100%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: semel
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service's name would put SEMEL_* variables into the pod.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: semel
      containers:
        - name: semel
          image: semel
          ports:
            - name: http
              containerPort: 8787
          env:
            - name: SEMEL_KEYRING
              value: /etc/semel/keyring
            - name: SEMEL_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: semel
                  key: database-url
          # A pod listens once it has migrated, which may mean building an index: allow six hours.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 10800
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          # Not /readyz: all pods share the database, so its outage would take them all out, and
          # clients would get refused connections in place of a 503 with Retry-After.
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          lifecycle:
            # Keeps listening until the pod has left the Service's endpoints.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests:
              cpu: 250m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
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
