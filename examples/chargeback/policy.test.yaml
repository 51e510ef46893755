# yaml-language-server: $schema=../../schemas/metadatapolicytest.json
apiVersion: arcmeta.dev/v1alpha1
kind: MetadataPolicyTest
metadata:
  name: chargeback
spec:
  policies: [.]
  cases:
    - name: an idle runner is charged to no team
      expect:
        labels: {acme.example/team: idle}
    - name: a job moves the pod to its repository's team, whatever the case of the name
      before: {}
      given:
        job: {repository: Acme/API}
      expect:
        labels: {acme.example/team: Risk-Fraud}
    - name: one row stands for every repository with its beginning
      given:
        job: {repository: acme/payments-ledger}
      expect:
        labels: {acme.example/team: Payments}
    - name: a template cannot charge another team
      given:
        target: WorkflowPod
        job: {repository: acme/site}
        object: {metadata: {labels: {acme.example/team: Payments}}}
      expect:
        labels: {acme.example/team: Web}
    - name: a repository without a row is reported
      given:
        job: {repository: acme/new}
      expect:
        labels: {acme.example/team: unallocated}
        findings: [Violation]
    - name: so is one whose team is blank
      given:
        job: {repository: acme/legacy}
      expect:
        labels: {acme.example/team: unallocated}
        findings: [Violation]
