//! What the executor can be told to do.

use paddock_api::{
    Kind, ObjectName, Packed, declaration::Target, listener::SessionRecord, meta::ObjectMeta, scale_set::Registration,
};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Planned {
    pub action: Action,
    pub reason: &'static str,
    /// Events to publish if the action succeeds.
    pub notices: Vec<Notice>,
}

/// An Event on the scale set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Create {
        kind: Kind,
        manifest: Value,
    },
    /// A merge patch of the object's metadata, which carries its own precondition.
    Mark {
        object: ObjectName,
        metadata: Value,
    },
    WriteSpec {
        object: ObjectName,
        uid: String,
        spec: Value,
    },
    WriteStatus {
        object: ObjectName,
        uid: String,
        /// If given, the write applies to this version of the object only.
        version: Option<String>,
        /// Packed, as thousands may wait for their turn.
        status: Packed,
    },
    Delete {
        object: ObjectName,
        uid: String,
    },
    /// Create `pod` as a dry run.
    CheckTemplate {
        digest: String,
        pod: Value,
    },
    /// Find, update or create the scale set on GitHub, and claim it.
    Register {
        target: Box<Target>,
        previous: Option<Registration>,
        access: String,
        secret_version: String,
    },
    /// Delete the scale set on GitHub, unless someone else uses it.
    RemoveScaleSet(Registration),
    /// Give up the claim on the scale set, which stays on GitHub.
    LeaveScaleSet(Registration),
    CloseSession(SessionRecord),
    Launch(Box<Launch>),
    /// Create the pod of a runner whose earlier pods were all refused.
    StartPod {
        runner: String,
        pod: Value,
    },
    /// Remove the runner from GitHub, which refuses while it has a job.
    Deregister(RunnerRef),
    /// Ask whether GitHub still knows the runner.
    Verify(RunnerRef),
    /// Delete the runner's object and take off its finalizers. The garbage collector takes its Secret.
    RemoveRunner {
        name: String,
        uid: String,
        confirm_no_pod: bool,
        sweep_hooks: bool,
    },
    /// Make the runners' proxy Secret hold the current proxy. `manifest` has no data.
    WriteProxySecret {
        digest: String,
        manifest: Value,
    },
    RemoveProxySecret {
        name: String,
    },
    /// Take the chart's finalizer off an object, unless another scale set needs it.
    Release(ObjectName),
}

/// Create the runner, register it, store its JIT config and create its pod, in that order.
/// The executor adds what it learns on the way: owner, id and JIT config.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub runner: RunnerRef,
    pub runner_set_uid: String,
    pub work_folder: String,
    /// Packed, as thousands of launches may wait for their turn.
    pub manifest: Packed,
    pub secret: Packed,
    pub pod: Packed,
}

/// A runner as GitHub knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunnerRef {
    pub name: String,
    /// Unknown if a process stopped between registering the runner and creating its pod.
    pub id: Option<i64>,
    pub url: String,
    pub scale_set_id: i64,
}

/// At most one action with a given key is in flight, and its retries share one back-off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ActionKey {
    pub verb: Verb,
    pub object: ObjectName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Create,
    Mark,
    WriteSpec,
    WriteStatus,
    Delete,
    CheckTemplate,
    Register,
    RemoveScaleSet,
    LeaveScaleSet,
    CloseSession,
    Launch,
    StartPod,
    Deregister,
    Verify,
    RemoveRunner,
    ProxySecret,
    Release,
}

impl ActionKey {
    pub(crate) fn new(verb: Verb, kind: Kind, name: &str) -> Self {
        Self { verb, object: ObjectName::new(kind, name) }
    }

    /// The key of an action that a scale set has one of at a time.
    pub(crate) fn single(verb: Verb, kind: Kind) -> Self {
        Self::new(verb, kind, "")
    }
}

impl Verb {
    /// Whether it is one of the calls to GitHub that cleanup gives up on after its timeout.
    pub(crate) fn is_cleanup_call(self) -> bool {
        matches!(self, Self::Deregister | Self::RemoveScaleSet | Self::CloseSession)
    }

    /// How many actions of this verb one scale set may have in flight. Each verb has its own window, so
    /// that creation never waits behind removal or bookkeeping.
    pub(crate) fn window(self) -> usize {
        match self {
            Self::Launch => 32,
            Self::Deregister | Self::Delete | Self::RemoveRunner => 16,
            Self::WriteStatus => 12,
            Self::Verify => 2,
            _ => 8,
        }
    }
}

impl Action {
    pub fn key(&self) -> ActionKey {
        let on = |verb: Verb, object: &ObjectName| ActionKey { verb, object: object.clone() };
        match self {
            Self::Create { kind, .. } => ActionKey::single(Verb::Create, *kind),
            Self::Mark { object, .. } => on(Verb::Mark, object),
            Self::WriteSpec { object, .. } => on(Verb::WriteSpec, object),
            Self::WriteStatus { object, .. } => on(Verb::WriteStatus, object),
            Self::Delete { object, .. } => on(Verb::Delete, object),
            Self::CheckTemplate { .. } => ActionKey::single(Verb::CheckTemplate, Kind::Pod),
            Self::Register { .. } => ActionKey::single(Verb::Register, Kind::ScaleSet),
            Self::RemoveScaleSet(held) => ActionKey::new(Verb::RemoveScaleSet, Kind::ScaleSet, &held.id.to_string()),
            Self::LeaveScaleSet(held) => ActionKey::new(Verb::LeaveScaleSet, Kind::ScaleSet, &held.id.to_string()),
            Self::CloseSession(_) => ActionKey::single(Verb::CloseSession, Kind::Listener),
            Self::Launch(launch) => ActionKey::new(Verb::Launch, Kind::Runner, &launch.runner.name),
            Self::StartPod { .. } => ActionKey::single(Verb::StartPod, Kind::Pod),
            Self::Deregister(runner) => ActionKey::new(Verb::Deregister, Kind::Runner, &runner.name),
            Self::Verify(runner) => ActionKey::new(Verb::Verify, Kind::Runner, &runner.name),
            Self::RemoveRunner { name, .. } => ActionKey::new(Verb::RemoveRunner, Kind::Runner, name),
            Self::WriteProxySecret { .. } | Self::RemoveProxySecret { .. } => {
                ActionKey::single(Verb::ProxySecret, Kind::Secret)
            }
            Self::Release(object) => on(Verb::Release, object),
        }
    }

    /// The config URL under which the action calls GitHub, if it does.
    pub fn github_url(&self) -> Option<String> {
        match self {
            Self::Register { target, .. } => Some(target.url.to_string()),
            Self::RemoveScaleSet(registration) => Some(registration.url.clone()),
            Self::CloseSession(session) => Some(session.url.clone()),
            Self::Launch(launch) => Some(launch.runner.url.clone()),
            Self::Deregister(runner) | Self::Verify(runner) => Some(runner.url.clone()),
            _ => None,
        }
    }

    pub(crate) fn delete(kind: Kind, object: &ObjectMeta) -> Self {
        Self::Delete { object: ObjectName::new(kind, &object.name), uid: object.uid.clone() }
    }

    /// A write that got no answer can land after a later one. It must not then erase what only that status
    /// records: the registrations on GitHub, or the open session.
    pub(crate) fn write_status(kind: Kind, object: &ObjectMeta, status: Value) -> Self {
        let version = matches!(kind, Kind::ScaleSet | Kind::Listener).then(|| object.resource_version.clone());
        let (uid, status) = (object.uid.clone(), status.into());
        Self::WriteStatus { object: ObjectName::new(kind, &object.name), uid, version, status }
    }

    /// A merge patch replaces lists whole, so it must not apply to a version that it was not made for.
    pub(crate) fn mark(kind: Kind, object: &ObjectMeta, mut metadata: Value) -> Self {
        if metadata.get("finalizers").is_some() || metadata.get("ownerReferences").is_some() {
            metadata["resourceVersion"] = object.resource_version.clone().into();
        }
        metadata["uid"] = object.uid.clone().into();
        Self::Mark { object: ObjectName::new(kind, &object.name), metadata }
    }
}

impl Notice {
    pub fn normal(reason: &'static str, message: impl Into<String>) -> Self {
        Self { warning: false, reason, message: message.into() }
    }

    pub fn warning(reason: &'static str, message: impl Into<String>) -> Self {
        Self { warning: true, reason, message: message.into() }
    }
}
