//! The connection of a runner. This protocol is the simulator's own, and `wget` can speak it.
//!
//! A JIT config is Base64 of JSON with a `url`. The runner posts the config there, and reads lines
//! for as long as it lives: `listening`, then either `removed`, or `job N` and `done`. Hanging up
//! between `job N` and `done` interrupts the job. The query `?mode=` picks a [`Mode`].

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Query, State as Shared};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::records::{JobId, JobState, RunnerState};
use super::reply::Reply;
use super::server::Service;
use super::state::State;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mode {
    #[default]
    Work,
    /// Uses up the JIT config and takes no job.
    Touch,
    /// The job counts as running after `done`, until the runner hangs up.
    ReportOnHangup,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Options {
    #[serde(default)]
    pub mode: Mode,
}

pub(super) enum Order {
    Listening,
    Job { id: JobId, duration: Option<Duration> },
    Done,
    Removed,
}

/// GitHub's end of a connection.
pub(super) struct Link {
    pub orders: mpsc::UnboundedSender<Order>,
    pub reports_on_hangup: bool,
}

/// Connects runners of this process with no socket, of which a large fleet would use up the process's limit.
#[derive(Clone)]
pub(crate) struct Switchboard(pub(super) Arc<Service>);

impl Switchboard {
    pub(crate) async fn connect(&self, jit_config: &str, mode: Mode) -> Response {
        connect(Shared(self.0.clone()), Query(Options { mode }), jit_config.into()).await
    }
}

pub(super) async fn connect(
    Shared(service): Shared<Arc<Service>>,
    Query(Options { mode }): Query<Options>,
    jit_config: String,
) -> Response {
    let (sender, orders) = mpsc::unbounded_channel();
    let link = Link { orders: sender.clone(), reports_on_hangup: mode == Mode::ReportOnHangup };
    let admitted = service.lock().admit(jit_config.trim(), (mode != Mode::Touch).then_some(link));
    match admitted {
        Err(refusal) => refusal.into_http("", false),
        Ok(_) if mode == Mode::Touch => Reply::empty(204).into_http("", false),
        Ok(runner) => {
            let connection = Connection { service, runner, mode, orders, _open: sender, job: None, over: false };
            let lines = futures::stream::unfold(connection, |mut connection| async {
                Some((Ok::<_, Infallible>(connection.next_line().await?), connection))
            });
            Response::new(Body::from_stream(lines))
        }
    }
}

/// Lives as long as the reply's body, so dropping it is how a hang-up shows.
struct Connection {
    service: Arc<Service>,
    runner: u64,
    mode: Mode,
    orders: mpsc::UnboundedReceiver<Order>,
    /// Keeps the channel open for a runner that GitHub has forgotten.
    _open: mpsc::UnboundedSender<Order>,
    /// A job that ends by itself, and how long it takes.
    job: Option<(JobId, Duration)>,
    over: bool,
}

impl Connection {
    async fn next_line(&mut self) -> Option<String> {
        if self.over {
            return None;
        }
        if let Some((id, duration)) = self.job.take() {
            match tokio::time::timeout(duration, self.orders.recv()).await {
                Ok(order) => return Some(self.line(order?)),
                Err(_) => self.service.lock().release(id),
            }
        }
        let order = self.orders.recv().await?;
        Some(self.line(order))
    }

    fn line(&mut self, order: Order) -> String {
        match order {
            Order::Listening => "listening\n".to_owned(),
            Order::Job { id, duration } => {
                self.job = duration.map(|duration| (id, duration));
                format!("job {}\n", id.0)
            }
            Order::Done => {
                self.over = self.mode != Mode::ReportOnHangup;
                "done\n".to_owned()
            }
            Order::Removed => {
                self.over = true;
                "removed\n".to_owned()
            }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut state = self.service.lock();
        let Some(job) = state.hang_up(self.runner) else { return };
        let timeout = state.settings.lost_runner_timeout;
        if timeout.is_zero() {
            return state.conclude(job, JobState::Interrupted);
        }
        // Spawning on a runtime that is shutting down drops the task at once.
        drop(state);
        if let Ok(runtime) = Handle::try_current() {
            let service = self.service.clone();
            runtime.spawn(async move {
                tokio::time::sleep(timeout).await;
                service.lock().conclude(job, JobState::Interrupted);
            });
        }
    }
}

impl State {
    fn admit(&mut self, jit_config: &str, link: Option<Link>) -> Result<u64, Reply> {
        let Some(config) = self.registry.jit_configs.get_mut(jit_config) else {
            self.violations.push("a runner presented a JIT config that was never issued".into());
            return Err(Reply::message(401, "Unknown JIT config"));
        };
        if std::mem::replace(&mut config.used, true) {
            let name = &config.runner_name;
            self.violations.push(format!("the JIT config of runner {name} was used again"));
            return Err(Reply::message(409, "The JIT config was already used"));
        }
        let id = config.runner_id;
        let registration = self.registry.runners.get_mut(&id);
        let registration = registration.ok_or_else(|| Reply::message(404, "No such runner"))?;
        if link.is_some() {
            registration.link = link;
            registration.record.state = RunnerState::Idle;
            registration.send(Order::Listening);
            let key = registration.set_key();
            if let Some(set) = self.sets.get_mut(&key) {
                set.idle_runners.push_back(id);
            }
            self.dispatch(&key);
        }
        Ok(id)
    }

    /// Returns the job that this interrupts, which the caller is to conclude.
    fn hang_up(&mut self, runner: u64) -> Option<JobId> {
        let registration = self.registry.runners.get_mut(&runner)?;
        registration.link = None;
        let RunnerState::Busy(job) = registration.record.state else {
            self.take_offline(runner);
            return None;
        };
        let entry = self.board.jobs.get_mut(&job)?;
        if entry.done {
            self.conclude(job, JobState::Completed);
            return None;
        }
        entry.record.state = JobState::Interrupted;
        Some(job)
    }
}
