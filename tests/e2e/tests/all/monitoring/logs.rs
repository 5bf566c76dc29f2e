//! The controller's log.

use std::time::Duration;

use anyhow::{Context, Result};
use paddock_e2e::{Condition, Endpoint, Fault, JobState, Scenario, Setup};
use serde_json::Value;

use super::{AWKWARD, add_failing_policy};

const DEFUSED: &str = r#"\u{1b}[31mred\u{202e} forged_metric 1"#;

async fn logged(s: &Scenario, text: &str) -> Result<String> {
    s.eventually(text, async || Ok(s.controller.logs()), |log| log.contains(text) && log.ends_with('\n')).await
}

#[tokio::test]
async fn the_json_log_is_quiet_until_one_scale_set_asks_for_debug() -> Result<()> {
    let s = Scenario::prepare("log-json", Setup::default()).await?;
    s.controller.args(["--log-format=json"]).start()?;
    let run = async |total: usize| {
        for name in ["ci", "other"] {
            s.github.queue(1, &s.workload(name).display_name(AWKWARD).lasting(Duration::ZERO));
        }
        s.jobs(total, JobState::Completed).await?;
        s.quiet().await
    };
    for name in ["ci", "other"] {
        s.tenant.apply(&s.manifest(name)).await?;
        s.ready(name).await?;
    }
    s.quiet().await?;
    let calm = s.controller.logs();
    run(2).await?;
    assert_eq!(s.controller.logs(), calm);

    // The sign-in that follows runs in a task of its own, and handles every kind of token.
    s.tenant.apply(&s.manifest("ci").annotation("paddock/log-level", "Debug ")).await?;
    logged(&s, "DEBUG").await?;
    s.github.expire_admin_tokens();
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(3, JobState::Completed).await?;
    run(5).await?;

    s.tenant.apply(&s.manifest("ci").annotation("paddock/log-level", "loud")).await?;
    s.condition(&s.tenant, "ci", "Degraded", |c: &Condition| c.message.contains("paddock/log-level")).await?;
    let log = logged(&s, "InvalidAnnotation").await?;
    run(7).await?;
    assert_eq!(s.controller.logs().matches("DEBUG").count(), log.matches("DEBUG").count());

    let lines: Vec<Value> = log.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let debug: Vec<&Value> = lines.iter().filter(|line| line["level"] == "DEBUG").collect();
    assert!(debug.iter().all(|line| line["scale_set"] == format!("{}/ci", s.tenant.namespace())), "{log}");
    assert!(debug.iter().any(|line| line["operation"] == "service_token" && line["status"] == 200), "{log}");
    assert!(debug.iter().any(|line| line["job"].as_str().is_some_and(|job| job.contains(DEFUSED))), "{log}");
    s.finish()
}

#[tokio::test]
async fn a_text_line_names_its_scale_set_and_request_and_holds_only_text() -> Result<()> {
    let s = Scenario::prepare("log-text", Setup::default()).await?;
    add_failing_policy(&s, AWKWARD)?;
    s.controller.args(["--log-level=warn"]).start()?;
    s.github.fail_next(1, Endpoint::CreateSession, Fault::Status(500));
    s.tenant.apply(&s.manifest("ci").label("cursed", "true")).await?;
    s.ready("ci").await?;
    let warnings = logged(&s, "cannot open a message session").await?;
    let (prefix, request) =
        (format!(" WARN [{}/ci] ", s.tenant.namespace()), &s.github.calls_to(Endpoint::CreateSession)[0]);
    assert!(!warnings.contains(" INFO "), "{warnings}");
    let its_own = || warnings.lines().filter(|line| line.contains(&prefix));
    let failure = its_own().find(|line| line.contains("message session")).context("no failure")?;
    assert!(failure.contains(&format!(" status=500 request_id={}", request.request_id)), "{failure}");
    assert!(its_own().any(|line| line.contains("policy site failed") && line.contains(DEFUSED)), "{warnings}");

    s.tenant.apply(&s.manifest("ci").annotation("paddock/log-level", "debug")).await?;
    logged(&s, "DEBUG").await?;
    s.github.queue(1, &s.workload("ci").display_name(AWKWARD));
    let log = logged(&s, "a job has started").await?;
    assert!(log.contains(r#" job="say \"hi\" \\ \\u{1b}[31mred"#), "{log}");
    assert!(log.lines().all(|line| line.starts_with(|c: char| c.is_ascii_digit())), "{log}");
    assert!(!log.contains(['\u{1b}', '\u{202e}', '\r']), "{log}");
    s.finish()
}
