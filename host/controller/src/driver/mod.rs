//! Drives one scale set: observe, ask the policies, plan, execute, and wait for something to change.

mod farewell;
mod followers;
mod inputs;
mod login;
mod progress;
mod proxies;
mod references;
mod rehearsal;
mod stand_in;
mod vault;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use paddock_api::scale_set::ScaleSet;
use paddock_plan::{
    Action, FailureClass, ListenerEvent, ListenerGoal, Memory, Notice, Observed, Outcome, Plan, Survey,
};
use tokio::{
    sync::mpsc,
    task::{JoinError, JoinSet},
    time::{error::Elapsed, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

pub(crate) use self::followers::Followers;
use self::inputs::InputTracker;
pub(crate) use self::progress::News;
pub use self::progress::Preview;
pub(crate) use self::proxies::ProxyVariables;
pub use self::rehearsal::{NoLogin, Rehearsal};
use crate::{
    advisor::Advisor,
    events,
    executor::{Executor, gates},
    listener::Listener,
    metrics::ScaleSetMetrics,
    store::{Place, Slot},
    supervisor::Shared,
};

/// A pass costs time for each runner. Pausing in proportion lets a burst's events be handled in batches.
const PAUSE_PER_RUNNER: Duration = Duration::from_micros(20);
/// How long actions in flight get to end when the driver stops.
pub(crate) const STOP_GRACE: Duration = Duration::from_secs(5);
const CONFIRM_RETRY: Duration = Duration::from_secs(5);
/// A pass waits for the policies, and for at most one request.
const LONGEST_PASS: Duration = Duration::from_mins(2);
/// An action is a few requests, each with its own timeout and its wait for a turn.
const LONGEST_ACTION: Duration = Duration::from_mins(10);

pub(crate) enum Exit {
    /// Nothing is left of the scale set.
    Gone,
    Stopped,
    /// A pass or an action did not end. It would hold up the scale set, or a runner's place, for ever.
    Stalled,
    Panicked,
}

pub(crate) struct Driver {
    shared: Shared,
    slot: Arc<Slot>,
    places: Arc<gates::Places>,
    memory: Memory,
    inputs: InputTracker,
    advisor: Advisor,
    metrics: Arc<ScaleSetMetrics>,
    actions: JoinSet<Result<(Action, Outcome), Elapsed>>,
    /// Why this driver cannot go on. The supervisor starts a new one, which recovers.
    broken: Option<Exit>,
    listener: Option<Listener>,
    events: (mpsc::UnboundedSender<ListenerEvent>, mpsc::UnboundedReceiver<ListenerEvent>),
    /// The scale set as last seen, and whether it is a stand-in.
    last_seen: Option<(Arc<ScaleSet>, bool)>,
}

impl Driver {
    pub(crate) fn new(shared: Shared, slot: Arc<Slot>, seed: u64) -> Self {
        Self {
            memory: Memory::new(seed).under_lease(shared.context.lease.clone()),
            inputs: InputTracker::new(&shared, Arc::clone(&slot)),
            advisor: Advisor::new(&shared.context),
            metrics: shared.context.metrics.add_scale_set(Arc::clone(&shared.context.clock)),
            places: Arc::default(),
            actions: JoinSet::new(),
            broken: None,
            listener: None,
            events: mpsc::unbounded_channel(),
            last_seen: None,
            shared,
            slot,
        }
    }

    /// Runs until nothing is left of the scale set, it has passed to another controller, or `shutdown`.
    pub(crate) async fn run(mut self: Box<Self>, shutdown: CancellationToken) -> Exit {
        while !shutdown.is_cancelled() && self.shared.serves(&self.slot) {
            if self.memory.is_at_rest() && self.shared.store.retire(&self.slot) {
                self.shared.claims.withdraw(&self.slot.key.uid);
                return Exit::Gone;
            }
            // Boxed, so that an idle driver keeps no room for a pass.
            let Ok(wait) = timeout(LONGEST_PASS, Box::pin(self.pass())).await else { return Exit::Stalled };
            tokio::select! {
                biased;
                () = shutdown.cancelled() => {}
                Some(done) = self.actions.join_next() => self.finish(done),
                Some(event) = self.events.1.recv() => self.hear(event),
                () = self.slot.changed() => {}
                () = tokio::time::sleep(wait.unwrap_or(Duration::MAX)) => {}
            }
            self.catch_up().await;
            if let Some(exit) = self.broken.take() {
                return exit;
            }
        }
        // A launch that is cut short wastes a registration, and an open session keeps a successor waiting.
        let listener = self.listener.take();
        let close = async {
            if let Some(listener) = listener {
                listener.close().await;
            }
        };
        timeout(STOP_GRACE, futures::future::join(self.actions.join_all(), close)).await.ok();
        if !shutdown.is_cancelled() {
            tracing::info!("the scale set has passed to another shard, or to ARC");
            self.shared.claims.withdraw(&self.slot.key.uid);
        } else if self.shared.witness.is_none() {
            farewell::leave(&self.shared.context, &self.slot).await;
        }
        Exit::Stopped
    }

    /// Takes in all that has happened. Outcomes come before the next observation, which then has their writes.
    async fn catch_up(&mut self) {
        let runners = u32::try_from(self.slot.snapshot().1.runners.len()).unwrap_or(u32::MAX);
        if runners >= 50 {
            tokio::time::sleep(PAUSE_PER_RUNNER * runners).await;
        }
        while let Some(done) = self.actions.try_join_next() {
            self.finish(done);
        }
        while let Ok(event) = self.events.1.try_recv() {
            self.hear(event);
        }
        if self.slot.take_panicked() {
            self.broken = Some(Exit::Panicked);
        }
        if self.slot.take_claims_changed() {
            self.memory.claims_changed();
        }
    }

    /// Gives how long to wait if nothing happens.
    async fn pass(&mut self) -> Option<Duration> {
        let place = self.shared.store.place(&self.slot.key.namespace);
        let Some(observed) = self.observe(&place).await else { return Some(CONFIRM_RETRY) };
        if observed.is_deleting() {
            self.shared.claims.drain(&self.slot.key.uid);
        }
        let now = self.now();
        let survey = self.memory.survey(&observed, now);
        self.measure(&survey);
        let held = |object: &_| place.held.get(object).cloned().or_else(|| self.inputs.metadata(object));
        let decisions = self.advisor.ask(&survey, place.labels.as_ref(), &held).await;
        let plan = paddock_plan::plan(&survey, &decisions, &self.memory);

        if let Some(witness) = &self.shared.witness {
            witness.send(News::of(&survey, &plan)).ok();
        }
        self.memory.begin(&plan, now);
        let wake_at: Option<Timestamp> = plan.wake_at.into_iter().chain(self.advisor.next_expiry()).min();
        self.execute(plan, &observed);
        wake_at.map(|time| time.duration_since(self.now()).try_into().unwrap_or_default())
    }

    fn measure(&self, survey: &Survey<'_>) {
        let Some(complaint) = self.metrics.surveyed(survey, self.memory.runner_failures()) else { return };
        let (context, scale_set) = (Arc::clone(&self.shared.context), Arc::clone(&survey.observed.scale_set));
        // Only an edit gets an Event, so that a restart writes nothing.
        if scale_set.status.observed_generation == scale_set.metadata.generation {
            return tracing::warn!("{complaint}");
        }
        let notice = Notice::warning("InvalidListenerMetrics", complaint);
        let publish = async move { events::publish(&context, &scale_set.metadata, notice).await };
        self.shared.background.spawn(publish.in_current_span());
    }

    async fn observe(&mut self, place: &Place) -> Option<Observed> {
        let (stored, children) = self.slot.snapshot();
        let seen = match (stored, &self.last_seen) {
            (Some(scale_set), _) => (scale_set, false),
            (None, Some((stand_in, true))) => (Arc::clone(stand_in), true),
            (None, Some((last, false))) => (Arc::new(stand_in::of_last_seen(last, self.now())), true),
            (None, None) => {
                let stand_in =
                    stand_in::of_children(&*self.shared.context.cluster, &self.slot.key, &children, self.now()).await;
                (Arc::new(stand_in.ok().flatten()?), true)
            }
        };
        if self.last_seen.replace(seen.clone()).is_none() {
            Span::current().record("scale_set", format_args!("{}/{}", self.slot.key.namespace, seen.0.metadata.name));
        }
        let (scale_set, vanished) = seen;
        let (declaration, inputs) = self.inputs.update(&scale_set);
        Span::current().record("debug", declaration.tuning.debug);
        Some(Observed {
            scale_set,
            declaration,
            vanished,
            children,
            anchor: place.anchor.clone(),
            namespace_going: place.going,
            inputs,
        })
    }

    fn execute(&mut self, plan: Plan, observed: &Observed) {
        self.steer_listener(plan.listener);
        for planned in plan.actions {
            let executor = Executor {
                shared: self.shared.clone(),
                slot: Arc::clone(&self.slot),
                places: Arc::clone(&self.places),
                scale_set: Arc::clone(&observed.scale_set),
                github: planned.action.github_url().and_then(|url| self.inputs.client(&url)),
                ca: observed.inputs.access.as_ref().map(|access| access.ca.clone()).unwrap_or_default(),
                proxy_variables: self.inputs.proxy_variables(),
            };
            let action = paddock_github::observed(self.metrics.clone(), executor.run(planned));
            self.actions.spawn(timeout(LONGEST_ACTION, action).in_current_span());
        }
    }

    fn steer_listener(&mut self, goal: Option<ListenerGoal>) {
        match (&self.listener, goal) {
            (Some(listener), goal) => listener.steer(goal.as_ref()),
            (None, Some(goal)) => {
                let Some(github) = self.inputs.client(&goal.registration.url) else { return };
                let (slot, events, metrics) =
                    (Arc::clone(&self.slot), self.events.0.clone(), Arc::clone(&self.metrics));
                self.listener = Some(Listener::start(&self.shared.context, slot, github, goal, events, metrics));
                self.hear(ListenerEvent::Started);
            }
            (None, None) => {}
        }
    }

    fn finish(&mut self, done: Result<Result<(Action, Outcome), Elapsed>, JoinError>) {
        let Ok(Ok((action, outcome))) = done else {
            self.broken = Some(if done.is_ok() { Exit::Stalled } else { Exit::Panicked });
            return;
        };
        if matches!(&outcome, Outcome::Failed(failure) if failure.class == FailureClass::CredentialsRefused) {
            self.inputs.reread();
            action.github_url().inspect(|url| self.inputs.refused_at(url));
        }
        self.memory.finish(&action, outcome, self.now());
    }

    fn hear(&mut self, event: ListenerEvent) {
        match &event {
            ListenerEvent::Stopped { .. } => self.listener = None,
            ListenerEvent::Failed(failure) if failure.class == FailureClass::CredentialsRefused => self.inputs.reread(),
            _ => {}
        }
        self.memory.hear(event, self.now());
    }

    fn now(&self) -> Timestamp {
        self.shared.context.now()
    }
}
