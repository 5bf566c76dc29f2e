//! Slows the creation of runners while they keep failing, so that registrations are not burnt.

use jiff::{SignedDuration, Timestamp};
use paddock_api::{pod::Cause, runner_set::RunnerSet};

use super::attempts::{Attempts, Setback, back_off};
use crate::Failure;

const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(5);
/// From this many failed rounds on, one runner at a time has to prove the template.
const PROBING_FROM: u32 = 3;
/// The runner's exit code when GitHub has retired its version.
const OUTDATED_EXIT_CODE: i32 = 7;

#[derive(Debug, Default)]
pub(crate) struct Brake {
    /// Counts up for ever. Runners that start together fail together, and count as one failure.
    round: u64,
    /// Rounds in a row whose runners failed before taking a job.
    strikes: u32,
    last: Option<(Timestamp, Cause)>,
    /// The launch itself failed, at GitHub or the API server.
    pub(crate) launch: Option<Setback>,
    /// The runner set and template that the strikes were earned by.
    revision: Option<(String, String)>,
}

impl Brake {
    pub(crate) fn round(&self) -> u64 {
        self.round
    }

    /// A new template gets a fresh start.
    pub(crate) fn follow(&mut self, current: Option<&RunnerSet>) {
        let revision = current.map(|set| (set.metadata.uid.clone(), set.spec.revision.applied.template.clone()));
        if self.revision != revision {
            self.revision = revision;
            self.forgive();
        }
    }

    pub(crate) fn forgive(&mut self) {
        *self = Self { round: self.round + 1, revision: self.revision.take(), ..Self::default() };
    }

    /// A runner of `round` failed before it took a job.
    pub(crate) fn strike(&mut self, round: u64, cause: Cause, now: Timestamp) {
        if round == self.round {
            self.round += 1;
            self.strikes = self.strikes.saturating_add(1);
            self.last = Some((now, cause));
        }
    }

    /// Launches that fail together are one setback, which lasts as long as any of them was told to wait.
    pub(crate) fn launch_failed(&mut self, failure: &Failure, attempts: &mut Attempts, now: Timestamp) {
        let Some(setback) = self.launch.as_mut().filter(|setback| setback.retry_at > now) else {
            self.launch = Some(attempts.after(self.launch.as_ref(), failure.clone(), now));
            return;
        };
        if let Some(pause) = failure.ordered_pause() {
            setback.retry_at = setback.retry_at.max(now.saturating_add(pause).unwrap_or(now));
            setback.failure = failure.clone();
        }
    }

    /// An overloaded server lets some requests through, which is no leave to send more.
    pub(crate) fn launch_succeeded(&mut self, now: Timestamp) {
        self.launch.take_if(|setback| setback.retry_at <= now || setback.failure.ordered_pause().is_none());
    }

    /// A runner took a job, or one launched since the last strike has stayed up.
    pub(crate) fn proven(&mut self) {
        self.strikes = 0;
        self.last = None;
    }

    pub(crate) fn is_outdated(&self) -> bool {
        self.last.as_ref().is_some_and(|(_, cause)| cause.exit_code == Some(OUTDATED_EXIT_CODE))
    }

    pub(crate) fn is_probing(&self) -> bool {
        self.strikes >= PROBING_FROM || self.is_outdated()
    }

    /// The cause of the last failure, once it has happened more than once.
    pub(crate) fn cause(&self) -> Option<&Cause> {
        self.last.as_ref().filter(|_| self.strikes > 1 || self.is_outdated()).map(|(_, cause)| cause)
    }

    /// When the next runner may be created.
    pub(crate) fn released_at(&self, outdated_retry: SignedDuration) -> Option<Timestamp> {
        let pause = if self.is_outdated() { outdated_retry } else { back_off(self.strikes, LONGEST_PAUSE) };
        let after_strike = self.last.as_ref().map(|(at, _)| *at + pause);
        after_strike.max(self.launch.as_ref().map(|setback| setback.retry_at))
    }
}
