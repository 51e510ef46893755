# Labels busy runners, so that selectors can find them.
#
# Use the label with kubectl get pods -l, or in a dashboard. To make a drain wait
# for running jobs, use the policy protect-busy.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: busy-label
spec:
  rules:
    - name: busy-runner
      targets: [RunnerPod]
      when: job.assigned
      onConflict: Overwrite
      labels:
        set:
          ci.example.com/busy: "true"
    - name: workflow-pod
      targets: [WorkflowPod]
      onConflict: Overwrite
      labels:
        set:
          ci.example.com/busy: "true"
