# Says which repository, workflow and job a pod is serving.
#
# Values that differ for each run are annotations, because as labels they would
# create a new metric series for every run.
#
# For a reusable workflow, job.workflow is the called file, and ARC may report that
# file's repository and not the caller's. run.workflow is always the caller.
#
# GitHub sometimes sends a job without a name or with the run ID 0. A key whose
# value is missing is left out.
#
# Cost tools that sample labels can miss a very short job.
# OpenCost gives a pod one value for each label over a whole window, so it cannot
# tell the time that a runner was idle from that of its job.
#
# With Cilium, each new combination of labels is a new identity, so exclude these labels
# from identities: see docs/recipes.md.
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: job-attribution
spec:
  rules:
    - name: job
      targets: [RunnerPod, WorkflowPod]
      when: job.assigned
      onConflict: Overwrite
      labels:
        compute:
          ci.example.com/repository: optional.ofNonZeroValue(labelValue(job.repository))
          ci.example.com/workflow: optional.ofNonZeroValue(labelValue(job.workflow))
      annotations:
        compute:
          ci.example.com/job: optional.ofNonZeroValue(job.name)
          ci.example.com/run-id: optional.ofNonZeroValue(job.runId)
          ci.example.com/run-url: >-
            job.runId == 0 || job.repository == '' ? optional.none() :
            optional.of('https://%s/%s/actions/runs/%d'.format([github.host, job.repository, job.runId]))
