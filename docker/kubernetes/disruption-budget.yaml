apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: semel
spec:
  minAvailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: semel
