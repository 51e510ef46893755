# yaml-language-server: $schema=../../schemas/clustermetadatapolicy.json
# This policy charges a busy pod to the team of its job's repository, from the spreadsheet owners.csv. It charges an idle
# pod to "idle", and names the repositories that have no team.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: chargeback
spec:
  tables:
    - name: owners
      configMap: {namespace: arcmeta, name: owners, key: owners.csv}
      ignoreCase: true
  variables:
    - name: team
      expression: labelValue(tables.owners[?job.repository].?team.orValue(''))
  rules:
    - name: team
      targets: [RunnerPod, WorkflowPod, WorkVolumeClaim]
      onConflict: Overwrite
      labels:
        compute:
          acme.example/team: "!job.assigned ? 'idle' : variables.team == '' ? 'unallocated' : variables.team"
  checks:
    - name: has-an-owner
      targets: [RunnerPod]
      expression: "!job.assigned || variables.team != ''"
      message: the job's repository has no team in owners.csv
      messageExpression: "job.repository + ' has no team in owners.csv'"
