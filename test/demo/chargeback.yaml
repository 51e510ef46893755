# A table as finance keeps it, and a policy that labels each job with its team from there.
apiVersion: v1
kind: ConfigMap
metadata:
  name: finance
  labels: {arcmeta.dev/table: "true"}
data:
  owners.csv: |
    Repository,Team
    acme/web,storefront
    acme/payments-*,payments
---
apiVersion: arcmeta.dev/v1alpha1
kind: MetadataPolicy
metadata:
  name: chargeback
spec:
  tables:
    - name: owners
      configMap: {name: finance, key: owners.csv}
  rules:
    - name: team
      targets: [RunnerPod]
      when: job.assigned
      labels:
        compute:
          demo.example/team: tables.owners[?job.repository].?team.orValue('unallocated')
---
# The stand-in's pods request nothing, so this gives them a size.
apiVersion: v1
kind: LimitRange
metadata:
  name: runners
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: "2", memory: 4Gi}
