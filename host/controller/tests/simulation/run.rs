//! One run: the real controller, kept alive as a kubelet would, in a world whose clock is paused.

use std::{sync::Arc, time::Duration};

use paddock_controller::{
    Context, Controller, Policies,
    metrics::{Format, Metrics},
    server::Pulse,
};
use paddock_policy::Snapshot;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use crate::{
    faults::Link,
    policies::Site,
    world::{Sim, World},
};

/// Besides the jobs' own time. Below `paddock/startup-timeout`, so that no recovery may lean on that.
const SETTLING: Duration = Duration::from_mins(8);
/// For the last back-offs and coalesced writes.
const LAST_WRITES: Duration = Duration::from_mins(2);
/// Longer than any of the controller's intervals.
const SILENCE: Duration = Duration::from_mins(6);

pub(crate) struct Run {
    pub(crate) sim: Sim,
    pub(crate) pulse: Pulse,
    metrics: Arc<Metrics>,
    policies: watch::Sender<Arc<Snapshot>>,
    site: Site,
}

pub(crate) struct Report {
    pub(crate) trace: Vec<String>,
    pub(crate) violations: Vec<String>,
    pub(crate) writes: u64,
}

pub(crate) fn simulate(seed: u64, script: impl AsyncFnOnce(&mut Run)) -> Report {
    let policies = watch::Sender::new(Site::Default.snapshot());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let (sim, metrics) = (Sim::start(seed), Arc::new(Metrics::new()));
        let mut run = Run { sim, pulse: Pulse::default(), metrics, policies, site: Site::Default };
        run.start_controller();
        script(&mut run).await;
        let world = &mut *run.sim.world();
        let (trace, violations) = (std::mem::take(&mut world.trace), std::mem::take(&mut world.ledger.violations));
        Report { trace, violations, writes: world.ledger.writes }
    })
}

impl Run {
    fn start_controller(&self) {
        let (sim, metrics, pulse) = (self.sim.clone(), Arc::clone(&self.metrics), self.pulse.clone());
        let policies = Policies::following(self.policies.subscribe()).asked_in_place();
        let crashed = Arc::clone(&sim.world().crashed);
        tokio::spawn(async move {
            loop {
                let (process, seed, downtime) = {
                    let mut world = sim.world();
                    (world.process, world.rng.u64(..), world.millis(10..8_000))
                };
                let (link, time) = (Arc::new(Link { sim: sim.clone(), process }), sim.clone());
                let context = Context {
                    cluster: link.clone(),
                    github: link,
                    policies: policies.clone(),
                    tenancy: Arc::default(),
                    clock: Arc::new(move || time.world().now()),
                    metrics: Arc::clone(&metrics),
                    namespaces: Vec::new(),
                    shard: None,
                    instance: format!("paddock-{process}"),
                    lease: None,
                    seed,
                };
                let act = async {
                    Controller::observe(context).await.with_pulse(pulse.clone()).run(CancellationToken::new()).await
                };
                tokio::select! {
                    biased;
                    () = crashed.notified() => sleep(downtime).await,
                    () = act => return sim.world().violate("the controller stopped by itself".into()),
                }
            }
        });
    }

    pub(crate) fn switch_policies(&mut self, site: Site) {
        self.sim.world().note(format_args!("POLICIES {site:?}"));
        self.site = site;
        self.policies.send_replace(site.snapshot());
    }

    pub(crate) fn site(&self) -> Site {
        self.site
    }

    pub(crate) fn restarts(&self) -> u64 {
        self.counter("paddock_task_restarts_total")
    }

    pub(crate) fn counter(&self, series: &str) -> u64 {
        let metrics = self.metrics.encode(Format::Text);
        metrics.lines().find_map(|line| line.strip_prefix(series)).expect(&metrics).trim().parse().unwrap()
    }

    /// Waits until `lacking` finds nothing, and counts what it still finds after `patience` as violations.
    pub(crate) async fn until(&self, patience: Duration, lacking: impl Fn(&World) -> Vec<String>) -> bool {
        let deadline = Instant::now() + patience;
        loop {
            let left = lacking(&self.sim.world());
            if left.is_empty() {
                return true;
            }
            if Instant::now() >= deadline {
                left.into_iter().for_each(|what| self.sim.world().violate(what));
                return false;
            }
            sleep(Duration::from_secs(10)).await;
        }
    }

    /// Requires that all comes to be as declared, stays so, and is then left alone.
    pub(crate) async fn settle(&self) {
        let unsettled = |world: &World| world.unsettled(self.site == Site::Default);
        let work: Duration = self.sim.world().github.jobs.values().map(|job| job.duration).sum();
        if !self.until(SETTLING + work, unsettled).await {
            return;
        }
        sleep(LAST_WRITES).await;
        let writes = self.sim.world().ledger.writes;
        self.sim.world().note("SILENCE");
        sleep(SILENCE).await;
        self.until(Duration::ZERO, unsettled).await;
        let mut world = self.sim.world();
        if world.ledger.writes != writes {
            world.violate("guarantee 8: it writes although nothing changes".into());
        }
    }
}

impl Report {
    /// `None` if all is well. `replay` is the environment in which the test makes this run alone.
    pub(crate) fn failure(&self, replay: &str) -> Option<String> {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let command = format!("{replay} cargo test -p paddock-controller --test simulation {test} -- --nocapture");
        (!self.violations.is_empty()).then(|| format!("{}\n  replay: {}", self.violations.join("\n"), command.trim()))
    }
}
