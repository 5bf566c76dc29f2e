//! What the controller is given to work with.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use paddock_policy::{Live, LoadError, Options, Selector, Snapshot};
use tokio::sync::{Semaphore, watch};

use crate::{cluster::Cluster, github::Connector, metrics::Metrics, tenancy::Tenancy};

/// A start or a reload asks for every scale set at once, and each thread keeps memory of its own.
const POLICY_THREADS: usize = 4;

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
    /// `None` to run guests in the asking task.
    threads: Option<Arc<Semaphore>>,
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
        Ok(Self { _reloading: Some(live), ..Self::following(current) })
    }

    /// Policies that whoever holds the sender puts in force.
    pub fn following(current: watch::Receiver<Arc<Snapshot>>) -> Self {
        Self { current, threads: Some(Arc::new(Semaphore::new(POLICY_THREADS))), _reloading: None }
    }

    /// Runs guests in the asking task, not on the blocking pool, whose timing no seed can reproduce.
    #[must_use]
    pub fn asked_in_place(self) -> Self {
        Self { threads: None, ..self }
    }

    /// Runs guest code, and gives `None` if the host panicked on it.
    pub(crate) async fn run<T: Send + 'static>(&self, guests: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let Some(threads) = &self.threads else { return Some(guests()) };
        let _turn = threads.acquire().await;
        tokio::task::spawn_blocking(guests).await.ok()
    }
}
