apiVersion: batch/v1
kind: CronJob
metadata:
  name: semel-gc
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 3600
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: gc
              image: semel
              command:
                - sh
                - -ec
                - |
                  while :; do
                    answer=`printf 'Authorization: Bearer %s' "$SEMEL_GC_TOKEN" |
                      curl -fsS --max-time 60 --retry 3 -X POST -H @- "$SEMEL_URL/gc"`
                    echo "$answer"
                    case $answer in *'"more":true'*) ;; *) break ;; esac
                  done
              env:
                - name: SEMEL_URL
                  value: http://semel:8787
                - name: SEMEL_GC_TOKEN
                  valueFrom:
                    secretKeyRef:
                      name: semel
                      key: gc-token
              resources:
                requests:
                  cpu: 10m
                  memory: 16Mi
                limits:
                  memory: 64Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
