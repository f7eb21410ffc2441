apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - cronjob.yaml

# Name the image that you built and pushed.
images:
  - name: semel
    newName: semel
    newTag: 0.3.0

# docs/operations.md shows how to make these files. Git ignores them.
secretGenerator:
  - name: semel-keyring
    files: [secrets/keyring]
  - name: semel
    files: [secrets/database-url, secrets/gc-token]

# With a fixed name, a changed keyring reaches the running pods, which reload it.
generatorOptions:
  disableNameSuffixHash: true
