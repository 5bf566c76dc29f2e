//! ARC's metrics, and `spec.listenerMetrics`.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Endpoint, Fault, JobState, Kind, Port, Scenario, Setup, promtool};
use serde_json::json;

use super::AWKWARD;
use super::scrape::Scrape;

const STARTED: &str = "gha_started_jobs_total";
const COMPLETED: &str = "gha_completed_jobs_total";
const BUCKETS: &str = "0.01 0.05 0.1 0.5 1 2 3 4 5 6 7 8 9 10 12 15 18 20 25 30 40 50 60 70 80 90 100 110 120 150 \
                       180 210 240 300 360 420 480 540 600 900 1200 1800 2400 3000 3600 +Inf";

async fn start(name: &str, flags: &[&str]) -> Result<(Scenario, Port)> {
    let (s, port) = (Scenario::prepare(name, Setup::default()).await?, Port::reserve()?);
    s.controller.args(["--metrics-addr", &port.to_string()]).args(flags).start()?;
    Ok((s, port))
}

fn bounds(scrape: &Scrape, histogram: &str) -> String {
    let buckets = scrape.by("le", &format!("{histogram}_bucket"), "ci");
    buckets.into_iter().map(|(bound, _)| bound).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn arcs_metrics_count_each_job_once_and_end_with_their_scale_set() -> Result<()> {
    let (s, port) = start("gha", &[]).await?;
    s.tenant.apply(&s.manifest("ci").max(5)).await?;
    s.tenant.apply(&s.manifest("other").min(1)).await?;
    s.github.queue(2, &s.workload("ci"));
    s.github.queue(1, &s.workload("other"));
    let gauges = [
        ("gha_assigned_jobs", 2.0),
        ("gha_running_jobs", 2.0),
        ("gha_registered_runners", 2.0),
        ("gha_busy_runners", 2.0),
        ("gha_idle_runners", 0.0),
        ("gha_min_runners", 0.0),
        ("gha_max_runners", 5.0),
        ("gha_desired_runners", 2.0),
        ("gha_controller_pending_ephemeral_runners", 0.0),
        ("gha_controller_running_ephemeral_runners", 2.0),
        ("gha_controller_failed_ephemeral_runners", 0.0),
    ];
    let running = |m: &Scrape| {
        let started = (m.sum(STARTED, "ci"), m.sum(STARTED, "other"));
        started == (Some(2.0), Some(1.0)) && gauges.iter().all(|(name, value)| m.sum(name, "ci") == Some(*value))
    };
    let m = Scrape::until(&s, &port, "the gauges to show two running jobs", running).await?;
    assert_eq!(m.sum("gha_controller_running_listeners", "ci-listener"), Some(1.0));
    assert_eq!(m.sum("gha_max_runners", "other"), Some(2_147_483_647.0));

    // The jobs' ends are delivered again and again, in this session and in the next.
    s.quiet().await?;
    s.github.fail(Endpoint::Acknowledge, Fault::Status(500));
    let before = s.github.calls_to(Endpoint::Poll).len();
    s.github.jobs().iter().filter(|job| job.runs_on == "ci").for_each(|job| s.github.release(job.id));
    let delivered =
        async || Ok(s.github.calls_to(Endpoint::Poll)[before..].iter().filter(|poll| poll.status == Some(200)).count());
    let times = s.eventually("a redelivery", delivered, |times| *times >= 2).await?;
    s.github.expire_sessions();
    s.eventually("a redelivery to the next session", delivered, |later| *later > times + 1).await?;
    s.github.heal();
    s.jobs(2, JobState::Completed).await?;
    Scrape::until(&s, &port, "the jobs to end", |m| m.sum(COMPLETED, "ci") >= Some(2.0)).await?;
    s.quiet().await?;

    let (text, open) = (Scrape::of(&port, "*/*").await?, Scrape::of(&port, "application/openmetrics-text").await?);
    let namespace = s.tenant.namespace();
    let identity =
        format!(r#"actions_github_com_scale_set_name="ci",actions_github_com_scale_set_namespace="{namespace}""#);
    let set = format!(r#"enterprise="",name="ci",namespace="{namespace}",organization="acme",repository="""#);
    let job = |result: &str| {
        format!(
            r#"{identity},enterprise="",event_name="push",job_name="build",{result}organization="acme",repository="app""#
        )
    };
    let (started, ended) = (job(""), job(r#"job_result="succeeded","#));
    for line in [
        format!("gha_controller_failed_ephemeral_runners{{{set}}} 0"),
        format!("gha_max_runners{{{identity},{set}}} 5"),
        format!("{STARTED}{{{started}}} 2"),
        format!("{COMPLETED}{{{ended}}} 2"),
        format!("gha_job_startup_duration_seconds_count{{{started}}} 2"),
        format!("gha_job_execution_duration_seconds_bucket{{{ended},le=\"3600\"}} 2"),
    ] {
        for scrape in [&text, &open] {
            assert!(scrape.body.lines().any(|served| served == line), "{line} is not in:\n{}", scrape.body);
        }
    }
    let ran = s.github.jobs_in(JobState::Completed).into_iter().filter_map(|job| job.started_at.zip(job.finished_at));
    let seconds: i64 = ran.map(|(from, until)| until.as_second() - from.as_second()).sum();
    assert_eq!(text.sum("gha_job_execution_duration_seconds_sum", "ci"), Some(seconds as f64));
    assert_eq!(bounds(&text, "gha_job_startup_duration_seconds"), BUCKETS);
    assert!(text.head.contains("text/plain; version=0.0.4") && text.metrics().contains(STARTED));
    assert!(open.head.contains("application/openmetrics-text") && open.metrics().contains("gha_started_jobs"));
    assert!(open.body.ends_with("# EOF\n") && !text.body.contains("# EOF"));
    promtool(&["check", "metrics"], &text.body)?;

    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    let m = Scrape::until(&s, &port, "the series of ci to end", |m| !m.body.contains("name=\"ci")).await?;
    assert_eq!(m.sum(STARTED, "other"), Some(1.0));
    s.finish()
}

#[tokio::test]
async fn listener_metrics_apply_at_once_and_jobs_text_makes_few_and_safe_series() -> Result<()> {
    let (s, port) = start("listener-metrics", &["--metrics-max-label-sets=2"]).await?;
    let run = async |name: &str, total: f64| {
        s.github.queue(1, &s.workload("ci").display_name(name).lasting(Duration::ZERO));
        Scrape::until(&s, &port, "the job to be counted", |m| m.sum(COMPLETED, "ci") == Some(total)).await
    };
    let counters = json!({COMPLETED: {"labels": ["job_name", "job_result"]}});
    s.tenant.apply(&s.manifest("ci").spec("listenerMetrics", json!({"counters": counters}))).await?;
    run(AWKWARD, 1.0).await?;
    run(&"é".repeat(5000), 2.0).await?;
    run("third", 3.0).await?;
    let m = run("fourth", 4.0).await?;
    let escaped = r#"say \"hi\" \\ \\u{1b}[31mred\\u{202e} forged_metric 1  "#;
    let expected = [(escaped.to_owned(), 1.0), ("é".repeat(126) + "...", 1.0), ("(other)".to_owned(), 2.0)];
    assert_eq!(m.by("job_name", COMPLETED, "ci"), expected);
    assert!(m.by("job_result", COMPLETED, "ci").iter().all(|(result, _)| result == "succeeded"));
    assert_eq!(m.sum("paddock_metric_overflows_total", "ci"), Some(2.0));
    let of_listener = |name: &&str| name.starts_with("gha_") && !name.starts_with("gha_controller_");
    assert_eq!(m.metrics().into_iter().filter(of_listener).collect::<Vec<_>>(), [COMPLETED]);
    promtool(&["check", "metrics"], &m.body)?;

    let session = s.github.sessions();
    let chosen = json!({
        "counters": counters,
        "gauges": {"gha_max_runners": {"labels": []}, "gha_nonsense": {"labels": ["name"]}},
        "histograms": {"gha_job_startup_duration_seconds": {
            "labels": ["job_workflow_name", "job_workflow_target", "job_workflow_name", "runner id"],
            "buckets": [600, 0.5, 600],
        }},
    });
    s.tenant.apply(&s.manifest("ci").max(3).spec("listenerMetrics", chosen)).await?;
    Scrape::until(&s, &port, "the gauge to appear", |m| m.sum("gha_max_runners", "ci") == Some(3.0)).await?;
    let m = run(AWKWARD, 5.0).await?;
    assert_eq!(bounds(&m, "gha_job_startup_duration_seconds"), "0.5 600 +Inf");
    let labels = json!({
        "actions_github_com_scale_set_name": "ci",
        "actions_github_com_scale_set_namespace": s.tenant.namespace(),
        "job_workflow_name": "ci",
        "job_workflow_target": "heads/main",
    });
    assert_eq!(json!(m.samples("gha_job_startup_duration_seconds_count", "ci")[0].labels), labels);
    assert_eq!(s.github.sessions(), session);

    let complaint = async || {
        let events = s.tenant.list(Kind::EVENT).await?.into_iter();
        Ok(events
            .filter(|event| event["reason"] == "InvalidListenerMetrics")
            .map(|e| e.to_string())
            .collect::<String>())
    };
    let names_both = |text: &String| text.contains("no gauge `gha_nonsense`") && text.contains("no label `runner id`");
    s.eventually("an Event that names what is ignored", complaint, names_both).await?;
    s.finish()
}
