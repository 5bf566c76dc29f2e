//! One scale set's message session with GitHub. No error ends it: only its driver does.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use paddock_api::{listener::SessionRecord, runner::Job, scale_set::Registration};
use paddock_github::{ErrorKind, Event, Message};
use paddock_plan::{JobRunner, ListenerEvent, ListenerGoal, Statistics};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tracing::Instrument;

use crate::{
    Context,
    github::{GitHub, GitHubError, Session},
    metrics::ScaleSetMetrics,
    store::Slot,
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A server that answers polls at once with nothing must not be polled in a tight loop.
const SHORTEST_POLL: Duration = Duration::from_millis(200);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_OFFERS: usize = 1000;

pub(crate) struct Listener {
    identity: String,
    capacity: watch::Sender<u32>,
    stop: CancellationToken,
    task: AbortOnDropHandle<()>,
}

impl Listener {
    pub(crate) fn start(
        context: &Context,
        slot: Arc<Slot>,
        github: Arc<dyn GitHub>,
        goal: ListenerGoal,
        events: mpsc::UnboundedSender<ListenerEvent>,
        metrics: Arc<ScaleSetMetrics>,
    ) -> Self {
        let (capacity, stop) = (watch::Sender::new(goal.capacity), CancellationToken::new());
        let task = Task {
            jitter: fastrand::Rng::with_seed(context.seed ^ goal.registration.id.unsigned_abs()),
            github,
            registration: goal.registration,
            owner: context.instance.clone(),
            capacity: capacity.subscribe(),
            events,
            metrics: Arc::clone(&metrics),
            failures: 0,
            offers: VecDeque::new(),
        };
        let task = paddock_github::observed(metrics, task.run(stop.clone()));
        let task = AbortOnDropHandle::new(tokio::spawn(slot.guard(task).in_current_span()));
        Self { identity: goal.identity, capacity, stop, task }
    }

    /// Passes on a new capacity, or stops if the goal is another listener or none.
    pub(crate) fn steer(&self, goal: Option<&ListenerGoal>) {
        match goal.filter(|goal| goal.identity == self.identity) {
            Some(goal) => {
                self.capacity.send_if_modified(|capacity| std::mem::replace(capacity, goal.capacity) != goal.capacity);
            }
            None => self.stop.cancel(),
        }
    }

    pub(crate) async fn close(self) {
        self.stop.cancel();
        self.task.await.ok();
    }
}

struct Task {
    github: Arc<dyn GitHub>,
    registration: Registration,
    owner: String,
    capacity: watch::Receiver<u32>,
    events: mpsc::UnboundedSender<ListenerEvent>,
    metrics: Arc<ScaleSetMetrics>,
    /// In a row.
    failures: u32,
    jitter: fastrand::Rng,
    /// Jobs on offer that have yet to be acquired. GitHub offers each once, even while there is no capacity.
    offers: VecDeque<i64>,
}

impl Task {
    async fn run(mut self, stop: CancellationToken) {
        let mut left_open = None;
        while !stop.is_cancelled() {
            // Not cancelled: GitHub would keep a session whose id no one knows.
            let error = match self.github.open_session(self.registration.id, &self.owner).await {
                Ok(mut session) => match stop.run_until_cancelled(self.serve(&mut *session)).await {
                    Some(Err(lost)) => {
                        self.tell(ListenerEvent::SessionLost);
                        lost
                    }
                    None => {
                        left_open = self.close(self.record(&*session)).await;
                        break;
                    }
                },
                Err(error) => error,
            };
            stop.run_until_cancelled(self.back_off(error)).await;
        }
        self.metrics.not_listening();
        self.tell(ListenerEvent::Stopped { left_open });
    }

    /// Returns when the session no longer exists.
    async fn serve(&mut self, session: &mut dyn Session) -> Result<Infallible, GitHubError> {
        let (mut announced, mut cursor) = (None, 0);
        loop {
            // Renewing its token can give a session another id.
            if announced.replace(session.id()) != Some(session.id()) {
                tracing::info!("listening for jobs");
                self.metrics.connected(session.statistics());
                let statistics = session.statistics().map(statistics).unwrap_or_default();
                self.tell(ListenerEvent::Connected { session: self.record(session), statistics });
            }
            match self.take_turn(session, &mut cursor).await {
                Ok(()) => {}
                Err(error) if matches!(error.kind, ErrorKind::SessionGone | ErrorKind::ScaleSetGone) => {
                    return Err(error);
                }
                Err(error) => self.back_off(error).await,
            }
        }
    }

    async fn take_turn(&mut self, session: &mut dyn Session, cursor: &mut i64) -> Result<(), GitHubError> {
        let capacity = *self.capacity.borrow_and_update();
        self.acquire(session, capacity).await?;
        let started = Instant::now();
        let polled = tokio::select! {
            biased;
            polled = session.poll(*cursor, capacity) => polled?,
            // GitHub learns the capacity from a poll only. A message that this cuts off comes again.
            Ok(()) = self.capacity.changed() => return Ok(()),
        };
        self.metrics.polled(polled.as_ref());
        match polled {
            Some(message) => {
                log(&message);
                // Acted on first: if the process dies here, the message comes again, which does no harm.
                let offered =
                    message.available_jobs().into_iter().filter(|id| !self.offers.contains(id)).collect::<Vec<_>>();
                self.offers.extend(offered);
                self.offers.drain(..self.offers.len().saturating_sub(MAX_OFFERS));
                self.tell(news(&message));
                self.acquire(session, capacity).await?;
                session.acknowledge(message.id).await?;
                *cursor = message.id;
            }
            None => {
                self.tell(ListenerEvent::Quiet);
                sleep_until(started + SHORTEST_POLL).await;
            }
        }
        self.failures = 0;
        Ok(())
    }

    async fn acquire(&mut self, session: &mut dyn Session, capacity: u32) -> Result<(), GitHubError> {
        if capacity > 0 && !self.offers.is_empty() {
            match session.acquire(self.offers.make_contiguous()).await {
                // Asking again for what GitHub refuses would block the queue for good.
                Err(error) if !matches!(error.kind, ErrorKind::Rejected | ErrorKind::NotFound) => return Err(error),
                _ => self.offers.clear(),
            }
        }
        Ok(())
    }

    async fn back_off(&mut self, error: GitHubError) {
        let pause = FIRST_RETRY.saturating_mul(1 << self.failures.min(10)).min(LONGEST_RETRY);
        let asked = error.retry_after.map(|wait| wait.unsigned_abs()).unwrap_or_default();
        self.failures = self.failures.saturating_add(1);
        self.metrics.not_listening();
        self.tell(ListenerEvent::Failed(error.into()));
        sleep(pause.mul_f64(0.75 + self.jitter.f64() / 4.0).max(asked)).await;
    }

    /// Gives the session back if it may still be open.
    async fn close(&self, session: SessionRecord) -> Option<SessionRecord> {
        let closed = timeout(CLOSE_TIMEOUT, self.github.close_session(session.scale_set_id, &session.id)).await;
        (!matches!(closed, Ok(Ok(())))).then_some(session)
    }

    fn record(&self, session: &dyn Session) -> SessionRecord {
        SessionRecord { id: session.id(), url: self.registration.url.clone(), scale_set_id: self.registration.id }
    }

    fn tell(&self, event: ListenerEvent) {
        self.events.send(event).ok();
    }
}

fn statistics(counts: paddock_github::Statistics) -> Statistics {
    Statistics { assigned: counts.assigned_jobs, running: counts.running_jobs }
}

fn log(message: &Message) {
    let (assigned, running) = message.statistics.map(|counts| (counts.assigned_jobs, counts.running_jobs)).unzip();
    tracing::debug!(id = message.id, assigned, running, unreadable = message.skipped, "a message from GitHub");
    for event in &message.events {
        let (what, runner, result) = match event {
            Event::Available(_) => ("is on offer", None, None),
            Event::Assigned(_) => ("is assigned", None, None),
            Event::Started { runner, .. } => ("has started", Some(runner), None),
            Event::Completed { runner, result, .. } => ("has ended", runner.as_ref(), Some(result)),
        };
        let (job, runner) = (event.job(), runner.map(|runner| &runner.name));
        let repository = format_args!("{}/{}", job.owner_name, job.repository_name);
        tracing::debug!(job = job.display_name, repository, run = job.workflow_run_id, runner, result, "a job {what}");
    }
}

fn news(message: &Message) -> ListenerEvent {
    let runner = |runner: &paddock_github::JobRunner| JobRunner { name: runner.name.clone(), id: runner.id };
    let (mut started, mut completed) = (Vec::new(), Vec::new());
    for event in &message.events {
        match event {
            Event::Started { job, runner: on, .. } => started.push((runner(on), job_of(job))),
            Event::Completed { runner: Some(on), .. } => completed.push(runner(on)),
            _ => {}
        }
    }
    ListenerEvent::Message { statistics: message.statistics.map(statistics), started, completed }
}

/// Workflow authors choose this text, and it goes into a status that people print.
fn job_of(job: &paddock_github::Job) -> Job {
    let text = |text: &str| {
        let line: String = text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(512).collect();
        // kubectl prints a direction override as it is.
        paddock_policy::printable(&line, usize::MAX)
    };
    Job {
        id: text(&job.job_id),
        request_id: job.runner_request_id,
        workflow_run_id: job.workflow_run_id,
        repository: text(&format!("{}/{}", job.owner_name, job.repository_name)),
        workflow_ref: text(&job.workflow_ref),
        display_name: text(&job.display_name),
        event: text(&job.event_name),
    }
}
