# This is a Prometheus rule file. The label "namespace" in these rules is the namespace in which arcmeta runs, because
# that is what a ServiceMonitor attaches. It is not the namespace of a runner set.
groups:
  - name: arcmeta
    rules:
      - alert: ArcmetaNoLeader
        expr: absent(leader_election_master_status{name="arcmeta-leader"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No arcmeta replica is leading, so busy runners do not get their keys.
          description: Look at arcmeta's pods and their logs, and check that Prometheus scrapes them.

      - alert: ArcmetaWebhookUnreachable
        # This metric comes from the API server. The webhooks fail open, so nothing else shows that calls do not reach
        # them. A drain that nothing refuses is over in seconds, so one missed eviction is enough: its window is longer than
        # the alert's wait. The first miss creates the series, which increase() does not see.
        expr: |
          sum by (name) (
            increase(apiserver_admission_webhook_fail_open_count{name="children.arcmeta.dev"}[5m])
              or increase(apiserver_admission_webhook_fail_open_count{name="evictions.arcmeta.dev"}[30m]) > 0
              or apiserver_admission_webhook_fail_open_count{name="evictions.arcmeta.dev"}
                unless apiserver_admission_webhook_fail_open_count offset 30m
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The API server got no answer from arcmeta, so
            {{ if eq $labels.name "evictions.arcmeta.dev" }}evictions passed unchecked{{ else }}new children miss their OnCreate keys{{ end }}.
          description: Check the replicas' readiness, the certificate, and that the control plane can reach the webhook's port.

      - alert: ArcmetaDrainWaiting
        # A drain asks again every few seconds, and any replica may answer.
        expr: sum by (namespace) (rate(arcmeta_evictions_total{result="refused"}[5m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: arcmeta has been refusing evictions for an hour, so a drain is waiting for a job.
          description: Run "arcmeta explain" on the runner pods of the cordoned nodes. Wait for their jobs, cancel them, or end them with "kubectl delete pod".

      - alert: ArcmetaPolicyInvalid
        expr: max by (namespace, policy) (arcmeta_policy_ready) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Policy {{ $labels.policy }} is invalid, and its keys stay as they are.
          description: The policy's Ready condition gives the cause.

      - alert: ArcmetaChildrenFailing
        expr: max by (namespace) (arcmeta_children{state="failing"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A rule or a write fails on {{ $value }} children.
          description: See the findings in the status of each policy whose Applied condition is false.

      - alert: ArcmetaChildrenContested
        expr: max by (namespace) (arcmeta_children{state="contested"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: arcmeta has backed off from {{ $value }} children, because something undoes its writes.
          description: The Contested findings name the keys. Stop the other writer, or take the key out of the policy.

      - alert: ArcmetaWritesRefused
        expr: sum by (namespace, target) (rate(arcmeta_writes_total{result=~"forbidden|error"}[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The API server keeps refusing arcmeta's writes on {{ $labels.target }}.
          description: The leader's log names the missing permission or the admission rule.

      - alert: ArcmetaKeysRefused
        expr: max by (namespace, policy) (arcmeta_findings{reason="Refused"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Admission control refuses a key of policy {{ $labels.policy }}, so children lack it.
          description: The policy's Refused findings quote the refusal. Allow the key or take it out of the policy, and delete any runners that have failed.

      - alert: ArcmetaKeysMissed
        # A runner's pod may be gone before the next scrape, so the counter is asked as well as the gauge.
        expr: |
          max by (namespace, policy) (arcmeta_findings{reason="Missed"}) > 0
            or sum by (namespace, policy) (increase(arcmeta_findings_total{reason="Missed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Children were created without an OnCreate key of policy {{ $labels.policy }}.
          description: Run "arcmeta status" to check the webhook. The policy's Missed findings name the children, which must be replaced to get the key.

      - alert: ArcmetaRunsUnknown
        # Short jobs end between two scrapes, so the counter is asked as well as the gauge. Its window is shorter than the
        # alert's wait, so that one request which succeeds on its second try alerts nobody.
        expr: |
          max by (namespace, policy) (arcmeta_findings{reason="RunUnknown"}) > 0
            or sum by (namespace, policy) (increase(arcmeta_findings_total{reason="RunUnknown"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workflow runs cannot be read, so children lack the keys of policy {{ $labels.policy }} that need them.
          description: The policy's RunUnknown findings give the cause. Check the credential in github.secretName, and its access to the repository.

      - alert: ArcmetaGitHubRequestsFailing
        expr: |
          sum by (namespace) (rate(arcmeta_github_requests_total{result!="success"}[15m]))
            / sum by (namespace) (rate(arcmeta_github_requests_total[15m])) > 0.5
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the requests to GitHub fail.'
          description: The label "result" of arcmeta_github_requests_total says how. Check the credential, its rate limit and the network to GitHub.

      - alert: ArcmetaCacheStale
        # Every replica counts, because each one answers admissions from its own cache.
        expr: max by (namespace, pod) (arcmeta_cache_stale) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A watch of the replica {{ $labels.pod }} is broken, so it misses changes and withdraws no keys.
          description: The replica's log names the watch. Check arcmeta's RBAC, ARC's CRDs and the API server.

      - alert: ArcmetaAdmissionsFailing
        expr: |
          sum by (namespace, webhook) (rate(arcmeta_admissions_total{outcome="failed"}[5m]))
            / sum by (namespace, webhook) (rate(arcmeta_admissions_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The webhook {{ $labels.webhook }} fails on {{ $value | humanizePercentage }} of its requests.
          description: The replicas' logs give the cause.

      - alert: ArcmetaAdmissionsSlow
        expr: histogram_quantile(0.99, sum by (namespace, webhook, le) (rate(arcmeta_admission_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The webhook {{ $labels.webhook }} is nearing its timeout.
          description: Give the replicas more CPU, or look for a costly expression.

      - alert: ArcmetaWorkflowPodsDenied
        expr: sum by (namespace) (increase(arcmeta_admissions_total{webhook="mutate-strict",outcome="denied"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: arcmeta refuses workflow pods, which fails their jobs.
          description: The job's log holds the refusal. Fix the failing rule, or switch its policy to Audit.

      - alert: ArcmetaJobPatchesSlow
        expr: histogram_quantile(0.99, sum by (namespace, le) (rate(arcmeta_job_to_patch_seconds_bucket[10m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Busy runners wait more than 2 seconds for their keys.
          description: Check the leader's CPU, and whether the API server throttles it.
