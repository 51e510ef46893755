# Keeps drains and autoscalers from evicting a running job.
#
# arcmeta refuses to evict a pod that has a job, so kubectl drain takes the idle
# runners and waits for the busy ones. That needs the chart's webhook.evictionGuard,
# which is on by default. The other two annotations tell Karpenter and Cluster
# Autoscaler not to choose the pod's node at all.
#
# All three end after 120 hours, which is GitHub's limit for a job, so that a runner
# that hangs cannot pin a node for good. If your jobs are shorter, lower expireAfter
# in both rules.
#
# A pod can still be deleted without an eviction. The manual's page on eviction lists
# the ways.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: protect-busy
spec:
  rules:
    - name: busy-runner
      targets: [RunnerPod]
      when: job.assigned
      expireAfter: 120h
      # A pod template may say safe-to-evict: "true", which is right only while idle.
      onConflict: Overwrite
      annotations:
        set:
          eviction.arcmeta.dev/protect: "true"
          karpenter.sh/do-not-disrupt: "true"
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    # A workflow pod exists only for a job, even if ARC has not recorded that job.
    - name: workflow-pod
      targets: [WorkflowPod]
      expireAfter: 120h
      onConflict: Overwrite
      annotations:
        set:
          eviction.arcmeta.dev/protect: "true"
          karpenter.sh/do-not-disrupt: "true"
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
