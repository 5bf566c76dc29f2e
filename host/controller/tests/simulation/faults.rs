//! What can happen to a call between the controller and the world.

use std::{collections::BTreeMap, future::pending, time::Duration};

use paddock_api::Kind;
use paddock_controller::{cluster::ApiError, github::GitHubError};
use paddock_github::ErrorKind;
use tokio::time::sleep;

use crate::world::{Sim, World};

/// The real clients end each request after this long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// The chance of each fault, in percent. The default is calm.
#[derive(Clone, Debug, Default)]
pub(crate) struct Weather {
    pub(crate) api_errors: u8,
    pub(crate) github_errors: u8,
    pub(crate) lost_replies: u8,
    pub(crate) late_writes: u8,
    pub(crate) hangs: u8,
    pub(crate) slow_calls: u8,
    pub(crate) crashes: u8,
    pub(crate) full_quota: u8,
    pub(crate) lagging_events: u8,
    pub(crate) repeated_events: u8,
    pub(crate) broken_watches: u8,
    pub(crate) failing_pods: u8,
    pub(crate) hanging_runners: u8,
    /// Crash once the write with this number has been carried out.
    pub(crate) crash_after_write: Option<u64>,
    /// What becomes of each call of this name.
    pub(crate) rigged: BTreeMap<&'static str, Rig>,
    /// This kind cannot be watched.
    pub(crate) blackout: Option<Kind>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rig {
    Refused,
    Throttled,
    ReplyLost,
    Late,
}

impl Weather {
    /// Each fault is off in half of all storms, so that common ones do not mask the rare.
    pub(crate) fn storm(rng: &mut fastrand::Rng) -> Self {
        let mut up_to = |most: u8| if rng.bool() { rng.u8(1..=most) } else { 0 };
        Self {
            api_errors: up_to(25),
            github_errors: up_to(25),
            lost_replies: up_to(25),
            late_writes: up_to(15),
            hangs: up_to(5),
            slow_calls: up_to(30),
            crashes: up_to(4),
            full_quota: up_to(50),
            lagging_events: up_to(30),
            repeated_events: up_to(20),
            broken_watches: up_to(15),
            failing_pods: up_to(30),
            hanging_runners: up_to(50),
            ..Self::default()
        }
    }
}

/// Stands in for a bug in the controller: each such call in the namespace panics, or never returns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sabotage {
    pub(crate) namespace: &'static str,
    pub(crate) call: &'static str,
    pub(crate) panics: bool,
}

/// An error of one of the two seams.
pub(crate) trait Wire: std::fmt::Debug + Sized + Send + 'static {
    fn no_answer() -> Self;
    fn throttled() -> Self;
    fn refusal(world: &mut World) -> Option<Self>;
    /// Whether a request that has timed out can be carried out later.
    const LANDS_LATE: bool;
}

impl Wire for ApiError {
    const LANDS_LATE: bool = true;

    fn no_answer() -> Self {
        Self::Unavailable("no answer".into())
    }

    fn throttled() -> Self {
        Self::Throttled { retry_after: jiff::SignedDuration::from_secs(1) }
    }

    fn refusal(world: &mut World) -> Option<Self> {
        world
            .chance(world.weather.api_errors)
            .then(|| if world.chance(30) { Self::throttled() } else { Self::no_answer() })
    }
}

impl Wire for GitHubError {
    // A registration that appears after the search for it is beyond any client's reach.
    const LANDS_LATE: bool = false;

    fn no_answer() -> Self {
        github_error(ErrorKind::Transient)
    }

    fn throttled() -> Self {
        Self { retry_after: Some(jiff::SignedDuration::from_secs(5)), ..github_error(ErrorKind::RateLimited) }
    }

    fn refusal(world: &mut World) -> Option<Self> {
        world
            .chance(world.weather.github_errors)
            .then(|| if world.chance(20) { Self::throttled() } else { Self::no_answer() })
    }
}

pub(crate) fn github_error(kind: ErrorKind) -> GitHubError {
    GitHubError { kind, message: format!("GitHub says {kind:?}"), retry_after: None }
}

pub(crate) struct Call {
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) subject: String,
    pub(crate) writes: bool,
}

enum Fate<E> {
    Served,
    Refused(E),
    ReplyLost,
    Late,
}

/// One controller process's connection to the world.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) sim: Sim,
    pub(crate) process: u64,
}

impl Link {
    /// Never returns in a process that has crashed, whose tasks take a moment to be dropped.
    pub(crate) async fn wait(&self, delay: Duration) {
        sleep(delay).await;
        if self.sim.world().process != self.process {
            pending::<()>().await;
        }
    }

    pub(crate) async fn suffer_sabotage(&self, namespace: &str, call: &str) {
        let sabotage = self.sim.world().sabotage;
        match sabotage.filter(|sabotage| sabotage.namespace == namespace && sabotage.call == call) {
            // Unlike `panic!`, this prints nothing.
            Some(Sabotage { panics: true, .. }) => std::panic::resume_unwind(Box::new("sabotage")),
            Some(_) => pending().await,
            None => {}
        }
    }

    pub(crate) async fn call<T: Send, E: Wire>(
        &self,
        call: Call,
        serve: impl FnOnce(&mut World) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        self.suffer_sabotage(&call.namespace, &call.name).await;
        let (fate, there, back) = self.sim.world().fate::<E>(&call);
        self.wait(there).await;
        let result = {
            let mut world = self.sim.world();
            let label = format!("{} {} {}", call.namespace, call.name, call.subject);
            world.ledger.writes += u64::from(call.writes);
            let (result, remark) = match fate {
                Fate::Served => (serve(&mut world), ""),
                Fate::Refused(error) => (Err(error), " (injected)"),
                Fate::ReplyLost => (serve(&mut world).and(Err(E::no_answer())), " (reply lost)"),
                Fate::Late => {
                    let (delay, label) = (world.millis(100..5_000), label.clone());
                    world.after(delay, move |world| {
                        let error = serve(world).err();
                        world.note(format_args!("{label} lands late: {error:?}"));
                    });
                    (Err(E::no_answer()), " (in transit)")
                }
            };
            match &result {
                Ok(_) => world.note(label),
                Err(error) => world.note(format_args!("{label}: {error:?}{remark}")),
            }
            let (planned, chance) = (world.weather.crash_after_write, world.weather.crashes);
            if call.writes && (planned == Some(world.ledger.writes) || world.chance(chance)) {
                world.crash();
            }
            result
        };
        self.wait(back).await;
        result
    }
}

impl World {
    /// What becomes of a call, and how long its request and its reply travel.
    fn fate<E: Wire>(&mut self, call: &Call) -> (Fate<E>, Duration, Duration) {
        let [there, back] = [(); 2].map(|()| {
            let longest = if self.chance(self.weather.slow_calls) { 2_000 } else { 20 };
            self.millis(1..longest)
        });
        if let Some(rig) = self.weather.rigged.get(call.name.as_str()) {
            let fate = match rig {
                Rig::Refused => Fate::Refused(E::no_answer()),
                Rig::Throttled => Fate::Refused(E::throttled()),
                Rig::ReplyLost => Fate::ReplyLost,
                Rig::Late => Fate::Late,
            };
            (fate, there, back)
        } else if let Some(error) = E::refusal(self) {
            (Fate::Refused(error), there, back)
        } else if self.chance(self.weather.hangs) {
            (if self.rng.bool() { Fate::ReplyLost } else { Fate::Refused(E::no_answer()) }, there, REQUEST_TIMEOUT)
        } else if self.chance(self.weather.lost_replies) {
            (Fate::ReplyLost, there, back)
        } else if call.writes && E::LANDS_LATE && self.chance(self.weather.late_writes) {
            (Fate::Late, there, back)
        } else {
            (Fate::Served, there, back)
        }
    }
}
