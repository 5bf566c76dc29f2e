//! What the controller is given to work with.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use paddock_policy::{Live, LoadError, Options, Selector, Snapshot};
use tokio::sync::watch;

use crate::{cluster::Cluster, github::Connector, metrics::Metrics, tenancy::Tenancy};

/// Tells the time. Waiting is left to tokio, whose clock a simulation can pause.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

#[derive(Clone)]
pub struct Context {
    pub cluster: Arc<dyn Cluster>,
    pub github: Arc<dyn Connector>,
    pub policies: Policies,
    pub tenancy: Arc<Tenancy>,
    pub clock: Clock,
    pub metrics: Arc<Metrics>,
    /// The namespaces to serve; empty for all.
    pub namespaces: Vec<String>,
    /// Of their scale sets, those to serve; `None` for all.
    pub shard: Option<Selector>,
    /// Names this process in Events and to GitHub.
    pub instance: String,
    /// `namespace/name` of the Lease under which it acts, by which `paddock status` tells that it runs.
    pub lease: Option<String>,
    /// The source of all randomness.
    pub seed: u64,
}

impl Context {
    pub(crate) fn now(&self) -> Timestamp {
        (self.clock)()
    }
}

/// The policies in force, and word of each change.
#[derive(Clone)]
pub struct Policies {
    pub(crate) current: watch::Receiver<Arc<Snapshot>>,
    pub(crate) in_place: bool,
    _reloading: Option<Live>,
}

impl Policies {
    /// Loads the config, blocking until it is compiled, and reloads it whenever it changes.
    pub fn load(config: Option<PathBuf>, options: Options, metrics: &Arc<Metrics>) -> Result<Self, LoadError> {
        let (sender, current) = watch::channel(Arc::default());
        let metrics = Arc::clone(metrics);
        let publish = move |snapshot: &Arc<Snapshot>| {
            metrics.policies_loaded(snapshot);
            sender.send_replace(Arc::clone(snapshot));
        };
        let live = Live::start(config, options, publish.clone())?;
        publish(&live.current());
        Ok(Self { current, in_place: false, _reloading: Some(live) })
    }

    /// Policies that whoever holds the sender puts in force.
    pub fn following(current: watch::Receiver<Arc<Snapshot>>) -> Self {
        Self { current, in_place: false, _reloading: None }
    }

    /// Runs guests in the asking task, not on the blocking pool, whose timing no seed can reproduce.
    #[must_use]
    pub fn asked_in_place(self) -> Self {
        Self { in_place: true, ..self }
    }
}
