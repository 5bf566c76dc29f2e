//! What goes wrong in the field, by the rule that must hold. `docs/reliability.md` has the same headings.

mod capacity;
mod demand;
mod github_record;
mod listening;
mod names;
mod protection;
mod starting;
mod throttling;
mod upgrades;

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Endpoint, JobState, Kind, Runner, Scenario, items};
use serde_json::Value;

/// Runs one more job on `ci`, which is how a test shows that the scale set has healed.
async fn serves_a_job(s: &Scenario) -> Result<()> {
    let jobs = s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    let state = async || Ok(s.github.job(jobs[0]).map(|job| job.state));
    s.eventually("a further job to complete", state, |state| *state == Some(JobState::Completed)).await.map(drop)
}

/// Waits until GitHub's only runner is an idle one other than `old`.
async fn replaced(s: &Scenario, old: &str) -> Result<Runner> {
    let runners = async || Ok((s.github.runners(), s.github.idle_runners()));
    let is_new = |(all, idle): &(Vec<Runner>, Vec<Runner>)| all == idle && all.len() == 1 && all[0].name != old;
    Ok(s.eventually(&format!("a runner in place of {old}"), runners, is_new).await?.0.remove(0))
}

/// Waits for `Degraded=True` on `ci`, with all of `words` in its reason or message.
async fn degraded(s: &Scenario, words: &[&str]) -> Result<()> {
    let found = s.condition(&s.tenant, "ci", "Degraded", |condition| {
        condition.is_true() && words.iter().all(|word| condition.reason == *word || condition.message.contains(word))
    });
    found.await.map(drop)
}

async fn healthy(s: &Scenario) -> Result<()> {
    s.condition(&s.tenant, "ci", "Degraded", |condition| condition.is_false()).await?;
    s.ready("ci").await.map(drop)
}

/// Waits until the newest of `ci`'s recent failures has this reason, and gives them all.
async fn failures(s: &Scenario, reason: &str) -> Result<Vec<Value>> {
    let failures = async || {
        let set = s.tenant.require(Kind::SCALE_SET, "ci").await?;
        Ok(items(&set["status"]["recentFailures"]).cloned().collect::<Vec<_>>())
    };
    let is_newest = |found: &Vec<Value>| found.first().is_some_and(|failure| failure["reason"] == reason);
    s.eventually(&format!("a failure with the reason {reason}"), failures, is_newest).await
}

/// Waits until GitHub has had at least `count` calls of an endpoint.
async fn called(s: &Scenario, count: usize, endpoint: Endpoint) -> Result<()> {
    let calls = async || Ok(s.github.calls_to(endpoint).len());
    s.eventually(&format!("{count} calls of {endpoint:?}"), calls, |calls| *calls >= count).await.map(drop)
}

fn registrations(s: &Scenario) -> usize {
    s.github.calls_to(Endpoint::GenerateJitConfig).len()
}
