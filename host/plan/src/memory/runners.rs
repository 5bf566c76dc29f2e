//! What is known of each runner beyond its objects: its job, its registration, how it ended.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use paddock_api::{
    Kind,
    pod::{Cause, Pod, PodState},
    runner::{Job, Runner},
    scale_set::RunnerFailure,
    tuning::Tuning,
};

use crate::{Action, ActionKey, FailureClass, JobRunner, Launch, Memory, Observed, Outcome, Verb};

const FAILURES_KEPT: usize = 5;
/// A runner that stays up this long shows that the template works.
pub(crate) const PROOF: SignedDuration = SignedDuration::from_secs(10);
/// How long after a clean exit GitHub's word of the job's end is waited for, if its start was heard of.
const COMPLETION_LAG: SignedDuration = SignedDuration::from_secs(60);
/// The same if it was not: the runner may have had no job, and then its replacement should not wait long.
const START_LAG: SignedDuration = SignedDuration::from_secs(5);
/// How long a pod whose creation got no answer is reckoned with, unless GitHub removes its runner first.
const POD_DOUBT: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, Default)]
pub(crate) struct Runners {
    pub(crate) notes: BTreeMap<String, Notes>,
    /// Newest first.
    pub(crate) failures: Vec<RunnerFailure>,
    /// Since this process took the scale set on.
    failure_count: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub(crate) first_seen: Timestamp,
    pub(crate) runner_set_uid: String,
    /// The brake's round when the runner appeared.
    pub(crate) round: u64,
    pub(crate) id: Option<i64>,
    /// An action that may create its pod is in flight.
    pub(crate) starting: bool,
    /// This process holds its JIT config unused, as every pod so far was refused.
    pub(crate) parked: bool,
    /// No one knows whether its pod was created. Until then, one may yet show up in the cache.
    pub(crate) pod_in_doubt_until: Option<Timestamp>,
    pub(crate) job: Option<Job>,
    pub(crate) job_marked: bool,
    pub(crate) job_ended_at: Option<Timestamp>,
    pub(crate) uses_hooks: bool,
    /// Its pod was there, or about to be, while this process watched.
    seen_alive: bool,
    /// A clean exit that GitHub's counts may not reflect yet.
    exited_at: Option<Timestamp>,
    /// Its end, or what makes it unfit, has been counted.
    judged: bool,
    pub(crate) deregistered: bool,
    /// Since when its removal has been asked for in vain.
    pub(crate) undeletable_since: Option<Timestamp>,
    /// GitHub's last answer to that was that it has a job.
    pub(crate) refused_as_busy: bool,
    pub(crate) verified_at: Option<Timestamp>,
}

impl Notes {
    /// Until when GitHub may still count a job that this runner has finished.
    pub(crate) fn completion_due(&self) -> Option<Timestamp> {
        let lag = if self.job.is_some() { COMPLETION_LAG } else { START_LAG };
        self.exited_at.filter(|_| self.job_ended_at.is_none()).map(|exited| exited + lag)
    }

    /// Why the runner will never take a job although its pod has not ended.
    pub(crate) fn unfitness(&self, pod: Option<&Pod>, tuning: &Tuning, now: Timestamp) -> Option<Cause> {
        if self.job.is_some() || self.job_ended_at.is_some() {
            return None;
        }
        match pod.map(|pod| &pod.state) {
            Some(PodState::Running { dead_sidecar, .. }) => dead_sidecar.clone(),
            state if self.startup_deadline(pod, tuning).is_some_and(|deadline| deadline <= now) => {
                let detail = match state {
                    Some(PodState::Waiting(Some(cause))) => format!(" ({}: {})", cause.reason, cause.message),
                    _ => String::new(),
                };
                let message = format!("the runner did not start within {:#}{detail}", tuning.startup_timeout);
                Some(Cause::new("StartupTimeout", &message))
            }
            _ => None,
        }
    }

    pub(crate) fn startup_deadline(&self, pod: Option<&Pod>, tuning: &Tuning) -> Option<Timestamp> {
        let since = match pod {
            Some(pod) => matches!(pod.state, PodState::Waiting(_)).then_some(pod.metadata.creation_timestamp),
            None => self.parked.then_some(self.first_seen),
        };
        since.map(|since| since + tuning.startup_timeout)
    }
}

impl Runners {
    /// Does nothing for a runner that is not this scale set's.
    pub(crate) fn update(&mut self, name: &str, change: impl FnOnce(&mut Notes)) {
        if let Some(notes) = self.notes.get_mut(name) {
            change(notes);
        }
    }

    pub(crate) fn of_event(&mut self, runner: &JobRunner) -> Option<&mut Notes> {
        if runner.name.is_empty() {
            self.notes.values_mut().find(|notes| notes.id == Some(runner.id))
        } else {
            self.notes.get_mut(&runner.name)
        }
    }

    pub(crate) fn launching(&mut self, launch: &Launch, round: u64, now: Timestamp) {
        let runner_set_uid = launch.runner_set_uid.clone();
        let notes = Notes { first_seen: now, runner_set_uid, round, starting: true, ..Notes::default() };
        self.notes.insert(launch.runner.name.clone(), notes);
    }

    /// A new session's counts already reflect every exit so far.
    pub(crate) fn counts_are_fresh(&mut self) {
        self.notes.values_mut().for_each(|notes| notes.exited_at = None);
    }

    fn record(&mut self, runner: &str, cause: Cause, time: Timestamp) {
        if self.failures.iter().all(|failure| failure.runner != runner) {
            let Cause { reason, message, exit_code } = cause;
            let time = Timestamp::from_second(time.as_second()).unwrap_or(time);
            self.failures.insert(0, RunnerFailure { runner: runner.into(), time, reason, message, exit_code });
            self.failures.truncate(FAILURES_KEPT);
            self.failure_count += 1;
        }
    }
}

/// A runner's failure, and whether it speaks against the template.
struct Verdict {
    cause: Cause,
    strike: bool,
}

impl Memory {
    pub fn runner_failures(&self) -> u64 {
        self.runners.failure_count
    }

    pub(crate) fn note_runners(&mut self, observed: &Observed, now: Timestamp) {
        let (children, tuning) = (&observed.children, &observed.declaration.tuning);
        for (name, runner) in &children.runners {
            if !self.runners.notes.contains_key(name) {
                let owner = runner.metadata.owner(Kind::RunnerSet);
                let runner_set_uid = owner.map(|owner| owner.uid.clone()).unwrap_or_default();
                let mut notes =
                    Notes { first_seen: now, runner_set_uid, round: self.brake.round(), ..Notes::default() };
                // A predecessor may have died with the request for its pod under way.
                notes.pod_in_doubt_until = (!runner.status.ready).then(|| now + POD_DOUBT);
                self.runners.notes.insert(name.clone(), notes);
            }
        }

        let connected = self.listening.session.is_some();
        let mut verdicts = Vec::new();
        for (name, notes) in &mut self.runners.notes {
            let pod = children.pods.get(name).map(AsRef::as_ref);
            notes.pod_in_doubt_until.take_if(|until| pod.is_some() || notes.deregistered || *until <= now);
            if let Some(runner) = children.runners.get(name) {
                learn(notes, runner, pod);
            }
            if let Some(PodState::Running { since, dead_sidecar: None }) = pod.map(|pod| &pod.state)
                && notes.round == self.brake.round()
                && notes.first_seen.max(*since) + PROOF <= now
            {
                self.brake.proven();
            }
            if let Some(verdict) = judge(notes, pod, tuning, connected, now) {
                verdicts.push((name.clone(), notes.round, verdict));
            }
        }
        for (name, round, Verdict { cause, strike }) in verdicts {
            if strike {
                self.brake.strike(round, cause.clone(), now);
            }
            self.runners.record(&name, cause, now);
        }
        self.runners.notes.retain(|name, notes| {
            notes.starting || notes.completion_due().is_some() || children.runners.contains_key(name)
        });
    }

    pub(crate) fn note_runner_outcome(&mut self, action: &Action, outcome: Outcome, now: Timestamp) {
        match action {
            Action::Launch(launch) => {
                match &outcome {
                    Outcome::Failed(failure) => self.brake.launch_failed(failure, &mut self.attempts, now),
                    _ => self.brake.launch_succeeded(now),
                }
                self.runners.update(&launch.runner.name, |notes| started(notes, &outcome, now));
            }
            Action::StartPod { runner, .. } => self.runners.update(runner, |notes| started(notes, &outcome, now)),
            Action::Deregister(runner) => self.runners.update(&runner.name, |notes| match outcome {
                Outcome::Done => notes.deregistered = true,
                refusal => {
                    notes.undeletable_since.get_or_insert(now);
                    notes.refused_as_busy = refusal == Outcome::Busy;
                    if notes.refused_as_busy {
                        notes.job.get_or_insert_default();
                    }
                }
            }),
            Action::Verify(runner) => self.runners.update(&runner.name, |notes| {
                notes.verified_at = Some(now);
                if outcome == Outcome::Forgotten {
                    notes.deregistered = true;
                    notes.job_ended_at = notes.job_ended_at.or(notes.job.as_ref().map(|_| now));
                }
            }),
            // The pod that has gone may have freed quota.
            Action::RemoveRunner { .. } => self.attempts.hasten(&ActionKey::single(Verb::StartPod, Kind::Pod)),
            _ => {}
        }
    }
}

fn started(notes: &mut Notes, outcome: &Outcome, now: Timestamp) {
    notes.starting = false;
    let unanswered = matches!(outcome, Outcome::Failed(failure) if failure.class == FailureClass::ApiUnavailable);
    notes.pod_in_doubt_until = unanswered.then(|| now + POD_DOUBT);
    notes.parked = matches!(outcome, Outcome::PodRefused { .. });
    notes.seen_alive |= matches!(outcome, Outcome::Launched { .. } | Outcome::Done);
    if let Outcome::Launched { runner_id } | Outcome::PodRefused { runner_id: Some(runner_id), .. } = outcome {
        notes.id = Some(*runner_id);
    }
}

fn learn(notes: &mut Notes, runner: &Runner, pod: Option<&Pod>) {
    notes.id = notes.id.or(runner.status.runner_id).or_else(|| pod?.runner_id());
    if notes.job.is_none() {
        notes.job = runner.status.job();
    }
    if let Some(pod) = pod {
        notes.uses_hooks = pod.uses_hooks;
        notes.seen_alive |= matches!(pod.state, PodState::Waiting(_) | PodState::Running { .. });
    }
}

/// Gives each runner's failure once.
fn judge(notes: &mut Notes, pod: Option<&Pod>, tuning: &Tuning, connected: bool, now: Timestamp) -> Option<Verdict> {
    let had_job = notes.job.is_some() || notes.job_ended_at.is_some();
    if notes.completion_due().is_some_and(|due| due <= now) {
        notes.exited_at = None;
        let cause = Cause::new("ExitedWithoutJob", "the runner exited with code 0 before it took a job");
        // Without a session, no word of a job could have come.
        return (!had_job && connected).then_some(Verdict { cause, strike: true });
    }
    if notes.judged || notes.starting || notes.deregistered {
        return None;
    }
    let lost = pod.map_or(!notes.parked, |pod| pod.metadata.is_terminating());
    let verdict = match pod.map(|pod| &pod.state) {
        Some(PodState::Succeeded) => {
            notes.exited_at = (notes.seen_alive && !lost).then_some(now);
            None
        }
        _ if lost => {
            let cause = Cause::new("PodLost", "the pod was deleted while it ran a job");
            (notes.seen_alive && had_job && notes.job_ended_at.is_none()).then_some(Verdict { cause, strike: false })
        }
        Some(PodState::Disrupted(cause)) => Some(Verdict { cause: cause.clone(), strike: false }),
        Some(PodState::Failed(cause)) => Some(Verdict { cause: cause.clone(), strike: !had_job }),
        _ => Some(Verdict { cause: notes.unfitness(pod, tuning, now)?, strike: true }),
    };
    notes.judged = true;
    verdict
}
