//! Everything outside the controller, behind one lock and one source of randomness.

use std::{
    fmt::Display,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use jiff::Timestamp;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use crate::{
    faults::{Sabotage, Weather},
    github::Service,
    guarantees::Ledger,
    node::Node,
    objects::Objects,
    tenant::Tenant,
};

const EPOCH: Timestamp = Timestamp::constant(1_800_000_000, 0);

pub(crate) struct World {
    pub(crate) rng: fastrand::Rng,
    pub(crate) weather: Weather,
    pub(crate) sabotage: Option<Sabotage>,
    pub(crate) objects: Objects,
    pub(crate) github: Service,
    pub(crate) node: Node,
    pub(crate) tenants: Vec<Tenant>,
    pub(crate) ledger: Ledger,
    pub(crate) trace: Vec<String>,
    /// The number of the controller process that is alive. Earlier ones reach nothing.
    pub(crate) process: u64,
    pub(crate) crashed: Arc<Notify>,
    pub(crate) started: Instant,
    stirred: Arc<Notify>,
    this: Weak<Mutex<World>>,
}

#[derive(Clone)]
pub(crate) struct Sim(Arc<Mutex<World>>);

impl Sim {
    pub(crate) fn start(seed: u64) -> Self {
        let sim = Self(Arc::new_cyclic(|this| {
            Mutex::new(World {
                rng: fastrand::Rng::with_seed(seed),
                weather: Weather::default(),
                sabotage: None,
                objects: Objects::default(),
                github: Service::default(),
                node: Node::default(),
                tenants: Vec::new(),
                ledger: Ledger::default(),
                trace: Vec::new(),
                process: 0,
                crashed: Arc::default(),
                started: Instant::now(),
                stirred: Arc::default(),
                this: this.clone(),
            })
        }));
        tokio::spawn(sim.clone().keep_reacting());
        sim
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The garbage collector, the node and GitHub's dispatcher follow each change after a while.
    async fn keep_reacting(self) {
        let stirred = Arc::clone(&self.world().stirred);
        loop {
            stirred.notified().await;
            let delay = self.world().millis(5..400);
            sleep(delay).await;
            let mut world = self.world();
            world.collect_garbage();
            world.run_pods();
            world.dispatch_jobs();
        }
    }
}

impl World {
    pub(crate) fn now(&self) -> Timestamp {
        EPOCH + self.started.elapsed()
    }

    pub(crate) fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub(crate) fn millis(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.rng.u64(range))
    }

    pub(crate) fn note(&mut self, what: impl Display) {
        self.trace.push(format!("{:9.3} {what}", self.started.elapsed().as_secs_f64()));
    }

    pub(crate) fn stir(&self) {
        self.stirred.notify_one();
    }

    pub(crate) fn after(&self, delay: Duration, happen: impl FnOnce(&mut Self) + Send + 'static) {
        let sim = Sim(self.this.upgrade().unwrap());
        tokio::spawn(async move {
            sleep(delay).await;
            let mut world = sim.world();
            happen(&mut world);
            world.stir();
        });
    }

    /// Kills the controller, as SIGKILL would.
    pub(crate) fn crash(&mut self) {
        self.note("CRASH");
        self.process += 1;
        self.crashed.notify_one();
    }
}
