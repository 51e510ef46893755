# Says which event, branch, commit and actor a pod is serving.
#
# It needs a credential for GitHub: see the chart's value github.secretName. The keys
# arrive when GitHub has answered, which is a moment after the job starts.
#
# Whoever opens a pull request chooses the name of its branch, which can be "main".
# So these keys are for reports, and must not decide what a pod may do.
#
# With Cilium, each new combination of labels is a new identity, so exclude this label
# from identities: see docs/recipes.md.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: run-attribution
spec:
  rules:
    - name: run
      targets: [RunnerPod, WorkflowPod]
      when: run.known
      onConflict: Overwrite
      labels:
        compute:
          ci.example.com/event: labelValue(run.event)
      annotations:
        compute:
          ci.example.com/branch: run.branch
          ci.example.com/sha: run.sha
          ci.example.com/actor: run.actor
          ci.example.com/pull-request: optional.ofNonZeroValue(run.pullRequest)
