//! What this process has learnt about one scale set. None of it is needed to recover from a restart.

pub(crate) mod attempts;
pub(crate) mod brake;
pub(crate) mod listening;
pub(crate) mod registration;
pub(crate) mod runners;

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use paddock_api::{Kind, ObjectName, digest};

use self::{attempts::Attempts, brake::Brake, listening::Listening, registration::Standing, runners::Runners};
use crate::{Action, Failure, FailureClass, Observed, Outcome, Plan, Survey, survey::member::State};

#[derive(Debug)]
pub struct Memory {
    /// Makes runner names and jitter differ between processes.
    pub(crate) seed: String,
    /// `namespace/name` of the Lease that this process holds.
    pub(crate) lease: Option<String>,
    pub(crate) launches: u64,
    pub(crate) attempts: Attempts,
    pub(crate) standing: Standing,
    pub(crate) listening: Listening,
    pub(crate) runners: Runners,
    pub(crate) brake: Brake,
    /// The last dry run that gave a verdict.
    pub(crate) checked: Option<Checked>,
    pub(crate) proxy_secret: ProxySecret,
    pub(crate) taken_names: BTreeSet<ObjectName>,
    pub(crate) released: BTreeSet<ObjectName>,
    pub(crate) status_written: BTreeMap<Kind, Timestamp>,
    /// How long the last status took to write, with its wait for a turn.
    pub(crate) status_lag: SignedDuration,
    pub(crate) surplus_since: Option<Timestamp>,
    /// Since when runners and GitHub's counts have disagreed.
    pub(crate) mismatch_since: Option<Timestamp>,
    /// Since when no cleanup call has got through to GitHub.
    pub(crate) unreachable_since: Option<Timestamp>,
    /// When the last of them ended.
    pub(crate) last_cleanup_call: Timestamp,
    deleting: bool,
    /// The spec and access that the back-offs were earned under; `None` before the first survey.
    inputs: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Checked {
    pub(crate) digest: String,
    pub(crate) refusal: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) enum ProxySecret {
    #[default]
    Unknown,
    Holds(String),
    Removed,
}

impl Memory {
    pub fn new(seed: u64) -> Self {
        Self {
            seed: seed.to_string(),
            lease: None,
            launches: 0,
            attempts: Attempts::new(seed),
            standing: Standing::default(),
            listening: Listening::default(),
            runners: Runners::default(),
            brake: Brake::default(),
            checked: None,
            proxy_secret: ProxySecret::default(),
            taken_names: BTreeSet::new(),
            released: BTreeSet::new(),
            status_written: BTreeMap::new(),
            status_lag: SignedDuration::ZERO,
            surplus_since: None,
            mismatch_since: None,
            unreachable_since: None,
            last_cleanup_call: Timestamp::UNIX_EPOCH,
            deleting: false,
            inputs: None,
        }
    }

    #[must_use]
    pub fn under_lease(self, lease: Option<String>) -> Self {
        Self { lease, ..self }
    }

    /// Takes note of what has changed in the cluster, and gives the state to plan from.
    pub fn survey<'a>(&mut self, observed: &'a Observed, now: Timestamp) -> Survey<'a> {
        if self.inputs.is_none() {
            self.recall(observed);
        }
        if observed.is_deleting() && !self.deleting {
            // Deletion gets its whole timeout, whatever failed before.
            (self.deleting, self.unreachable_since) = (true, None);
            self.runners.notes.values_mut().for_each(|notes| notes.undeletable_since = None);
        }
        if observed.vanished {
            // A successor may have adopted the scale set, so it stays on GitHub.
            self.standing = Standing::default();
        }
        let access = observed.inputs.access.as_ref().map(|access| access.identity() + &access.secret_version);
        let inputs = digest([observed.scale_set.metadata.generation.to_string(), access.unwrap_or_default()]);
        if self.inputs.replace(inputs.clone()) != Some(inputs) {
            // Whoever changed something should see its effect at once.
            self.attempts.forgive();
            self.standing.forgive();
            self.brake.forgive();
        }
        self.brake.follow(observed.current_set());
        self.note_runners(observed, now);

        let survey = Survey::new(observed, self, now);
        self.mismatch_since = survey.disagrees_with_github().then(|| self.mismatch_since.unwrap_or(now));
        for member in survey.members.iter().filter(|member| member.notes.undeletable_since.is_some()) {
            // Patience runs out only on a removal that is still wanted, and never on a live runner with a job.
            let wanted = match member.state {
                State::Dead => true,
                State::Spent => !member.notes.refused_as_busy,
                state => state.is_dispensable() && (member.foreign || self.deleting),
            };
            if !wanted {
                self.runners.update(&member.name, |notes| notes.undeletable_since = None);
            }
        }
        survey
    }

    /// Picks up what a predecessor stored.
    fn recall(&mut self, observed: &Observed) {
        let status = &observed.scale_set.status;
        self.standing.held = status.scale_set.clone();
        self.standing.former = status.former_scale_sets.clone();
        self.runners.failures = status.recent_failures.clone();
        self.listening.abandoned = observed.children.listeners.values().find_map(|found| found.status.session.clone());
    }

    /// To be called with each plan, before its actions start.
    pub fn begin(&mut self, plan: &Plan, now: Timestamp) {
        self.attempts.keep(&plan.deferred, plan.actions.iter().map(|planned| planned.action.key()), now);
        self.surplus_since = plan.surplus.then(|| self.surplus_since.unwrap_or(now));
        let mut wanted = plan.actions.iter().map(|planned| planned.action.key()).chain(plan.deferred.iter().cloned());
        if !self.deleting && !wanted.any(|key| key.verb.is_cleanup_call()) {
            // What failed is no longer needed, and must not shorten the time that later cleanup gets.
            self.unreachable_since = None;
        }
        self.listening.reconnect_for(plan.reconnect.as_deref());
        for runner in &plan.jobs_marked {
            self.runners.update(runner, |notes| notes.job_marked = true);
        }
        for planned in &plan.actions {
            match &planned.action {
                Action::Launch(launch) => {
                    self.launches += 1;
                    self.runners.launching(launch, self.brake.round(), now);
                }
                Action::StartPod { runner, .. } => self.runners.update(runner, |notes| notes.starting = true),
                _ => {}
            }
        }
    }

    /// To be called once for each action of a plan, and before the next observation is taken.
    pub fn finish(&mut self, action: &Action, outcome: Outcome, now: Timestamp) {
        let failure = match &outcome {
            Outcome::Failed(failure) | Outcome::PodRefused { failure, .. } => Some(failure.clone()),
            Outcome::Busy => Some(Failure::new(FailureClass::Stale, "the runner has a job")),
            _ => None,
        };
        if let Some(failure) = failure.as_ref().filter(|_| !matches!(action, Action::Register { .. })) {
            self.standing.consider(failure, now);
        }
        let key = action.key();
        if key.verb.is_cleanup_call() {
            let failed = matches!(outcome, Outcome::Failed(_));
            self.unreachable_since = failed.then(|| self.unreachable_since.unwrap_or(now));
            self.last_cleanup_call = now;
        }
        if matches!(action, Action::LeaveScaleSet(_)) && !self.deleting {
            self.unreachable_since = None;
        }
        let took = self.attempts.finish(key, failure, now);

        match (action, outcome) {
            (Action::Create { kind, .. }, Outcome::NameTaken(name)) => {
                self.taken_names.insert(ObjectName::new(*kind, name));
            }
            (Action::WriteStatus { object, .. }, Outcome::Done) => {
                self.status_written.insert(object.kind, now);
                self.status_lag = took;
            }
            (Action::CheckTemplate { digest, .. }, outcome) => self.note_check(digest, outcome),
            (Action::Register { target, access, secret_version, .. }, outcome) => {
                self.standing.registered(target, access, secret_version, outcome);
            }
            (Action::RemoveScaleSet(removed), Outcome::Done | Outcome::Left(_)) => self.standing.let_go(removed),
            (Action::LeaveScaleSet(left), Outcome::Done) => self.standing.let_go(left),
            (Action::CloseSession(_), Outcome::Done) => self.listening.abandoned = None,
            (Action::WriteProxySecret { digest, .. }, Outcome::Done) => {
                self.proxy_secret = ProxySecret::Holds(digest.clone());
            }
            (Action::RemoveProxySecret { .. }, Outcome::Done) => self.proxy_secret = ProxySecret::Removed,
            (Action::Release(object), Outcome::Done | Outcome::Left(_)) => {
                self.released.insert(object.clone());
            }
            (action, outcome) => self.note_runner_outcome(action, outcome, now),
        }
    }

    fn note_check(&mut self, digest: &str, outcome: Outcome) {
        let refusal = match outcome {
            Outcome::Done => None,
            Outcome::Failed(Failure { class: FailureClass::ApiInvalid, message, .. }) => Some(message),
            // A missing account or right, or an admission rule, may change: the check is retried.
            _ => return,
        };
        self.checked = Some(Checked { digest: digest.into(), refusal });
    }

    /// Another object has gained or given up a claim that this one shares, so it has to register again.
    pub fn claims_changed(&mut self) {
        self.standing.recheck();
    }

    /// Whether no action is in flight and no listener runs.
    pub fn is_at_rest(&self) -> bool {
        self.attempts.none_in_flight() && self.listening.is_stopped()
    }
}
