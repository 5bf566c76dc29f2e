//! One runner, with everything known about it joined into a state.

use jiff::Timestamp;
use paddock_api::{
    Kind, keys,
    pod::{Pod, PodState},
    runner::Runner,
};

use crate::{ActionKey, Memory, Observed, RunnerRef, Verb, memory::runners::Notes};

#[derive(Debug)]
pub(crate) struct Member<'a> {
    pub(crate) name: String,
    /// `None` early in a launch.
    pub(crate) runner: Option<&'a Runner>,
    pub(crate) pod: Option<&'a Pod>,
    pub(crate) notes: Notes,
    pub(crate) state: State,
    /// Registered with a scale set that this object no longer holds.
    pub(crate) foreign: bool,
    /// It will never take a job, or someone has deleted its object.
    pub(crate) unfit: bool,
    /// GitHub is being asked to remove it.
    pub(crate) leaving: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    /// Registered, but the API server refuses its pod.
    Parked,
    /// Its pod exists, but the runner container has not started.
    Pending,
    /// As far as is known: it may have taken a job an instant ago.
    Idle,
    Launching,
    Busy,
    /// Its process lives, but its job has ended or its registration is gone.
    Spent,
    /// Its pod has ended, is being deleted or is missing.
    Dead,
}

impl State {
    pub(crate) fn is_starting(self) -> bool {
        matches!(self, Self::Launching | Self::Parked | Self::Pending)
    }

    /// Whether GitHub may be asked to remove the runner in order to scale down or roll out.
    pub(crate) fn is_dispensable(self) -> bool {
        matches!(self, Self::Parked | Self::Pending | Self::Idle)
    }
}

impl<'a> Member<'a> {
    pub(crate) fn new(
        name: &str,
        notes: &Notes,
        observed: &'a Observed,
        memory: &Memory,
        now: Timestamp,
    ) -> Option<Self> {
        let runner = observed.children.runners.get(name).map(AsRef::as_ref).filter(|runner| {
            let finalizers = &runner.metadata.finalizers;
            !runner.metadata.is_terminating() || finalizers.iter().any(|name| keys::is_controller_finalizer(name))
        });
        if runner.is_none() && !notes.starting {
            return None;
        }
        let pod = observed.children.pods.get(name).map(AsRef::as_ref);
        let state = match pod.map(|pod| (pod.metadata.is_terminating(), &pod.state)) {
            _ if notes.starting => State::Launching,
            None if notes.parked && !notes.deregistered => State::Parked,
            None | Some((true, _) | (_, PodState::Succeeded | PodState::Failed(_) | PodState::Disrupted(_))) => {
                State::Dead
            }
            _ if notes.deregistered || notes.job_ended_at.is_some() => State::Spent,
            _ if notes.job.is_some() => State::Busy,
            Some((_, PodState::Waiting(_))) => State::Pending,
            Some((_, PodState::Running { .. })) => State::Idle,
        };
        let foreign = runner.is_some_and(|runner| {
            let spec = &runner.spec;
            let held = memory.standing.held.as_ref();
            !held.is_some_and(|held| held.is(&spec.connection.github_config_url, spec.runner_scale_set_id))
        });
        let deleted = runner.is_some_and(|runner| runner.metadata.is_terminating());
        Some(Self {
            name: name.into(),
            runner,
            pod,
            notes: notes.clone(),
            state,
            foreign,
            unfit: state.is_dispensable()
                && (deleted || notes.unfitness(pod, &observed.declaration.tuning, now).is_some()),
            leaving: memory.attempts.is_in_flight(&ActionKey::new(Verb::Deregister, Kind::Runner, name)),
        })
    }

    /// Whether it counts toward the maximum.
    pub(crate) fn holds_slot(&self) -> bool {
        self.state != State::Dead || self.notes.pod_in_doubt_until.is_some()
    }

    /// Whether it has a job of this scale set, or can be counted on to take one.
    pub(crate) fn is_capacity(&self) -> bool {
        !self.foreign
            && match self.state {
                State::Launching | State::Busy => true,
                State::Parked | State::Pending | State::Idle => !self.unfit && !self.leaving,
                State::Spent | State::Dead => false,
            }
    }

    pub(crate) fn reference(&self) -> Option<RunnerRef> {
        let spec = &self.runner?.spec;
        Some(RunnerRef {
            name: self.name.clone(),
            id: self.notes.id,
            url: spec.connection.github_config_url.clone(),
            scale_set_id: spec.runner_scale_set_id,
        })
    }
}
