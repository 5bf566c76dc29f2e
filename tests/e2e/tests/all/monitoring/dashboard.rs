//! A run with some of everything, as a real Prometheus sees it.

use std::time::Duration;

use anyhow::{Context, Result};
use paddock_e2e::{Behaviour, Endpoint, Fault, JobState, Kind, Object, Port, Prometheus, Scenario, Setup, items};
use serde_json::{Value, json};

use super::scrape::Scrape;
use super::{AWKWARD, RATE_LIMITED, add_failing_policy, render};
use crate::charts::helm::find;

const MANUAL: &str = include_str!("../../../../../docs/monitoring.md");

#[tokio::test]
async fn every_panel_shows_data_and_every_alert_reads_metrics_that_exist() -> Result<()> {
    let on = json!({"enabled": true});
    let chart = render("helm4", json!({"prometheusRule": on, "grafanaDashboard": on})).await?;
    let (rules, holder) = (&find(&chart, "PrometheusRule", "")?["spec"], find(&chart, "ConfigMap", "-dashboard")?);
    assert_eq!(holder.label("grafana_dashboard"), Some("1"));
    let dashboard: Value = serde_json::from_str(holder["data"]["paddock.json"].as_str().context("no dashboard")?)?;

    let (s, port) = (Scenario::prepare("dashboard", Setup::default()).await?, Port::reserve()?);
    add_failing_policy(&s, "no")?;
    s.github.configure(|settings| settings.rate_limit_remaining = 250);
    s.controller.args(["--metrics-addr", &port.to_string()]).start()?;
    s.tenant.apply(&s.manifest("ci").max(4).label("cursed", "true")).await?;
    s.tenant.apply(&s.manifest("broken").spec("githubConfigSecret", "absent")).await?;
    let prometheus = Prometheus::start(&port, rules).await?;
    run(&s, &port, &prometheus).await?;

    let namespace = s.tenant.namespace();
    let filled = |query: &Value| {
        let query = query.as_str().unwrap_or_default().replace("$__rate_interval", "10m");
        query.replace("$namespace", namespace).replace("$name", "(ci|broken)")
    };
    for panel in items(&dashboard["panels"]).filter(|panel| panel["type"] != "row") {
        assert_ne!(items(&panel["targets"]).count(), 0, "{}", panel["title"]);
        for target in items(&panel["targets"]) {
            // A fallback must not hide a query that finds nothing.
            shown(&s, &prometheus, &filled(&target["expr"]).replace(" or vector(0)", "")).await?;
        }
    }
    for variable in items(&dashboard["templating"]["list"]).filter(|variable| variable["type"] == "query") {
        let query = filled(&variable["query"]);
        let arguments = query.strip_prefix("label_values(").and_then(|rest| rest.strip_suffix(')')?.rsplit_once(", "));
        let (selector, label) = arguments.context("a variable is not label_values(SELECTOR, LABEL)")?;
        assert!(shown(&s, &prometheus, selector).await?.iter().all(|(labels, _)| labels[label].is_string()));
    }

    let scrape = Scrape::of(&port, "*/*").await?;
    for rule in items(&rules["groups"][0]["rules"]) {
        assert!(MANUAL.contains(&format!("`{}`", rule["alert"].as_str().unwrap_or_default())), "{}", rule["alert"]);
        let words = rule["expr"].as_str().unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for metric in words.filter(|word| word.starts_with("paddock_")) {
            assert!(scrape.metrics().contains(metric), "{} reads {metric}", rule["alert"]);
        }
    }
    for metric in scrape.metrics() {
        assert!(MANUAL.contains(&format!("`{metric}`")), "docs/monitoring.md lacks {metric}");
    }
    for alert in [
        r#"alertname="PaddockScaleSetNotReady",name="broken""#,
        r#"alertname="PaddockGitHubRateLimited",name="ci""#,
        r#"alertname="PaddockGitHubRateLimitLow",name="ci""#,
        r#"alertname="PaddockPolicyFailing",policy="site""#,
    ] {
        shown(&s, &prometheus, &format!("ALERTS{{{alert}}}")).await?;
    }

    // The three ways in which ARC's sample dashboard picks a scale set.
    let (name, in_namespace) = (r#"actions_github_com_scale_set_name="ci""#, format!("namespace=\"{namespace}\""));
    shown(&s, &prometheus, &format!("gha_desired_runners{{{name},{in_namespace}}}")).await?;
    shown(&s, &prometheus, &format!("gha_controller_pending_ephemeral_runners{{name=\"ci\",{in_namespace}}}")).await?;
    let selector = format!("gha_started_jobs_total{{{name},actions_github_com_scale_set_{in_namespace}}}");
    let started = shown(&s, &prometheus, &selector).await?;
    assert_eq!(started[0].0["job_name"], r#"say "hi" \ \u{1b}[31mred\u{202e} forged_metric 1  "#);
    s.finish()
}

/// Waits until the query gives a number.
async fn shown(s: &Scenario, prometheus: &Prometheus, query: &str) -> Result<Vec<(Value, f64)>> {
    let has_data = |found: &Vec<(Value, f64)>| found.iter().any(|(_, value)| value.is_finite());
    s.eventually(&format!("data for {query}"), async || prometheus.query(query).await, has_data).await
}

/// Two jobs end, with a scrape between them so that there are rates. A third waits for a pod that does not start.
async fn run(s: &Scenario, port: &Port, prometheus: &Prometheus) -> Result<()> {
    let workload = s.workload("ci").display_name(AWKWARD).lasting(Duration::ZERO);
    s.github.queue(1, &workload);
    shown(s, prometheus, "gha_completed_jobs_total == 1").await?;

    s.github.fail_next(1, Endpoint::GenerateJitConfig, RATE_LIMITED);
    s.github.fail_next(1, Endpoint::Poll, Fault::Cut);
    s.node.behave_next(1, Behaviour::Exits(1));
    s.github.queue(1, &workload);
    let ended = s.jobs(2, JobState::Completed).await?;
    s.children(0, Kind::POD, "ci").await?;

    s.node.behave(Behaviour::NeverStarts);
    s.github.queue(1, &workload);
    let waiting = s.jobs(1, JobState::Assigned).await?;
    let since = waiting[0].assigned_at.map(|time| time.as_second() as f64);
    let stuck = |m: &Scrape| {
        m.sum("paddock_oldest_queued_job_timestamp_seconds", "ci") == since
            && m.sum("paddock_job_wait_seconds_count", "ci") == Some(2.0)
            && m.sum("paddock_job_to_pod_seconds_count", "ci") == Some(2.0)
            && m.by("state", "paddock_runners", "ci").contains(&("starting".into(), 1.0))
            && (m.sum("paddock_scale_set_ready", "ci"), m.sum("paddock_scale_set_ready", "broken"))
                == (Some(1.0), Some(0.0))
    };
    let m = Scrape::until(s, port, "the third job to wait", stuck).await?;
    for (metric, expected) in [
        ("paddock_queued_jobs", 1.0),
        ("paddock_runner_failures_total", 1.0),
        ("paddock_github_rate_limited_total", 1.0),
        ("paddock_github_rate_limit", 5000.0),
        ("paddock_github_rate_limit_remaining", 250.0),
    ] {
        assert_eq!(m.sum(metric, "ci"), Some(expected), "{metric}");
    }
    let waits = ended.iter().filter_map(|job| Some(job.started_at?.duration_since(job.queued_at).as_secs_f64()));
    let waited = m.sum("paddock_job_wait_seconds_sum", "ci").context("no waits")?;
    assert!((waited - waits.sum::<f64>()).abs() < 1e-6, "{waited}");
    assert!(m.sum("paddock_job_to_pod_seconds_sum", "ci") > Some(0.0));
    let requests = m.samples("paddock_github_requests_total", "ci");
    for (operation, code) in [("registration_token", "201"), ("register_runner", "429"), ("poll", "none")] {
        let found = requests.iter().find(|it| it.labels["operation"] == operation && it.labels["code"] == code);
        assert_eq!(found.map(|sample| sample.value), Some(1.0), "{operation} {code} in {requests:?}");
    }
    Ok(())
}
