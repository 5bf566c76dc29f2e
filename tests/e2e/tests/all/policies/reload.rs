//! The policy files change under a running controller.

use anyhow::{Context, Result};
use paddock_e2e::{Condition, JobState, Kind, Object, Scenario};
use serde_json::{Value, json};

use super::{CONFIG, PUPPET, deploy, explained, labelled, paddock, start};

fn centre(value: &str) -> Value {
    json!({"settings": {"labels": [["centre", value]]}})
}

async fn degraded(s: &Scenario) -> Result<String> {
    Ok(s.condition(&s.tenant, "ci", "Degraded", Condition::is_true).await?.message)
}

#[tokio::test]
async fn a_swap_takes_effect_without_a_restart_and_replaces_and_renames_nothing() -> Result<()> {
    let s = start("swap", centre("old")).await?;
    s.tenant.apply(&s.manifest("ci").min(2)).await?;
    let runners = s.idle_runners(2).await?;
    s.quiet().await?;
    let (objects, sessions) = (s.tenant.inventory().await?, s.github.sessions());

    // This one would replace runners whenever it was asked.
    deploy(&s, json!({"settings": {"labels": [["centre", "new"]], "name": "other", "replace": true}}), PUPPET)?;
    labelled(&s, 1, Kind::RUNNER_SET, "new").await?;
    labelled(&s, 1, Kind::LISTENER, "new").await?;
    s.quiet().await?;
    assert_eq!(s.github.runners(), runners);
    assert_eq!(s.github.sessions(), sessions);
    assert_eq!(s.tenant.inventory().await?, objects);

    s.github.queue(1, &s.workload("ci"));
    let pods = s.children(3, Kind::POD, "ci").await?;
    let newest = pods.iter().find(|pod| pod.name().starts_with("other-")).context("no pod has the new name")?;
    assert_eq!(newest.label("centre"), Some("new"));
    s.finish()
}

#[tokio::test]
async fn a_broken_chain_leaves_the_last_good_one_in_force_until_it_is_mended() -> Result<()> {
    let s = start("broken", centre("good")).await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;
    let chain: Value = serde_json::from_str(&paddock(&s, &format!("policy inspect {CONFIG} -o json"), 0).await?)?;
    let active = chain["digest"].as_str().context("no digest")?;

    deploy(&s, centre("broken"), b"junk")?;
    let message = degraded(&s).await?;
    let refused = message.split_once("(refused ").and_then(|(_, rest)| rest.get(..64));
    assert!(refused.is_some_and(|hex| hex != active && hex.bytes().all(|b| b.is_ascii_hexdigit())), "{message}");
    assert!(message.contains(&format!("active {active}")) && message.contains("policy site"), "{message}");
    // A new scale set has no stored decision, so only a chain in force can label it.
    s.tenant.apply(&s.manifest("later").min(1)).await?;
    assert_eq!(s.children(1, Kind::POD, "later").await?[0].label("centre"), Some("good"));

    deploy(&s, centre("mended"), PUPPET)?;
    labelled(&s, 1, Kind::RUNNER_SET, "mended").await?;
    s.condition(&s.tenant, "ci", "Degraded", Condition::is_false).await?;
    s.finish()
}

#[tokio::test]
async fn after_a_restart_with_only_a_broken_chain_jobs_still_run() -> Result<()> {
    let s = start("broken-start", centre("good")).await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;
    s.controller.terminate().await?;
    deploy(&s, centre("broken"), b"junk")?;
    s.controller.start()?;

    assert!(degraded(&s).await?.contains("active none"));
    s.github.queue(2, &s.workload("ci"));
    s.jobs(2, JobState::Running).await?;
    labelled(&s, 2, Kind::POD, "good").await?;
    explained(&s, &["no policy config has loaded"]).await?;
    s.github.release_all();
    s.jobs(2, JobState::Completed).await?;
    s.finish()
}
