# yaml-language-server: $schema=../../schemas/clustermetadatapolicy.json
# This policy labels each busy runner pod with the repository of its job, and stops Karpenter from disrupting the pod.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata: {name: busy}
spec:
  rules:
    - name: busy
      targets: [RunnerPod]
      when: job.assigned
      labels:
        compute: {acme.example/repository: labelValue(job.repository)}
      annotations:
        set: {karpenter.sh/do-not-disrupt: "true"}
