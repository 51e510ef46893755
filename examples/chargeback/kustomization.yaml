apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [policy.yaml]
configMapGenerator:
  - name: owners
    namespace: arcmeta
    files: [owners.csv]
    options:
      disableNameSuffixHash: true
      labels: {arcmeta.dev/table: "true"}
