# Keeps Karpenter from disrupting runners that have a job.
#
# Karpenter can still move idle runners. The annotation is written a moment after
# the listener records the job. Karpenter looks at it again before it evicts, so a
# job that starts after its node was chosen survives. Only a job that starts in the
# moment of the eviction does not. The policy protect-busy has no such gap.
#
# If your pod template sets this annotation, remove it there. Otherwise every runner
# stays pinned, idle or busy, and this policy changes nothing.
#
# If the NodePool has a terminationGracePeriod, the pod is deleted at that deadline,
# for consolidation as well as for drift and expiry. Node repair waits for nothing.
#
# The annotation does not stop kubectl drain; use the policy protect-busy for that.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: karpenter-busy
spec:
  rules:
    - name: busy-runner
      targets: [RunnerPod]
      when: job.assigned
      onConflict: Overwrite
      annotations:
        set:
          karpenter.sh/do-not-disrupt: "true"
    - name: workflow-pod
      targets: [WorkflowPod]
      onConflict: Overwrite
      annotations:
        set:
          karpenter.sh/do-not-disrupt: "true"
