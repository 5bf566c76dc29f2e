use crate::bindings::wit::deletion_types as host;
use crate::time::Duration;
use crate::{Object, ScaleSet};

/// Asks how a deleted scale set is taken down.
#[derive(Debug)]
pub struct DeletionRequest<'a> {
    pub(crate) host: &'a host::Request,
    pub(crate) scale_set: ScaleSet,
}

impl DeletionRequest<'_> {
    /// The scale set that the decision is for.
    pub fn scale_set(&self) -> &ScaleSet {
        &self.scale_set
    }

    /// The steps that remain, in the host's safe order.
    pub fn steps(&self) -> Vec<Step> {
        self.host.steps().into_iter().enumerate().map(|(position, host)| Step { host, position }).collect()
    }

    /// How many runners are still running a job.
    pub fn busy_runners(&self) -> u32 {
        self.host.busy_runners()
    }

    /// How long ago deletion began.
    pub fn elapsed(&self) -> Duration {
        Duration::from_secs(self.host.elapsed_seconds())
    }

    /// Whether the whole namespace is being deleted.
    pub fn namespace_terminating(&self) -> bool {
        self.host.namespace_terminating()
    }
}

/// One thing that deletion has to do.
#[derive(Debug)]
pub struct Step {
    host: host::Step,
    position: usize,
}

impl Step {
    /// Unique in the request; its form may change.
    pub fn id(&self) -> String {
        self.host.id()
    }

    /// What the step does.
    pub fn kind(&self) -> StepKind {
        match self.host.kind().as_str() {
            "stop-listening" => StepKind::StopListening,
            "drain-runners" => StepKind::DrainRunners,
            "remove-runner-sets" => StepKind::RemoveRunnerSets,
            "remove-scale-set" => StepKind::RemoveScaleSet,
            "remove-listener" => StepKind::RemoveListener,
            "release" => StepKind::Release,
            _ => StepKind::Unknown,
        }
    }

    /// The held object that a [`StepKind::Release`] lets go.
    pub fn object(&self) -> Option<Object> {
        self.host.object().map(Object)
    }
}

/// What a [`Step`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepKind {
    /// Stops taking jobs from GitHub.
    StopListening,
    /// Removes idle runners and waits for busy ones.
    DrainRunners,
    /// Deletes the EphemeralRunnerSets.
    RemoveRunnerSets,
    /// Deletes the scale set on GitHub.
    RemoveScaleSet,
    /// Deletes the AutoscalingListener.
    RemoveListener,
    /// Lets go of one held Secret, ServiceAccount, Role or RoleBinding.
    Release,
    /// A kind that is newer than this SDK.
    #[doc(hidden)]
    Unknown,
}

/// How a scale set is taken down. Steps run in the host's order, changed only as far as the
/// constraints require. A policy cannot drop a step or lift a constraint.
#[derive(Debug)]
pub struct DeletionDecision<'a>(pub(crate) &'a host::Decision);

impl DeletionDecision<'_> {
    /// Whether the host or a policy, directly or not, already puts `before` ahead of `after`.
    pub fn must_precede(&self, before: &Step, after: &Step) -> bool {
        self.0.must_precede(&before.host, &after.host)
    }

    /// Puts `before` ahead of `after`. The call fails if that closes a cycle.
    pub fn order(&mut self, before: &Step, after: &Step) {
        self.0.order(&before.host, &after.host);
    }

    /// Puts `before` ahead of `after` unless that would close a cycle, and says whether it did.
    pub fn prefer_order(&mut self, before: &Step, after: &Step) -> bool {
        let possible = before.position != after.position && !self.must_precede(after, before);
        if possible {
            self.order(before, after);
        }
        possible
    }

    /// How long after the start of deletion running jobs are ended; `None` waits for them.
    pub fn drain_deadline(&self) -> Option<Duration> {
        self.0.drain_deadline_seconds().map(Duration::from_secs)
    }

    /// Takes a duration or `None`. This is the one way in which a policy can end a running job.
    pub fn set_drain_deadline(&mut self, deadline: impl Into<Option<Duration>>) {
        self.0.set_drain_deadline_seconds(deadline.into().map(Duration::as_secs));
    }

    /// Whether the scale set stays registered on GitHub.
    pub fn keep_on_github(&self) -> bool {
        self.0.keep_on_github()
    }

    /// Leaves the scale set on GitHub, as for a move to another cluster, or withdraws that.
    pub fn set_keep_on_github(&mut self, keep: bool) {
        self.0.set_keep_on_github(keep);
    }
}
