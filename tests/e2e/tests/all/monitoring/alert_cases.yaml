# For `promtool test rules`. Each case has a series that must raise its alert, and others that must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a shard without a leader, one whose pods are gone, and a handover
    interval: 1m
    input_series:
      - {series: 'paddock_leader{namespace="p",job="standby-only",pod="a"}', values: 0x70}
      - {series: 'paddock_leader{namespace="p",job="gone",pod="a"}', values: 1 1 stale}
      - {series: 'paddock_leader{namespace="p",job="fine",pod="a"}', values: 1x4 stale}
      - {series: 'paddock_leader{namespace="p",job="fine",pod="b"}', values: 0x6 1x70}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="PaddockNoLeader",job="standby-only"}', value: 1}
          - {labels: '{alertname="PaddockNoLeader",job="gone"}', value: 1}

  - name: no controller was ever scraped
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="PaddockNoLeader"}', value: 1}]

  - name: scale sets
    interval: 1m
    input_series:
      - {series: paddock_leader, values: 1x40}
      - {series: 'paddock_last_good_poll_timestamp_seconds{namespace="a",name="deaf"}', values: 0x40}
      - {series: 'paddock_last_good_poll_timestamp_seconds{namespace="a",name="fine"}', values: 0+60x40}
      - {series: 'paddock_last_good_poll_timestamp_seconds{namespace="a",name="draining"}', values: 0x40}
      # The leader changes while it is not ready.
      - {series: 'paddock_scale_set_ready{namespace="a",name="broken",pod="x"}', values: 0x30 stale}
      - {series: 'paddock_scale_set_ready{namespace="a",name="broken",pod="y"}', values: _x31 0x10}
      - {series: 'paddock_scale_set_ready{namespace="a",name="fine"}', values: 1x30 0x10}
      - {series: 'paddock_scale_set_ready{namespace="a",name="draining"}', values: 0x40}
      - series: 'paddock_scale_set_problem{namespace="a",name="draining",condition="Reconciling",reason="Deleting"}'
        values: 1x40
      - series: 'paddock_scale_set_problem{namespace="a",name="expiring",condition="Degraded",reason="CredentialsExpiring"}'
        values: 1x40
      - {series: 'paddock_oldest_queued_job_timestamp_seconds{namespace="a",name="stuck"}', values: 0x40}
      - {series: 'paddock_oldest_queued_job_timestamp_seconds{namespace="a",name="fine"}', values: 0+55x40}
      - {series: 'paddock_runners{namespace="a",name="full",state="busy"}', values: 10x10 9 10x30}
      - {series: 'paddock_max_runners{namespace="a",name="full"}', values: 10x40}
      - {series: 'paddock_runners{namespace="a",name="fine",state="busy"}', values: 2x40}
      - {series: 'paddock_runners{namespace="a",name="fine",state="idle"}', values: 18x40}
      - {series: 'paddock_max_runners{namespace="a",name="fine"}', values: 20x40}
      - {series: 'paddock_runners{namespace="a",name="off",state="busy"}', values: 0x40}
      - {series: 'paddock_max_runners{namespace="a",name="off"}', values: 0x40}
      - {series: 'paddock_runner_failures_total{namespace="a",name="crashing"}', values: 0+1x40}
      - {series: 'paddock_runner_failures_total{namespace="a",name="fine"}', values: 50x30 51x10}
      - {series: 'paddock_metric_overflows_total{namespace="a",name="wordy"}', values: 0x20 3x20}
      - {series: 'paddock_metric_overflows_total{namespace="a",name="fine"}', values: 0x40}
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="PaddockPollsFailing",name="deaf"}', value: 1}
          - {labels: '{alertname="PaddockScaleSetNotReady",name="broken"}', value: 1}
          - {labels: '{alertname="PaddockScaleSetDegraded",name="expiring"}', value: 1}
          - {labels: '{alertname="PaddockJobsWaiting",name="stuck"}', value: 1}
          - {labels: '{alertname="PaddockScaleSetFull",name="full"}', value: 1}
          - {labels: '{alertname="PaddockRunnersFailing",name="crashing"}', value: 1}
          - {labels: '{alertname="PaddockMetricsOverflow",name="wordy"}', value: 1}
    alert_rule_test:
      - alertname: PaddockScaleSetDegraded
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, name: expiring, reason: CredentialsExpiring}
            exp_annotations:
              summary: "a/expiring is degraded: CredentialsExpiring."
              description: "For the cause and the remedy, run: paddock status -n a"

  - name: GitHub
    interval: 1m
    input_series:
      - {series: paddock_leader, values: 1x40}
      - {series: 'paddock_github_requests_total{namespace="a",name="cut-off",code="202"}', values: 0+6x40}
      - {series: 'paddock_github_requests_total{namespace="a",name="cut-off",code="none"}', values: 0+1x40}
      - {series: 'paddock_github_requests_total{namespace="a",name="cut-off",code="502"}', values: 0+1x40}
      - {series: 'paddock_github_requests_total{namespace="a",name="fine",code="202"}', values: 0+6x40}
      - {series: 'paddock_github_requests_total{namespace="a",name="fine",code="404"}', values: 0+6x40}
      - {series: 'paddock_github_requests_total{namespace="a",name="fine",code="502"}', values: 0+1x40}
      - {series: 'paddock_github_rate_limited_total{namespace="a",name="limited"}', values: 0x30 1x10}
      - {series: 'paddock_github_rate_limited_total{namespace="a",name="fine"}', values: 0 9x40}
      - {series: 'paddock_github_rate_limit{namespace="a",name="low"}', values: 5000x40}
      - {series: 'paddock_github_rate_limit_remaining{namespace="a",name="low"}', values: 400x40}
      - {series: 'paddock_github_rate_limit_reset_timestamp_seconds{namespace="a",name="low"}', values: 3600x40}
      - {series: 'paddock_github_rate_limit{namespace="a",name="reset-since"}', values: 5000x40}
      - {series: 'paddock_github_rate_limit_remaining{namespace="a",name="reset-since"}', values: 400x40}
      - {series: 'paddock_github_rate_limit_reset_timestamp_seconds{namespace="a",name="reset-since"}', values: 600x40}
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="PaddockGitHubErrors",name="cut-off"}', value: 1}
          - {labels: '{alertname="PaddockGitHubRateLimited",name="limited"}', value: 1}
          - {labels: '{alertname="PaddockGitHubRateLimitLow",name="low"}', value: 1}

  - name: policies and tasks
    interval: 1m
    input_series:
      - {series: paddock_leader, values: 1x40}
      - {series: 'paddock_policies_refused{job="refusing"}', values: 0x20 1x20}
      - {series: 'paddock_policies_refused{job="fine"}', values: 1x20 0x20}
      - {series: 'paddock_task_restarts_total{job="restarting"}', values: 0x20 1x20}
      - {series: 'paddock_task_restarts_total{job="fine"}', values: 1x40}
      - {series: 'paddock_policy_failures_total{policy="once",hook="labels",kind="fuel"}', values: _x30 1x10}
      - {series: 'paddock_policy_failures_total{policy="often",hook="labels",kind="fuel"}', values: 1+1x40}
      - {series: 'paddock_policy_failures_total{policy="long-ago",hook="labels",kind="fuel"}', values: 7x40}
    promql_expr_test:
      - expr: count by (alertname, job, policy) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="PaddockPoliciesRefused",job="refusing"}', value: 1}
          - {labels: '{alertname="PaddockTaskRestarted",job="restarting"}', value: 1}
          - {labels: '{alertname="PaddockPolicyFailing",policy="once"}', value: 1}
          - {labels: '{alertname="PaddockPolicyFailing",policy="often"}', value: 1}
