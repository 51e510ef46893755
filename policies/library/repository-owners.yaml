# Labels a busy pod with its repository's team and cost center.
#
# It needs this ConfigMap. A repository without a row is "unallocated".
#
#   apiVersion: v1
#   kind: ConfigMap
#   metadata:
#     name: repository-owners
#     namespace: arcmeta
#     labels: {arcmeta.dev/table: "true"}
#   data:
#     owners.yaml: |
#       acme/api: {team: web, cost-center: 0420}
#
# To keep the rows as a spreadsheet with the columns repository, team and cost-center,
# change the key to owners.csv, here and in the policy.
#
# For a reusable workflow, ARC may report the repository of that workflow and not
# that of its caller.
#
# OpenCost gives a pod one value for each label over a whole window, so it cannot
# tell the time that a runner was idle from that of its job.
#
# With Cilium, each new combination of labels is a new identity, so exclude these labels
# from identities: see docs/recipes.md.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: repository-owners
spec:
  tables:
    - name: owners
      configMap: {namespace: arcmeta, name: repository-owners, key: owners.yaml}
      ignoreCase: true
  variables:
    # merge fails on a row that is not a mapping, which would otherwise pass for "unallocated".
    - name: row
      expression: "merge({'team': '', 'cost-center': ''}, tables.owners[?job.repository].orValue({}))"
  rules:
    - name: owner
      targets: [RunnerPod, WorkflowPod]
      when: job.assigned
      onConflict: Overwrite
      labels:
        compute:
          ci.example.com/team: >-
            variables.row.team == '' ? 'unallocated' : labelValue(variables.row.team)
          ci.example.com/cost-center: >-
            variables.row['cost-center'] == '' ? 'unallocated' : labelValue(variables.row['cost-center'])
