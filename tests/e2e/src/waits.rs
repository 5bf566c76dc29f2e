//! What a test can wait for. Each wait fails at once if the controller crashes, and otherwise
//! gives up with the last value it saw and the end of the controller's log.

use std::fmt::Debug;

use anyhow::{Result, anyhow};
use paddock_sandbox::github::{Endpoint, Job, JobState, Runner};
use paddock_sandbox::{Condition, Kind, Tenant, eventually};
use serde_json::Value;

use crate::Scenario;

impl Scenario {
    /// Probes until `accept` holds, and returns that value.
    pub async fn eventually<T: Debug>(
        &self,
        what: &str,
        probe: impl AsyncFnMut() -> Result<T>,
        accept: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let running = async || Ok(self.controller.ensure_not_crashed());
        tokio::select! {
            outcome = eventually(what, probe, accept) => {
                outcome.map_err(|error| anyhow!("{error:#}\n\n{}", self.log_tail()))
            }
            Ok(Err(crash)) = eventually("a crash", running, Result::is_err) => {
                Err(crash.context(format!("while waiting for {what}")))
            }
        }
    }

    /// Waits until a condition of a scale set's current generation is accepted.
    pub async fn condition(
        &self,
        tenant: &Tenant,
        scale_set: &str,
        kind: &str,
        accept: impl Fn(&Condition) -> bool,
    ) -> Result<Condition> {
        let what = format!("the expected {kind} condition on {scale_set}");
        let probe = async || tenant.condition(scale_set, kind).await;
        let found = self.eventually(&what, probe, |c| c.as_ref().is_some_and(&accept)).await?;
        Ok(found.unwrap_or_default())
    }

    /// Waits for `Ready=True` on a scale set of the first tenant.
    pub async fn ready(&self, scale_set: &str) -> Result<Condition> {
        self.condition(&self.tenant, scale_set, "Ready", Condition::is_true).await
    }

    /// Waits for `Ready=False` with a message that holds all of `words`.
    pub async fn not_ready(&self, scale_set: &str, words: &[&str]) -> Result<Condition> {
        let explains = |c: &Condition| c.is_false() && words.iter().all(|w| c.message.contains(w));
        let found = self.condition(&self.tenant, scale_set, "Ready", explains).await;
        found.map_err(|error| anyhow!("expected Ready=False with {words:?}, but {error:#}"))
    }

    /// Waits until exactly `count` jobs are in a state.
    pub async fn jobs(&self, count: usize, state: JobState) -> Result<Vec<Job>> {
        let in_state = |jobs: &Vec<JobState>| jobs.iter().filter(|s| **s == state).count() == count;
        let states = async || Ok(self.github.jobs().iter().map(|job| job.state).collect());
        self.eventually(&format!("{count} jobs to be {state:?}"), states, in_state).await?;
        Ok(self.github.jobs_in(state))
    }

    /// Waits until exactly `count` runners are connected to GitHub and have no job.
    pub async fn idle_runners(&self, count: usize) -> Result<Vec<Runner>> {
        let idle = async || Ok(self.github.idle_runners());
        self.eventually(&format!("{count} idle runners"), idle, |idle| idle.len() == count).await
    }

    /// Waits until a scale set of the first tenant has exactly `count` children of a kind,
    /// counting those that are being deleted.
    pub async fn children(&self, count: usize, kind: Kind<'_>, set: &str) -> Result<Vec<Value>> {
        let what = format!("{set} to have {count} of kind {}", kind.name);
        let children = async || self.tenant.children(kind, set).await;
        self.eventually(&what, children, |found| found.len() == count).await
    }

    /// Waits until an object of the first tenant no longer exists.
    pub async fn gone(&self, kind: Kind<'_>, name: &str) -> Result<()> {
        let object = async || self.tenant.get(kind, name).await;
        self.eventually(&format!("{} {name} to go", kind.name), object, Option::is_none).await?;
        Ok(())
    }

    /// Waits until GitHub has answered `count` further polls with no message. This is how a test
    /// gives the controller time to do something wrong.
    pub async fn empty_polls(&self, count: usize) -> Result<()> {
        let before = self.github.calls_to(Endpoint::Poll).len();
        let empty = async || {
            let polls = self.github.calls_to(Endpoint::Poll);
            Ok(polls.iter().skip(before).filter(|poll| poll.status == Some(202)).count())
        };
        self.eventually(&format!("{count} empty polls"), empty, |seen| *seen >= count).await?;
        Ok(())
    }

    /// Waits until the controller lets two empty polls for each listener pass without a write.
    pub async fn quiet(&self) -> Result<()> {
        let writes = async || {
            let audit = self.controller.audit()?;
            self.empty_polls(2 * self.github.sessions().len().max(1)).await?;
            audit.writes()
        };
        self.eventually("the controller to stop writing", writes, Vec::is_empty).await.map(drop)
    }
}
