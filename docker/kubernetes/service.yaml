apiVersion: v1
kind: Service
metadata:
  name: semel
spec:
  selector:
    app.kubernetes.io/name: semel
  ports:
    - name: http
      port: 8787
      targetPort: http
