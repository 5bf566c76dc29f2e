# A rule file for Prometheus, which the chart also wraps in a PrometheusRule. It uses no metric that a scale set's
# author can switch off. Each rule drops the pod's labels, so that a change of leader restarts no alert.
groups:
  - name: paddock
    rules:
      - alert: PaddockNoLeader
        expr: |
          (max by (namespace, job) (max_over_time(paddock_leader[1h])) unless max by (namespace, job) (paddock_leader == 1))
          or absent_over_time(paddock_leader[1h])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Paddock controller is acting, or none can be scraped.
          description: No new runners start without one. Look at the controller's pods, its log and its Lease.

      - alert: PaddockPollsFailing
        expr: |
          time() - max by (namespace, name) (paddock_last_good_poll_timestamp_seconds) > 300
          unless on (namespace, name) paddock_scale_set_problem{reason="Deleting"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has not heard from GitHub for over 5 minutes."
          description: "It learns of no new jobs. For the cause, run: paddock status -n {{ $labels.namespace }}"

      - alert: PaddockScaleSetNotReady
        expr: |
          max by (namespace, name) (paddock_scale_set_ready) == 0
          unless on (namespace, name) paddock_scale_set_problem{reason="Deleting"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is not ready."
          description: "For the cause and the remedy, run: paddock status -n {{ $labels.namespace }}"

      - alert: PaddockScaleSetDegraded
        expr: max by (namespace, name, reason) (paddock_scale_set_problem{condition="Degraded"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is degraded: {{ $labels.reason }}."
          description: "For the cause and the remedy, run: paddock status -n {{ $labels.namespace }}"

      - alert: PaddockJobsWaiting
        expr: time() - min by (namespace, name) (paddock_oldest_queued_job_timestamp_seconds) > 240
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs of {{ $labels.namespace }}/{{ $labels.name }} keep waiting over 4 minutes for a runner."
          description: "For the cause and the remedy, run: paddock status -n {{ $labels.namespace }}"

      - alert: PaddockScaleSetFull
        expr: |
          max by (namespace, name) (paddock_runners{state="busy"}) >= max by (namespace, name) (paddock_max_runners > 0) * 0.9
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} keeps at least 90% of its maxRunners busy."
          description: Jobs past the maximum wait on GitHub, where Paddock cannot count them. Consider raising it.

      - alert: PaddockRunnersFailing
        expr: sum by (namespace, name) (increase(paddock_runner_failures_total[15m])) >= 5
        labels: {severity: warning}
        annotations:
          summary: "Five or more runners of {{ $labels.namespace }}/{{ $labels.name }} failed in 15 minutes."
          description: The scale set's status.recentFailures has the latest causes.

      - alert: PaddockGitHubErrors
        expr: |
          sum by (namespace, name) (rate(paddock_github_requests_total{code=~"5..|none"}[10m]))
          / sum by (namespace, name) (rate(paddock_github_requests_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 20% of the requests of {{ $labels.namespace }}/{{ $labels.name }} to GitHub fail."
          description: Check GitHub's status and any proxy. The controller's log has the causes and the request ids.

      - alert: PaddockGitHubRateLimited
        expr: sum by (namespace, name) (increase(paddock_github_rate_limited_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "GitHub is rate limiting {{ $labels.namespace }}/{{ $labels.name }}."
          description: New runners wait until the limit resets. Give the scale set credentials that less else shares.

      - alert: PaddockGitHubRateLimitLow
        expr: |
          min by (namespace, name, resource) (
            paddock_github_rate_limit_remaining / paddock_github_rate_limit < 0.1
            and paddock_github_rate_limit_reset_timestamp_seconds > time()
          )
        labels: {severity: info}
        annotations:
          summary: "The credentials of {{ $labels.namespace }}/{{ $labels.name }} have under 10% of their rate limit left."
          description: Once it is used up, Paddock cannot sign in. Look for other tools that use the same credentials.

      - alert: PaddockPoliciesRefused
        expr: max by (namespace, job) (paddock_policies_refused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Paddock refuses its policy files.
          description: The last good policies stay in force until a restart. The controller's log names the mistake.

      - alert: PaddockPolicyFailing
        # A series begins with its first failure, which increase() does not see.
        expr: |
          sum by (policy, hook, kind) (
            increase(paddock_policy_failures_total[15m]) > 0
            or (paddock_policy_failures_total unless paddock_policy_failures_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.hook }} hook of the policy {{ $labels.policy }} has failed ({{ $labels.kind }})."
          description: Existing scale sets go on running jobs. `paddock explain` shows the failure.

      - alert: PaddockTaskRestarted
        expr: sum by (namespace, job) (increase(paddock_task_restarts_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A scale set's task panicked or stalled, and was started again.
          description: This is a fault in Paddock. The controller's log names the scale set. Please report it.

      - alert: PaddockMetricsOverflow
        expr: sum by (namespace, name) (increase(paddock_metric_overflows_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: "Some jobs of {{ $labels.namespace }}/{{ $labels.name }} are counted as (other)."
          description: Choose fewer labels in its listenerMetrics, or raise the controller's --metrics-max-label-sets.
