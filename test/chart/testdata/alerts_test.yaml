# Cases for "promtool test rules". Each alert has one in which it stays quiet and one in which it fires.
rule_files: [../../../charts/arcmeta/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a standby alone is no leader
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="arcmeta-leader",pod="a"}', values: 1x10 stale}
      - {series: 'leader_election_master_status{name="arcmeta-leader",pod="b"}', values: 0x30}
      - {series: 'leader_election_master_status{name="another-controller"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 13m, alertname: ArcmetaNoLeader}
      - eval_time: 17m
        alertname: ArcmetaNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No arcmeta replica is leading, so busy runners do not get their keys.
              description: Look at arcmeta's pods and their logs, and check that Prometheus scrapes them.

  - name: a lasting outage of the webhook, but not one missed call or another's webhook
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="children.arcmeta.dev"}', values: 0 1x20 2+1x20}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+5x40}
    alert_rule_test:
      - {eval_time: 12m, alertname: ArcmetaWebhookUnreachable}
      - eval_time: 35m
        alertname: ArcmetaWebhookUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, name: children.arcmeta.dev}
            exp_annotations:
              summary: The API server got no answer from arcmeta, so new children miss their OnCreate keys.
              description: Check the replicas' readiness, the certificate, and that the control plane can reach the webhook's port.

  - name: one missed eviction, whether it is the first or a later one, but not an old one
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="evictions.arcmeta.dev"}', values: _x5 1x59 2x60}
    alert_rule_test:
      - {eval_time: 4m, alertname: ArcmetaWebhookUnreachable}
      - {eval_time: 60m, alertname: ArcmetaWebhookUnreachable}
      - {eval_time: 100m, alertname: ArcmetaWebhookUnreachable}
      - eval_time: 16m
        alertname: ArcmetaWebhookUnreachable
        exp_alerts: &unchecked
          - exp_labels: {severity: warning, name: evictions.arcmeta.dev}
            exp_annotations:
              summary: The API server got no answer from arcmeta, so evictions passed unchecked.
              description: Check the replicas' readiness, the certificate, and that the control plane can reach the webhook's port.
      - {eval_time: 76m, alertname: ArcmetaWebhookUnreachable, exp_alerts: *unchecked}

  - name: a drain that waits for an hour, whichever replica answers, but not a short one or allowed evictions
    interval: 1m
    input_series:
      - {series: 'arcmeta_evictions_total{namespace="long",pod="a",result="refused"}', values: 0+12x30 360x40}
      - {series: 'arcmeta_evictions_total{namespace="long",pod="b",result="refused"}', values: 0x30 12+12x40}
      - {series: 'arcmeta_evictions_total{namespace="short",pod="a",result="refused"}', values: 0+12x40 480x30}
      - {series: 'arcmeta_evictions_total{namespace="short",pod="a",result="allowed"}', values: 0+12x70}
    alert_rule_test:
      - {eval_time: 55m, alertname: ArcmetaDrainWaiting}
      - eval_time: 65m
        alertname: ArcmetaDrainWaiting
        exp_alerts:
          - exp_labels: {severity: warning, namespace: long}
            exp_annotations:
              summary: arcmeta has been refusing evictions for an hour, so a drain is waiting for a job.
              description: Run "arcmeta explain" on the runner pods of the cordoned nodes. Wait for their jobs, cancel them, or end them with "kubectl delete pod".

  - name: an invalid policy is named
    interval: 1m
    input_series:
      - {series: 'arcmeta_policy_ready{namespace="arcmeta",policy="ci/good"}', values: 1x10}
      - {series: 'arcmeta_policy_ready{namespace="arcmeta",policy="ci/bad"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ArcmetaPolicyInvalid}
      - eval_time: 6m
        alertname: ArcmetaPolicyInvalid
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, policy: ci/bad}
            exp_annotations:
              summary: Policy ci/bad is invalid, and its keys stay as they are.
              description: The policy's Ready condition gives the cause.

  - name: failing and contested children, but not held ones
    interval: 1m
    input_series:
      - {series: 'arcmeta_children{namespace="arcmeta",state="held"}', values: 7x40}
      - {series: 'arcmeta_children{namespace="arcmeta",state="failing"}', values: 0x20 3x20}
      - {series: 'arcmeta_children{namespace="arcmeta",state="contested"}', values: 0x20 2x20}
    alert_rule_test:
      - {eval_time: 30m, alertname: ArcmetaChildrenFailing}
      - {eval_time: 24m, alertname: ArcmetaChildrenContested}
      - eval_time: 37m
        alertname: ArcmetaChildrenFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta}
            exp_annotations:
              summary: A rule or a write fails on 3 children.
              description: See the findings in the status of each policy whose Applied condition is false.
      - eval_time: 27m
        alertname: ArcmetaChildrenContested
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta}
            exp_annotations:
              summary: arcmeta has backed off from 2 children, because something undoes its writes.
              description: The Contested findings name the keys. Stop the other writer, or take the key out of the policy.

  - name: writes that stay refused, but not conflicts or one error
    interval: 1m
    input_series:
      - {series: 'arcmeta_writes_total{namespace="arcmeta",target="RunnerPod",result="conflict"}', values: 0+9x30}
      - {series: 'arcmeta_writes_total{namespace="arcmeta",target="RunnerPod",result="error"}', values: 0 1x30}
      - {series: 'arcmeta_writes_total{namespace="arcmeta",target="ListenerRole",result="forbidden"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 15m, alertname: ArcmetaWritesRefused}
      - eval_time: 22m
        alertname: ArcmetaWritesRefused
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, target: ListenerRole}
            exp_annotations:
              summary: The API server keeps refusing arcmeta's writes on ListenerRole.
              description: The leader's log names the missing permission or the admission rule.

  - name: a key that stays refused, but not another finding or a passing refusal
    interval: 1m
    input_series:
      - {series: 'arcmeta_findings{namespace="arcmeta",policy="ci/held",reason="Held"}', values: 4x10}
      - {series: 'arcmeta_findings{namespace="arcmeta",policy="ci/mended",reason="Refused"}', values: 1 1 0x8}
      - {series: 'arcmeta_findings{namespace="arcmeta",policy="ci/team",reason="Refused"}', values: 2x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ArcmetaKeysRefused}
      - eval_time: 6m
        alertname: ArcmetaKeysRefused
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, policy: ci/team}
            exp_annotations:
              summary: Admission control refuses a key of policy ci/team, so children lack it.
              description: The policy's Refused findings quote the refusal. Allow the key or take it out of the policy, and delete any runners that have failed.

  - name: a child that lacks its key, and one that was gone before a scrape, but not another finding
    interval: 1m
    input_series:
      - {series: 'arcmeta_findings{namespace="arcmeta",policy="ci/old",reason="CreateOnly"}', values: 4x40}
      - {series: 'arcmeta_findings_total{namespace="arcmeta",policy="ci/old",reason="CreateOnly"}', values: 0+1x40}
      - {series: 'arcmeta_findings_total{namespace="arcmeta",policy="ci/brief",reason="Missed"}', values: 0x4 1x35}
      - {series: 'arcmeta_findings{namespace="arcmeta",policy="ci/lasting",reason="Missed"}', values: _x30 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ArcmetaKeysMissed}
      - {eval_time: 25m, alertname: ArcmetaKeysMissed}
      - eval_time: 6m
        alertname: ArcmetaKeysMissed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, policy: ci/brief}
            exp_annotations:
              summary: Children were created without an OnCreate key of policy ci/brief.
              description: Run "arcmeta status" to check the webhook. The policy's Missed findings name the children, which must be replaced to get the key.
      - eval_time: 35m
        alertname: ArcmetaKeysMissed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, policy: ci/lasting}
            exp_annotations:
              summary: Children were created without an OnCreate key of policy ci/lasting.
              description: Run "arcmeta status" to check the webhook. The policy's Missed findings name the children, which must be replaced to get the key.

  - name: the replica whose cache stays stale is named, but not one whose watch resumes
    interval: 1m
    input_series:
      - {series: 'arcmeta_cache_stale{namespace="arcmeta",pod="a"}', values: 1 1 0x8}
      - {series: 'arcmeta_cache_stale{namespace="arcmeta",pod="b"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ArcmetaCacheStale}
      - eval_time: 6m
        alertname: ArcmetaCacheStale
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, pod: b}
            exp_annotations:
              summary: A watch of the replica b is broken, so it misses changes and withdraws no keys.
              description: The replica's log names the watch. Check arcmeta's RBAC, ARC's CRDs and the API server.

  - name: a tenth of admissions fail, but not a hundredth
    interval: 1m
    input_series:
      - {series: 'arcmeta_admissions_total{namespace="arcmeta",webhook="mutate",outcome="patched"}', values: 0+90x20}
      - {series: 'arcmeta_admissions_total{namespace="arcmeta",webhook="mutate",outcome="failed"}', values: 0+10x20}
      - {series: 'arcmeta_admissions_total{namespace="arcmeta",webhook="validate",outcome="denied"}', values: 0+99x20}
      - {series: 'arcmeta_admissions_total{namespace="arcmeta",webhook="validate",outcome="failed"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: ArcmetaAdmissionsFailing}
      - eval_time: 15m
        alertname: ArcmetaAdmissionsFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, webhook: mutate}
            exp_annotations:
              summary: The webhook mutate fails on 10% of its requests.
              description: The replicas' logs give the cause.

  - name: the slow webhook is named
    interval: 1m
    input_series:
      - {series: 'arcmeta_admission_duration_seconds_bucket{namespace="arcmeta",webhook="mutate",le="0.5"}', values: 0+90x20}
      - {series: 'arcmeta_admission_duration_seconds_bucket{namespace="arcmeta",webhook="mutate",le="1"}', values: 0+100x20}
      - {series: 'arcmeta_admission_duration_seconds_bucket{namespace="arcmeta",webhook="mutate",le="+Inf"}', values: 0+100x20}
      - {series: 'arcmeta_admission_duration_seconds_bucket{namespace="arcmeta",webhook="validate",le="0.5"}', values: 0+100x20}
      - {series: 'arcmeta_admission_duration_seconds_bucket{namespace="arcmeta",webhook="validate",le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: ArcmetaAdmissionsSlow}
      - eval_time: 15m
        alertname: ArcmetaAdmissionsSlow
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, webhook: mutate}
            exp_annotations:
              summary: The webhook mutate is nearing its timeout.
              description: Give the replicas more CPU, or look for a costly expression.

  - name: one refused workflow pod, but not a refused policy
    interval: 1m
    input_series:
      - {series: 'arcmeta_admissions_total{namespace="arcmeta",webhook="validate",outcome="denied"}', values: 0+1x30}
      - {series: 'arcmeta_admissions_total{namespace="arcmeta",webhook="mutate-strict",outcome="denied"}', values: 0x9 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: ArcmetaWorkflowPodsDenied}
      - {eval_time: 25m, alertname: ArcmetaWorkflowPodsDenied}
      - eval_time: 11m
        alertname: ArcmetaWorkflowPodsDenied
        exp_alerts:
          - exp_labels: {severity: critical, namespace: arcmeta}
            exp_annotations:
              summary: arcmeta refuses workflow pods, which fails their jobs.
              description: The job's log holds the refusal. Fix the failing rule, or switch its policy to Audit.

  - name: busy runners start to wait
    interval: 1m
    input_series:
      - {series: 'arcmeta_job_to_patch_seconds_bucket{namespace="arcmeta",le="1"}', values: 0+10x20 200x20}
      - {series: 'arcmeta_job_to_patch_seconds_bucket{namespace="arcmeta",le="5"}', values: 0+10x41}
      - {series: 'arcmeta_job_to_patch_seconds_bucket{namespace="arcmeta",le="+Inf"}', values: 0+10x41}
    alert_rule_test:
      - {eval_time: 20m, alertname: ArcmetaJobPatchesSlow}
      - eval_time: 40m
        alertname: ArcmetaJobPatchesSlow
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta}
            exp_annotations:
              summary: Busy runners wait more than 2 seconds for their keys.
              description: Check the leader's CPU, and whether the API server throttles it.

  - name: runs that stay unknown or keep failing on short jobs, but not one failed request
    interval: 1m
    input_series:
      - {series: 'arcmeta_findings{namespace="arcmeta",policy="long",reason="RunUnknown"}', values: 1x20}
      - {series: 'arcmeta_findings_total{namespace="arcmeta",policy="short",reason="RunUnknown"}', values: 0+1x20}
      - {series: 'arcmeta_findings_total{namespace="arcmeta",policy="once",reason="RunUnknown"}', values: 0 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: ArcmetaRunsUnknown}
      - eval_time: 17m
        alertname: ArcmetaRunsUnknown
        exp_alerts:
          - exp_labels: {severity: warning, namespace: arcmeta, policy: long}
            exp_annotations:
              summary: Workflow runs cannot be read, so children lack the keys of policy long that need them.
              description: The policy's RunUnknown findings give the cause. Check the credential in github.secretName, and its access to the repository.
          - exp_labels: {severity: warning, namespace: arcmeta, policy: short}
            exp_annotations:
              summary: Workflow runs cannot be read, so children lack the keys of policy short that need them.
              description: The policy's RunUnknown findings give the cause. Check the credential in github.secretName, and its access to the repository.

  - name: most requests to GitHub fail, but not a few
    interval: 1m
    input_series:
      - {series: 'arcmeta_github_requests_total{namespace="broken",result="success"}', values: 0+1x30}
      - {series: 'arcmeta_github_requests_total{namespace="broken",result="error"}', values: 0+3x30}
      - {series: 'arcmeta_github_requests_total{namespace="fine",result="success"}', values: 0+9x30}
      - {series: 'arcmeta_github_requests_total{namespace="fine",result="error"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 15m, alertname: ArcmetaGitHubRequestsFailing}
      - eval_time: 25m
        alertname: ArcmetaGitHubRequestsFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: broken}
            exp_annotations:
              summary: 75% of the requests to GitHub fail.
              description: The label "result" of arcmeta_github_requests_total says how. Check the credential, its rate limit and the network to GitHub.
