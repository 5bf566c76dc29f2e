//! Following a job: `--watch` and `--run`.

use std::process::Command;

use anyhow::{Context, Result};
use paddock_e2e::{JobState, Kind, Process, Scenario, paddock_binary};
use serde_json::{Value, json};

use super::{UNRULY, has_row, is_plain, status};

/// Its output is in the log of this name.
fn watch(s: &Scenario, name: &str, arguments: &[&str]) -> Result<Process> {
    let mut command = Command::new(paddock_binary()?);
    command.args(["status", "--watch", "-n", s.tenant.namespace()]).args(arguments);
    s.controller.files().spawn(name, command.env_clear().env("KUBECONFIG", s.cluster.admin_kubeconfig()))
}

#[tokio::test]
async fn a_watch_follows_a_job_and_its_run_leads_to_its_pod() -> Result<()> {
    let s = Scenario::start("watch").await?;
    let _watches = (watch(&s, "json", &["-o", "json"])?, watch(&s, "text", &["ci"])?);
    let output = |name: &str| anyhow::Ok(std::fs::read_to_string(s.controller.files().log_path(name))?);
    let latest = async || {
        let whole = output("json")?.rsplit_once('\n').map(|(whole, _)| whole.to_owned()).unwrap_or_default();
        Ok(whole.lines().last().map(serde_json::from_str::<Value>).transpose()?.unwrap_or_default())
    };
    s.eventually("an empty list", latest, |now| *now == json!({"scaleSets": []})).await?;

    s.tenant.apply(&s.manifest("ci")).await?;
    s.github.queue(2, &s.workload("ci").repository("acme/shop").display_name(UNRULY));
    let jobs = s.jobs(2, JobState::Running).await?;
    let (run, runner) = (jobs[0].workflow_run_id, jobs[0].runner.clone().context("no runner")?);
    s.eventually("two running jobs", latest, |now| now["scaleSets"][0]["queue"]["running"] == 2).await?;
    let row = format!("{runner} Busy {run} acme/shop build");
    s.eventually("the job's row", async || output("text"), |text| has_row(text, &row)).await?;

    let pod = s.tenant.require(Kind::POD, &runner).await?;
    let node = pod["spec"]["nodeName"].as_str().context("no node")?;
    let text = status(&s, &format!("--run https://github.com/acme/shop/actions/runs/{run}/job/5?pr=1"), 0).await?;
    let namespace = s.tenant.namespace();
    assert!(has_row(&text, &format!("{namespace} ci {runner} {runner} Running {node} acme/shop")), "{text}");
    assert!(text.contains(&format!("kubectl logs {runner} -n {namespace}")), "{text}");
    let found: Value = serde_json::from_str(&status(&s, &format!("--run {run} -o json"), 0).await?)?;
    assert_eq!((&found["runners"][0]["pod"], &found["runners"][1]), (&json!(runner), &Value::Null));

    s.github.release_all();
    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    s.eventually("the scale set to leave the list", latest, |now| *now == json!({"scaleSets": []})).await?;
    let documents = output("json")?;
    assert!(
        documents.lines().zip(documents.lines().skip(1)).all(|(one, next)| one != next),
        "only changes are printed"
    );
    assert!(is_plain(&documents) && is_plain(&output("text")?));
    s.finish()
}
