//! Keeps the chain of a config file current.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use crate::chain::ask;
use crate::watch::Watch;
use crate::{Chain, Decision, FailureKind, Input, LoadError, Options, Outcome, limits};

/// A change is taken once two polls in a row have seen it.
const POLL: Duration = Duration::from_millis(500);

/// The policies in force. Dropping the last clone stops the watch.
#[derive(Clone, Debug)]
pub struct Live {
    current: Arc<RwLock<Arc<Snapshot>>>,
    _stop: mpsc::Sender<()>,
}

/// The policies in force at one moment.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The last good chain. `None` only if none has loaded since the start; every hook then fails.
    pub chain: Option<Arc<Chain>>,
    /// Why the files now on disk are not in force.
    pub refusal: Option<Refusal>,
}

pub struct Answer {
    pub outcome: Outcome<Decision>,
    /// If not, the scaling hook would say the same at any other time and for any other counts.
    pub is_of_the_moment: bool,
}

/// Files that were not loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// A SHA-256 in hex over the config file and its modules.
    pub digest: String,
    pub kind: FailureKind,
    /// The file and line, the policy, the cause and the remedy.
    pub message: String,
}

impl Live {
    /// Loads `config`, or `default` alone without one, and blocks until that is done. A broken
    /// config is no error: it is the first snapshot's refusal.
    ///
    /// `on_change` runs on the watching thread for each later snapshot, once it is current.
    pub fn start(
        config: Option<PathBuf>,
        options: Options,
        on_change: impl Fn(&Arc<Snapshot>) + Send + 'static,
    ) -> Result<Self, LoadError> {
        // Also when there is a config: no edit of it could correct the options.
        let plain = Chain::new(Vec::new(), &options)?;
        let (stop, stopped) = mpsc::channel();
        let live = Self { current: Arc::default(), _stop: stop };
        let Some(path) = config else {
            publish(&live.current, Snapshot { chain: Some(Arc::new(plain)), refusal: None });
            return Ok(live);
        };
        let (mut watch, first) = Watch::start(path, options, POLL, limits::COMPILE_TIME);
        publish(&live.current, first);
        let current = live.current.clone();
        let work = move || {
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if let Some(snapshot) = watch.poll() {
                    on_change(&publish(&current, snapshot));
                }
            }
        };
        thread::Builder::new()
            .name("policy-watch".into())
            .spawn(work)
            .map_err(|error| LoadError::new(FailureKind::Engine, format!("cannot watch the policy config: {error}")))?;
        Ok(live)
    }

    pub fn current(&self) -> Arc<Snapshot> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Snapshot {
    /// The active chain's digest.
    pub fn digest(&self) -> Option<&str> {
        self.chain.as_deref().map(Chain::digest)
    }

    /// Asks whichever hook the input is for.
    pub fn decide(&self, input: &Input) -> Answer {
        let outcome = ask(self.chain.as_deref(), input.clone());
        let is_of_the_moment = outcome.result.as_ref().map_or(true, |draft| draft.is_of_the_moment);
        Answer { outcome: outcome.map(|draft| draft.into_decision(input.hook())), is_of_the_moment }
    }
}

fn publish(current: &RwLock<Arc<Snapshot>>, snapshot: Snapshot) -> Arc<Snapshot> {
    let active = snapshot.digest().unwrap_or("none");
    match &snapshot.refusal {
        Some(refusal) => tracing::warn!(active, refused = refusal.digest, "policies refused: {}", refusal.message),
        None => tracing::info!(active, "policies loaded"),
    }
    let snapshot = Arc::new(snapshot);
    *current.write().unwrap_or_else(PoisonError::into_inner) = snapshot.clone();
    snapshot
}
