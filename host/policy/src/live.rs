//! Keeps the chain of a config file current.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::chain::ask;
use crate::files::Files;
use crate::{
    Chain, DeletionDecision, DeletionInput, FailureKind, Input, LabelsDecision, LabelsInput, LoadError, NamingDecision,
    NamingInput, Options, Outcome, RolloutDecision, RolloutInput, ScalingDecision, ScalingInput, compile, limits,
};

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
        let files = Files::read_settled(&path);
        let first = files.chain(&options, limits::COMPILE_TIME);
        let mut watch = Watch {
            path,
            options,
            current: live.current.clone(),
            seen: files.digest.clone(),
            since: Instant::now(),
            judged: false,
        };
        watch.conclude(first);
        let work = move || {
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if let Some(snapshot) = watch.poll() {
                    on_change(&snapshot);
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

    pub fn labels(&self, input: &LabelsInput) -> Outcome<LabelsDecision> {
        ask(self.chain.as_deref(), Input::Labels(input.clone())).map(|draft| draft.labels)
    }

    pub fn naming(&self, input: &NamingInput) -> Outcome<NamingDecision> {
        ask(self.chain.as_deref(), Input::Naming(input.clone())).map(|draft| draft.naming)
    }

    pub fn rollout(&self, input: &RolloutInput) -> Outcome<RolloutDecision> {
        ask(self.chain.as_deref(), Input::Rollout(input.clone())).map(|draft| draft.rollout)
    }

    pub fn deletion(&self, input: &DeletionInput) -> Outcome<DeletionDecision> {
        ask(self.chain.as_deref(), Input::Deletion(input.clone())).map(|draft| draft.deletion)
    }

    pub fn scaling(&self, input: &ScalingInput) -> Outcome<ScalingDecision> {
        ask(self.chain.as_deref(), Input::Scaling(input.clone())).map(|draft| draft.scaling)
    }
}

struct Watch {
    path: PathBuf,
    options: Options,
    current: Arc<RwLock<Arc<Snapshot>>>,
    /// The digest of the files at the last poll, and when it was first seen.
    seen: String,
    since: Instant,
    /// Whether those files have had their final answer.
    judged: bool,
}

impl Watch {
    fn poll(&mut self) -> Option<Arc<Snapshot>> {
        let files = Files::read(&self.path);
        if files.digest != self.seen {
            // A file caught half written can be a valid config with fewer policies.
            (self.seen, self.since, self.judged) = (files.digest, Instant::now(), false);
            return None;
        }
        if self.judged {
            return None;
        }
        // Short waits keep a slow module from delaying the edit that replaces it.
        let result = files.chain(&self.options, POLL);
        if is_compiling(&result) && self.since.elapsed() < limits::COMPILE_TIME {
            return None;
        }
        self.conclude(result)
    }

    /// Publishes the result, if it is news.
    fn conclude(&mut self, result: Result<Chain, LoadError>) -> Option<Arc<Snapshot>> {
        self.judged = !is_compiling(&result);
        let last = self.current.read().unwrap_or_else(PoisonError::into_inner).clone();
        let next = match result {
            Ok(chain) => Snapshot { chain: Some(Arc::new(chain)), refusal: None },
            Err(LoadError { kind, message }) => Snapshot {
                chain: last.chain.clone(),
                refusal: Some(Refusal { digest: self.seen.clone(), kind, message }),
            },
        };
        (next.digest() != last.digest() || next.refusal != last.refusal).then(|| publish(&self.current, next))
    }
}

fn is_compiling(result: &Result<Chain, LoadError>) -> bool {
    result.as_ref().is_err_and(|error| error.message.ends_with(&compile::still_compiling().message))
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
