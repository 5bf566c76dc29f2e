//! The steps of a deletion that remain, and the orderings that no policy may reverse.

use std::fmt;

use jiff::Timestamp;
use paddock_api::{
    Kind,
    declaration::{Held, ReleaseRank},
};

use crate::{ActionKey, Memory, Survey, Verb, memory::ProxySecret};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    StopListening,
    DrainRunners,
    RemoveRunnerSets,
    RemoveScaleSet,
    RemoveListener,
    Release(Held),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Steps {
    /// In the host's own safe order.
    pub remaining: Vec<Step>,
    pub started: Timestamp,
}

impl Step {
    /// The relation is transitive, so it still holds when the steps in between are done.
    pub fn must_precede(&self, later: &Self) -> bool {
        match (self, later) {
            (Self::Release(first), Self::Release(second)) => first.rank < second.rank,
            // Every other step may need the controller's rights in the namespace.
            (_, Self::Release(held)) if held.rank != ReleaseRank::Ordinary => true,
            (Self::StopListening | Self::RemoveScaleSet, Self::Release(held)) => held.object.kind == Kind::Secret,
            (Self::StopListening, Self::RemoveScaleSet) => true,
            // The listener's record holds the id of a session that may have to be closed.
            (Self::StopListening | Self::RemoveScaleSet, Self::RemoveListener) => true,
            (Self::DrainRunners, later) => !matches!(later, Self::StopListening | Self::DrainRunners),
            _ => false,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StopListening => f.write_str("stop listening"),
            Self::DrainRunners => f.write_str("drain the runners"),
            Self::RemoveRunnerSets => f.write_str("remove the runner sets"),
            Self::RemoveScaleSet => f.write_str("remove the scale set from GitHub"),
            Self::RemoveListener => f.write_str("remove the listener"),
            Self::Release(held) => write!(f, "release {}", held.object),
        }
    }
}

impl Steps {
    /// Every step that the deletion of a running scale set starts with.
    pub fn all(held: &[Held], started: Timestamp) -> Self {
        let own = [
            Step::StopListening,
            Step::DrainRunners,
            Step::RemoveRunnerSets,
            Step::RemoveScaleSet,
            Step::RemoveListener,
        ];
        Self { remaining: own.into_iter().chain(held.iter().cloned().map(Step::Release)).collect(), started }
    }

    pub(crate) fn remaining(survey: &Survey<'_>, memory: &Memory) -> Self {
        let observed = survey.observed;
        let (children, status) = (&observed.children, &observed.scale_set.status);
        let in_flight = |verb: Verb, kind: Kind| memory.attempts.is_in_flight(&ActionKey::single(verb, kind));

        let has_proxy_secret = match memory.proxy_secret {
            ProxySecret::Unknown => status.proxy_secret.is_some() || in_flight(Verb::ProxySecret, Kind::Secret),
            ProxySecret::Holds(_) => true,
            ProxySecret::Removed => false,
        };
        let has_runner_set = children.runner_sets.values().any(|set| !set.metadata.is_terminating());
        // Until the status agrees, a successor would want the credentials again.
        let recorded = !observed.vanished && (status.scale_set.is_some() || !status.former_scale_sets.is_empty());
        let registered = memory.standing.held.is_some() || !memory.standing.former.is_empty();
        let has_listener = children.listeners.values().any(|listener| {
            !listener.metadata.is_terminating()
                || listener.metadata.has_finalizer(paddock_api::keys::LISTENER_FINALIZER)
        });

        let started = observed.scale_set.metadata.deletion_timestamp.unwrap_or(survey.now);
        let mut steps = Self::all(&observed.declaration.held, started);
        steps.remaining.retain(|step| match step {
            Step::StopListening => !memory.listening.is_stopped(),
            Step::DrainRunners => !survey.members.is_empty(),
            Step::RemoveRunnerSets => has_runner_set || has_proxy_secret || in_flight(Verb::Create, Kind::RunnerSet),
            Step::RemoveScaleSet => recorded || registered || in_flight(Verb::Register, Kind::ScaleSet),
            Step::RemoveListener => has_listener || in_flight(Verb::Create, Kind::Listener),
            Step::Release(held) => !memory.released.contains(&held.object),
        });
        steps
    }

    /// `wanted` if it is a safe order of exactly the remaining steps.
    pub(crate) fn accept<'a>(&self, wanted: &'a [Step]) -> Option<&'a [Step]> {
        let complete = wanted.len() == self.remaining.len() && self.remaining.iter().all(|step| wanted.contains(step));
        let safe =
            wanted.iter().enumerate().all(|(at, step)| !wanted[at..].iter().any(|later| later.must_precede(step)));
        (complete && safe).then_some(wanted)
    }
}
