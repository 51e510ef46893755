# Cases for "promtool test rules". TestQueries writes queries.yaml from the dashboard and the chargeback recipe.
rule_files: [queries.yaml]
evaluation_interval: 1m
tests:
  - name: hours add up over namespaces and leaders, although each leader counts from 0
    interval: 1m
    input_series:
      - {series: 'arcmeta_job_seconds_total{pod="old",namespace="ci",runner_set="linux",label_acme_example_team="Web"}', values: 0 3600x59 stale}
      - {series: 'arcmeta_job_seconds_total{pod="new",namespace="ci",runner_set="linux",label_acme_example_team="Web"}', values: _x60 0 0 14400x58}
      - {series: 'arcmeta_job_seconds_total{pod="new",namespace="gpu",runner_set="a100",label_acme_example_team="Payments"}', values: _x60 0 0 7200x58}
    promql_expr_test:
      # increase() carries each series on for a little past its last sample, so the hours are rounded.
      - expr: round(recipe1)
        eval_time: 2h
        exp_samples:
          - {labels: '{label_acme_example_team="Web"}', value: 5}
          - {labels: '{label_acme_example_team="Payments"}', value: 2}
      - expr: round(panel20:A)
        eval_time: 2h
        exp_samples:
          - {labels: '{label_acme_example_team="Web"}', value: 5}
          - {labels: '{label_acme_example_team="Payments"}', value: 2}

  - name: a repository without an owner is named once, long after its pods have gone
    interval: 1m
    input_series:
      - {series: 'arcmeta_job_info{pod="a",repository="acme/new",label_acme_example_team="unallocated"}', values: 1 stale}
      - {series: 'arcmeta_job_info{pod="b",repository="acme/new",label_acme_example_team="unallocated"}', values: 1 1 stale}
      - {series: 'arcmeta_job_info{pod="c",repository="acme/site",label_acme_example_team="Web"}', values: 1x30}
      - {series: 'arcmeta_job_info{pod="d",repository="acme/unlabelled"}', values: 1x30}
    promql_expr_test:
      - expr: recipe2
        eval_time: 30m
        exp_samples: [{labels: 'recipe2{repository="acme/new"}', value: 1}, {labels: 'recipe2{repository="acme/unlabelled"}', value: 1}]

  - name: each container of a job counts once, whatever is scraped twice
    interval: 1m
    input_series:
      # Both leaders serve the runner pod for a moment, and they disagree about its team.
      - {series: 'arcmeta_job_info{instance="old",namespace="ci",pod="busy",repository="acme/api",workflow="ci.yml",label_team="a"}', values: 1x10 stale}
      - {series: 'arcmeta_job_info{instance="new",namespace="ci",pod="busy",repository="acme/api",workflow="ci.yml",label_team="b"}', values: _x9 1x5}
      - {series: 'arcmeta_job_info{instance="new",namespace="ci",pod="busy-workflow",repository="acme/api",workflow="ci.yml"}', values: _x9 1x5}
      # This pod has the same name in another namespace. Earlier, the leaders even disagreed about its job.
      - {series: 'arcmeta_job_info{instance="new",namespace="web",pod="busy",repository="acme/site",workflow="ci.yml"}', values: 1x14}
      - {series: 'arcmeta_job_info{instance="old",namespace="web",pod="busy",repository="acme/other",workflow="ci.yml"}', values: 1x5 stale}

      # The kubelet is scraped through two Services. cAdvisor also reports the whole pod, and its sandbox.
      - {series: 'container_cpu_usage_seconds_total{service="a",namespace="ci",pod="busy",container="runner"}', values: 0+30x14}
      - {series: 'container_cpu_usage_seconds_total{service="b",namespace="ci",pod="busy",container="runner"}', values: 0+30x14}
      - {series: 'container_cpu_usage_seconds_total{namespace="ci",pod="busy",container="dind"}', values: 0+15x14}
      - {series: 'container_cpu_usage_seconds_total{namespace="ci",pod="busy"}', values: 0+51x14}
      - {series: 'container_cpu_usage_seconds_total{namespace="ci",pod="busy",container="POD"}', values: 0+6x14}
      - {series: 'container_cpu_usage_seconds_total{namespace="ci",pod="busy-workflow",container="job"}', values: 0+120x14}
      - {series: 'container_cpu_usage_seconds_total{namespace="ci",pod="idle",container="runner"}', values: 0+6x14}
      - {series: 'container_cpu_usage_seconds_total{namespace="web",pod="busy",container="runner"}', values: 0+60x14}

      # kube-state-metrics has two replicas. dind is a sidecar, which is an init container that keeps running.
      - {series: 'kube_pod_container_resource_requests{instance="a",namespace="ci",pod="busy",container="runner",resource="cpu"}', values: 2x14}
      - {series: 'kube_pod_container_resource_requests{instance="b",namespace="ci",pod="busy",container="runner",resource="cpu"}', values: 2x14}
      - {series: 'kube_pod_container_resource_requests{namespace="ci",pod="busy",container="runner",resource="memory"}', values: 1000000x14}
      - {series: 'kube_pod_init_container_resource_requests{namespace="ci",pod="busy",container="dind",resource="cpu"}', values: 1x14}
      - {series: 'kube_pod_init_container_resource_requests{namespace="ci",pod="busy",container="dind",resource="memory"}', values: 1000000x14}
      - {series: 'kube_pod_init_container_status_running{namespace="ci",pod="busy",container="dind"}', values: 1x14}
      - {series: 'kube_pod_init_container_resource_requests{namespace="ci",pod="busy",container="copy",resource="cpu"}', values: 0.5x14}
      - {series: 'kube_pod_init_container_status_running{namespace="ci",pod="busy",container="copy"}', values: 1 0x13}
      - {series: 'kube_pod_container_resource_requests{namespace="ci",pod="busy-workflow",container="job",resource="cpu"}', values: 4x14}
      - {series: 'kube_pod_container_resource_requests{namespace="ci",pod="idle",container="runner",resource="cpu"}', values: 2x14}
      - {series: 'kube_pod_container_resource_requests{namespace="web",pod="busy",container="runner",resource="cpu"}', values: 8x14}
    promql_expr_test:
      - expr: recipe3
        eval_time: 10m
        exp_samples:
          - {labels: 'recipe3{repository="acme/api",workflow="ci.yml"}', value: 2.75}
          - {labels: 'recipe3{repository="acme/site",workflow="ci.yml"}', value: 1}
      - expr: panel21:A
        eval_time: 10m
        exp_samples:
          - {labels: 'panel21:A{repository="acme/api",workflow="ci.yml"}', value: 2.75}
          - {labels: 'panel21:A{repository="acme/site",workflow="ci.yml"}', value: 1}
      - expr: panel21:B
        eval_time: 10m
        exp_samples:
          - {labels: 'panel21:B{repository="acme/api",workflow="ci.yml"}', value: 7}
          - {labels: 'panel21:B{repository="acme/site",workflow="ci.yml"}', value: 8}
