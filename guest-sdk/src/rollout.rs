use crate::bindings::wit::rollout_types as host;
use crate::time::Instant;
use crate::{Object, ScaleSet};

/// Says what differs from the state that was last applied.
#[derive(Debug)]
pub struct RolloutRequest<'a> {
    pub(crate) host: &'a host::Request,
    pub(crate) scale_set: ScaleSet,
}

impl RolloutRequest<'_> {
    /// The scale set that the decision is for.
    pub fn scale_set(&self) -> &ScaleSet {
        &self.scale_set
    }

    /// The time of the request.
    pub fn now(&self) -> Instant {
        Instant::from_unix(self.host.now())
    }

    /// Every kind of change, once.
    pub fn changes(&self) -> Vec<Change> {
        self.host.changes().iter().map(|change| Change::parse(change)).collect()
    }

    /// Whether there is a change of this kind.
    pub fn changed(&self, change: Change) -> bool {
        self.changes().contains(&change)
    }

    /// Keys of the scale set's labels that were added, changed or removed. The new values are on
    /// the [`scale_set`](Self::scale_set); the old ones are not kept.
    pub fn changed_labels(&self) -> Vec<String> {
        self.host.changed_labels()
    }

    /// The same for its annotations.
    pub fn changed_annotations(&self) -> Vec<String> {
        self.host.changed_annotations()
    }

    /// Whether this annotation has a new value, as a trigger does. Removing it does not count.
    pub fn triggered_by(&self, annotation: &str) -> bool {
        self.scale_set.annotation(annotation).is_some()
            && self.changed_annotations().iter().any(|key| key == annotation)
    }

    /// The changed Secrets and ConfigMaps that the template refers to.
    pub fn changed_references(&self) -> Vec<Object> {
        self.host.changed_references().into_iter().map(Object).collect()
    }
}

/// A kind of change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The runners' pod template.
    Template,
    /// The scale set's labels.
    Labels,
    /// The scale set's annotations.
    Annotations,
    /// `minRunners` or `maxRunners`.
    Limits,
    /// The GitHub token or App.
    Credentials,
    /// The proxy.
    Proxy,
    /// The certificate authorities that are trusted for GitHub.
    Ca,
    /// A Secret or ConfigMap that the template refers to.
    References,
    /// A kind that is newer than this SDK.
    #[doc(hidden)]
    Unknown,
}

impl Change {
    fn parse(change: &str) -> Self {
        match change {
            "template" => Self::Template,
            "labels" => Self::Labels,
            "annotations" => Self::Annotations,
            "limits" => Self::Limits,
            "credentials" => Self::Credentials,
            "proxy" => Self::Proxy,
            "ca" => Self::Ca,
            "references" => Self::References,
            _ => Self::Unknown,
        }
    }
}

/// What becomes of the runners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// See [`RolloutDecision::do_nothing`].
    Nothing,
    /// See [`RolloutDecision::patch`].
    Patch,
    /// See [`RolloutDecision::replace`].
    Replace,
    /// An action that is newer than this SDK.
    #[doc(hidden)]
    Unknown,
}

/// What follows from a change. Whatever it says, the host applies new credentials, proxy, CA and
/// limits, and lets running jobs finish.
#[derive(Debug)]
pub struct RolloutDecision<'a>(pub(crate) &'a host::Decision);

impl RolloutDecision<'_> {
    /// The action so far.
    pub fn action(&self) -> Action {
        match self.0.action().as_str() {
            "nothing" => Action::Nothing,
            "patch" => Action::Patch,
            "replace" => Action::Replace,
            _ => Action::Unknown,
        }
    }

    /// Leaves the runners and their template as they are.
    pub fn do_nothing(&mut self) {
        self.0.do_nothing();
    }

    /// Applies the change in place: new runners use it, and existing ones stay.
    pub fn patch(&mut self) {
        self.0.patch();
    }

    /// Replaces idle runners. Busy ones finish their jobs first.
    pub fn replace(&mut self) {
        self.0.replace();
    }

    /// How many idle runners are replaced at once; `None` is all.
    pub fn batch_size(&self) -> Option<u32> {
        self.0.batch_size()
    }

    /// Takes a number or `None`. The call fails on zero.
    pub fn set_batch_size(&mut self, runners: impl Into<Option<u32>>) {
        self.0.set_batch_size(runners.into());
    }

    /// Whether the listener opens a new session with GitHub.
    pub fn reconnect(&self) -> bool {
        self.0.reconnect()
    }

    /// Asks for a new session with GitHub, or withdraws that, whatever the action.
    pub fn set_reconnect(&mut self, reconnect: bool) {
        self.0.set_reconnect(reconnect);
    }

    /// The time until which the action is held.
    pub fn wait_until(&self) -> Option<Instant> {
        self.0.wait_until().map(Instant::from_unix)
    }

    /// Holds the action until a time, when the hook is asked again. `None` lifts the hold, and so
    /// does a time that is not in the future.
    pub fn set_wait_until(&mut self, time: impl Into<Option<Instant>>) {
        self.0.set_wait_until(time.into().map(Instant::unix));
    }
}
