//! The life of one pod on the simulated node.

use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::Behaviour;
use super::agent::{Agent, News, Route};
use super::pod_api::PodApi;
use super::status::{PodStatus, RUNNER};
use crate::Object;
use crate::github::link::Mode;

const SIGTERM_EXIT_CODE: i32 = 143;
const CONFIG_RETRY_PAUSE: Duration = Duration::from_millis(500);

/// What happens to a pod from outside. The channel closes when the pod's object is gone.
pub(super) enum Happening {
    Deleting,
    Unblock,
    Exit { container: String, code: i32 },
    Evict,
    NodeLost,
}

/// Why the runner's process ended, or never began.
enum Stop {
    Exited(i32),
    /// The status already says why.
    PodFailed,
    Deleting,
    /// Nothing more is to be reported.
    Silenced,
}

pub(super) struct Worker {
    api: PodApi,
    route: Route,
    behaviour: Behaviour,
    happenings: mpsc::UnboundedReceiver<Happening>,
    status: PodStatus,
    unblocked: bool,
}

impl Worker {
    pub(super) fn new(
        api: PodApi,
        route: Route,
        behaviour: Behaviour,
        happenings: mpsc::UnboundedReceiver<Happening>,
    ) -> Self {
        let status = PodStatus::creating(&api.pod);
        Self { api, route, behaviour, happenings, status, unblocked: false }
    }

    pub(super) async fn run(mut self) {
        // A pod that some earlier node started has no process any more. It can only be deleted.
        let fresh = !self.api.pod.is_deleting() && self.api.pod["status"]["startTime"].is_null();
        if !fresh {
            while !matches!(self.happenings.recv().await, Some(Happening::Deleting) | None) {}
            return self.api.finish_deletion().await;
        }
        let (Ok(mut stop) | Err(mut stop)) = self.live().await;
        loop {
            match stop {
                Stop::Silenced => return,
                Stop::Deleting => break,
                Stop::PodFailed => self.report().await,
                Stop::Exited(code) => self.exit(RUNNER, code).await,
            }
            stop = self.idle().await;
        }
        if !self.status.has_ended() {
            self.status.kill(SIGTERM_EXIT_CODE);
            self.report().await;
        }
        self.api.finish_deletion().await;
    }

    /// Runs until the runner's process ends, by itself (`Ok`) or not (`Err`).
    async fn live(&mut self) -> Result<Stop, Stop> {
        self.schedule().await?;
        let jit_config = self.create_containers().await?;
        self.status.start();
        self.report().await;

        let mode = match self.behaviour {
            Behaviour::Exits(_) => Mode::Touch,
            Behaviour::ExitsBeforeCompletion(_) => Mode::ReportOnHangup,
            _ => Mode::Work,
        };
        let route = self.route.clone();
        let connected = self.during(Agent::connect_with(&route, &jit_config, mode)).await?;
        if let Behaviour::Exits(code) = self.behaviour {
            return Ok(Stop::Exited(code));
        }
        let Ok(mut agent) = connected else { return Ok(Stop::Exited(1)) };
        loop {
            match self.during(agent.next()).await? {
                Ok(News::Listening | News::JobStarted) => {}
                Ok(News::JobDone) => return self.after_job(agent).await,
                Ok(News::Removed) => return Ok(Stop::Exited(0)),
                Err(_) => return Ok(Stop::Exited(1)),
            }
        }
    }

    async fn schedule(&mut self) -> Result<(), Stop> {
        if self.behaviour == Behaviour::Unschedulable {
            let unscheduled = json!({
                "type": "PodScheduled",
                "status": "False",
                "reason": "Unschedulable",
                "message": "0/1 nodes are available: 1 Insufficient cpu.",
            });
            self.api.report(json!({"conditions": [unscheduled]})).await;
            self.until_unblocked().await?;
        }
        self.api.bind().await;
        Ok(())
    }

    /// Returns the JIT config.
    async fn create_containers(&mut self) -> Result<String, Stop> {
        match self.behaviour {
            Behaviour::SlowStart(delay) => {
                self.report().await;
                self.during(sleep(delay)).await?;
            }
            Behaviour::NeverStarts => {
                self.report().await;
                self.until_unblocked().await?;
            }
            Behaviour::ImagePullFails => {
                self.status.runner_waits("ImagePullBackOff", "Back-off pulling image");
                self.report().await;
                self.until_unblocked().await?;
            }
            Behaviour::InitContainerFails => {
                if !self.status.fail_init() {
                    eprintln!("simulated node: pod {} has no init container", self.api.pod.name());
                }
                return Err(Stop::PodFailed);
            }
            _ => {}
        }
        loop {
            match self.api.jit_config().await {
                Ok(jit_config) => return Ok(jit_config),
                Err(why) => self.status.runner_waits("CreateContainerConfigError", &why),
            }
            self.report().await;
            self.during(sleep(CONFIG_RETRY_PAUSE)).await?;
        }
    }

    async fn after_job(&mut self, agent: Agent) -> Result<Stop, Stop> {
        match self.behaviour {
            Behaviour::HangsAfterJob => return Err(self.idle().await),
            Behaviour::ExitsAfterCompletion(delay) => self.during(sleep(delay)).await?,
            Behaviour::ExitsBeforeCompletion(delay) => {
                self.exit(RUNNER, 0).await;
                // Detached, because the delay is GitHub's and outlasts the pod.
                tokio::spawn(async move {
                    sleep(delay).await;
                    drop(agent);
                });
                return Err(self.idle().await);
            }
            _ => {}
        }
        Ok(Stop::Exited(0))
    }

    /// Awaits `work`, unless something stops the runner first.
    async fn during<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                happening = self.happenings.recv() => self.react(happening).await?,
                result = &mut work => return Ok(result),
            }
        }
    }

    async fn until_unblocked(&mut self) -> Result<(), Stop> {
        while !self.unblocked {
            let happening = self.happenings.recv().await;
            self.react(happening).await?;
        }
        Ok(())
    }

    async fn idle(&mut self) -> Stop {
        match self.during(std::future::pending::<std::convert::Infallible>()).await {
            Err(stop) => stop,
        }
    }

    async fn react(&mut self, happening: Option<Happening>) -> Result<(), Stop> {
        match happening {
            None | Some(Happening::NodeLost) => return Err(Stop::Silenced),
            Some(Happening::Deleting) => return Err(Stop::Deleting),
            Some(Happening::Evict) if self.status.has_ended() => {}
            Some(Happening::Evict) => {
                self.status.evict();
                return Err(Stop::PodFailed);
            }
            Some(Happening::Exit { container, code }) if container == RUNNER => {
                return Err(Stop::Exited(code));
            }
            Some(Happening::Exit { container, code }) => self.exit(&container, code).await,
            Some(Happening::Unblock) => self.unblocked = true,
        }
        Ok(())
    }

    async fn exit(&mut self, container: &str, code: i32) {
        self.status.exit(container, code);
        self.report().await;
    }

    async fn report(&self) {
        self.api.report(self.status.to_json()).await;
    }
}
