//! Keeps one driver running for each scale set, whatever happens to the others.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use paddock_github::Transports;
use paddock_plan::Notice;
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{
    Context,
    claims::Claims,
    driver::{Driver, Exit, Followers, News, STOP_GRACE},
    events,
    executor::gates::Gates,
    held,
    pacing::Pacer,
    server::Pulse,
    store::{Slot, Store, watches},
};

const RESTART_PAUSE: Duration = Duration::from_secs(2);
/// Within the ten seconds that a pod commonly gets to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(6);

/// Longer than the shard that loses a scale set goes on acting on it.
const HANDOVER: Duration = STOP_GRACE.saturating_add(Duration::from_secs(2));
/// For the other watches to show the children that were adopted. Acting without them would make spare runners,
/// but end no job.
const ADOPTION: Duration = Duration::from_secs(1);

/// What all drivers have in common.
#[derive(Clone)]
pub(crate) struct Shared {
    pub(crate) context: Arc<Context>,
    pub(crate) store: Arc<Store>,
    pub(crate) claims: Arc<Claims>,
    pub(crate) pacer: Arc<Pacer>,
    pub(crate) gates: Arc<Gates>,
    pub(crate) followers: Arc<Followers>,
    pub(crate) transports: Arc<Transports>,
    /// Work that nothing waits for but a shutdown.
    pub(crate) background: TaskTracker,
    /// Set by `paddock cleanup`, which follows a deletion.
    pub(crate) witness: Option<mpsc::UnboundedSender<News>>,
}

impl Shared {
    pub(crate) fn serves(&self, slot: &Slot) -> bool {
        self.is_in_shard(slot) && self.store.held_by_arc(&slot.key).is_none()
    }

    /// Children whose scale set is gone are any shard's to drain, which is safe to do twice.
    fn is_in_shard(&self, slot: &Slot) -> bool {
        let shard = self.context.shard.as_ref();
        shard.is_none_or(|shard| slot.scale_set().is_none_or(|scale_set| shard.matches(&scale_set.metadata.labels)))
    }
}

/// A controller whose cache is complete, and which has not acted yet. Dropping it stops all that it does.
pub struct Controller {
    shared: Shared,
    slots: mpsc::UnboundedReceiver<Arc<Slot>>,
    sweeps: mpsc::UnboundedReceiver<String>,
    services: JoinSet<()>,
    pulse: Pulse,
}

impl Controller {
    /// Starts watching, and returns once everything has been listed. It writes nothing.
    pub async fn observe(context: Context) -> Self {
        let ((new_slots, slots), (new_sweeps, sweeps)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let store = Arc::new(Store::new(new_slots, new_sweeps));
        let mut services = JoinSet::new();
        watches::start(&context, &store, &mut services).await;
        let shared = Shared {
            context: Arc::new(context),
            store,
            claims: Arc::default(),
            pacer: Arc::default(),
            gates: Arc::default(),
            followers: Arc::default(),
            transports: Arc::default(),
            background: TaskTracker::new(),
            witness: None,
        };
        Self { shared, slots, sweeps, services, pulse: Pulse::default() }
    }

    /// Has [`run`](Self::run) show on `pulse` that it is still running.
    #[must_use]
    pub fn with_pulse(self, pulse: Pulse) -> Self {
        Self { pulse, ..self }
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.shared
    }

    /// Acts until `shutdown`, and then closes the message sessions.
    pub async fn run(self, shutdown: CancellationToken) {
        let Self { shared, mut slots, sweeps, mut services, pulse } = self;
        for scale_set in shared.store.scale_sets() {
            shared.claims.expect(&scale_set, shared.context.now());
        }
        shared.context.metrics.started_leading();
        services.spawn(held::keep_sweeping(shared.clone(), sweeps));

        let mut seeds = fastrand::Rng::with_seed(shared.context.seed);
        let mut drivers = JoinSet::new();
        let mut policies = shared.context.policies.current.clone();
        loop {
            pulse.beat();
            tokio::select! {
                biased;
                () = shutdown.cancelled() => break,
                Some(slot) = slots.recv() => {
                    drivers.spawn(supervise(shared.clone(), slot, seeds.fork(), shutdown.clone()));
                }
                Some(_) = drivers.join_next() => {}
                // Without one of its watches, every scale set would act on a cache that no longer changes.
                Some(Err(panic)) = services.join_next() => std::panic::resume_unwind(Box::new(panic)),
                // From here, as the receivers of one channel wake in a random order.
                Ok(()) = policies.changed() => shared.store.slots().iter().for_each(|slot| slot.wake()),
                () = tokio::time::sleep(Pulse::INTERVAL) => {}
            }
        }
        shared.background.close();
        let stopping = async {
            drivers.join_all().await;
            shared.background.wait().await;
        };
        if tokio::time::timeout(SHUTDOWN_GRACE, stopping).await.is_err() {
            tracing::warn!("stopping with work in flight; the next controller will pick it up");
        }
    }
}

/// Returns when the scale set is this shard's and not ARC's, and any other shard has had time to let go of it.
async fn await_turn(shared: &Shared, slot: &Slot) {
    let mut told = None;
    while !shared.serves(slot) {
        let ours = shared.is_in_shard(slot);
        let held = shared.store.held_by_arc(&slot.key).filter(|held| ours && told.as_ref() != Some(held));
        if let Some((held, scale_set)) = held.zip(slot.scale_set()) {
            let span = tracing::error_span!("driver", scale_set = %format_args!("{}/{}", slot.key.namespace, scale_set.metadata.name));
            let notice = Notice::warning("ManagedByArc", held.to_string());
            events::publish(&shared.context, &scale_set.metadata, notice).instrument(span).await;
            told = Some(held);
        }
        slot.changed().await;
        if shared.serves(slot) {
            tokio::time::sleep(if ours { ADOPTION } else { HANDOVER }).await;
        }
    }
}

/// All durable state is in the cluster, so a new driver recovers as a new process would.
async fn supervise(shared: Shared, slot: Arc<Slot>, mut seeds: fastrand::Rng, shutdown: CancellationToken) {
    while shutdown.run_until_cancelled(await_turn(&shared, &slot)).await.is_some() {
        let driver = Box::new(Driver::new(shared.clone(), Arc::clone(&slot), seeds.u64(..)));
        // At the highest level, so that it names the scale set on every line that is shown.
        let span = tracing::error_span!("driver", scale_set = tracing::field::Empty, debug = false);
        let fault = match AssertUnwindSafe(driver.run(shutdown.clone())).catch_unwind().instrument(span.clone()).await {
            Ok(Exit::Gone) => return,
            Ok(Exit::Stopped) => continue,
            Ok(Exit::Stalled) => "stalled",
            Ok(Exit::Panicked) | Err(_) => "panicked",
        };
        span.in_scope(|| tracing::error!("the scale set's task {fault}, and is starting again. Please report this"));
        shared.context.metrics.driver_restarted();
        tokio::time::sleep(RESTART_PAUSE).await;
    }
}
