apiVersion: apps/v1
kind: Deployment
metadata:
  name: semel
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: semel
  strategy:
    rollingUpdate:
      maxUnavailable: 0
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
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            timeoutSeconds: 8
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
