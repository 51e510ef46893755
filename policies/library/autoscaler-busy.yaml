# Lets Cluster Autoscaler evict only idle runners.
#
# By default Cluster Autoscaler evicts no pod of a custom controller such as ARC, so
# even an idle runner keeps its node. This policy saves money by letting it evict
# idle runners. If the pod template sets the annotation, that value stays while the
# runner is idle.
#
# A runner pod is protected a moment after the listener records the job. Cluster
# Autoscaler looks at the annotation again before it evicts, so a job that starts
# after its node was chosen survives. A workflow pod is always protected: it exists
# only for a job, and can be created before the listener records that job. ARC up to
# 0.14 may never record it.
#
# The annotation does not stop kubectl drain; use the policy protect-busy for that.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: autoscaler-busy
spec:
  rules:
    - name: idle
      targets: [RunnerPod]
      when: "!job.assigned"
      annotations:
        set:
          cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    - name: busy
      targets: [RunnerPod]
      when: job.assigned
      onConflict: Overwrite
      annotations:
        set:
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    - name: workflow-pod
      targets: [WorkflowPod]
      onConflict: Overwrite
      annotations:
        set:
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
