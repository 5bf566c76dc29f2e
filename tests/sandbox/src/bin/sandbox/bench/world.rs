//! A fresh control plane and GitHub, with one contender serving its scale sets.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, PartialObjectMeta};
use kube::runtime::{WatchStreamExt, watcher};
use paddock_sandbox::github::{Credential, GitHub, Workload};
use paddock_sandbox::{
    Account, Audit, CONTROLLER_MANAGER_USER, ControlPlane, Controller, Kube, ManagerRole, Manifest, Port, Rule, Tenant,
    by_hand, paddock_crds, patience,
};
use tokio::task::JoinSet;

use super::{Contender, peer, usage};

const SECRET: &str = "github";
const SETS_PER_TEAM: usize = 5;
const POLICIES: &str = "policies: [{name: argocd, builtin: argocd}]";
const EVERYTHING: &[Rule] = &[Rule { group: "*", resources: &["*"], verbs: &["*"] }];
const TICK: Duration = Duration::from_millis(200);
/// For the writes and allocations that follow a piece of work to end.
pub(super) const SETTLING: Duration = Duration::from_secs(3);
/// Of one core.
const QUIET_CPU: f64 = 0.02;

pub(super) struct World {
    serving: Serving,
    pub github: GitHub,
    pub kube: Kube,
    account: Account,
    plane: ControlPlane,
}

enum Serving {
    Nobody,
    Paddock { controller: Box<Controller>, metrics: Port },
    Arc(Box<peer::Running>),
}

/// The namespace, which is also the organisation, and the name of a scale set.
pub(super) fn scale_set(number: usize) -> (String, String) {
    (format!("team-{}", number / SETS_PER_TEAM), format!("ci-{}", number % SETS_PER_TEAM))
}

pub(super) fn workload(number: usize) -> Workload {
    let (team, name) = scale_set(number);
    Workload::new(&team, &name)
}

impl World {
    /// With the scale sets declared, and nothing serving them yet.
    pub(super) async fn prepare(contender: &Contender, scale_sets: usize, max_runners: usize) -> Result<Self> {
        let crds = if let Contender::Arc(peer) = contender { peer.crds()? } else { paddock_crds()? };
        let plane = ControlPlane::start(&crds).await?;
        let (kube, github) = (plane.cluster().admin().await?, GitHub::start().await?);
        github.configure(|github| {
            (github.latency, github.poll_hold) = (Duration::from_millis(100), Duration::from_secs(50))
        });
        let account = Account::new("system", "controller");
        kube.create_account(&account).await?;
        if let Contender::Arc(_) = contender {
            kube.grant(&account, "", "everything", EVERYTHING).await?;
        }
        let world = Self { serving: Serving::Nobody, github, kube, account, plane };
        let teams = (0..scale_sets)
            .step_by(SETS_PER_TEAM)
            .map(|first| world.add_team(first..scale_sets.min(first + SETS_PER_TEAM), max_runners));
        stream::iter(teams).buffer_unordered(8).try_collect::<()>().await?;
        Ok(world)
    }

    async fn add_team(&self, numbers: std::ops::Range<usize>, max_runners: usize) -> Result<()> {
        let tenant = Tenant::create(&self.kube, &scale_set(numbers.start).0).await?;
        tenant.grant(&self.account, ManagerRole::Watching).await?;
        tenant.put_secret(SECRET, &self.github.token(tenant.namespace()).secret_data()).await?;
        for (team, name) in numbers.map(scale_set) {
            let tracking = format!("{name}:actions.github.com/AutoscalingRunnerSet:{team}/{name}");
            let manifest = Manifest::new(&name, &self.github.url(&team), SECRET).max(max_runners);
            let manifest = manifest.label("app.kubernetes.io/version", peer::VERSION);
            tenant.apply(&manifest.annotation("argocd.argoproj.io/tracking-id", &tracking)).await?;
        }
        Ok(())
    }

    /// Returns once each of so many scale sets is polled for, and the contender is quiet.
    pub(super) async fn serve(&mut self, contender: &Contender, scale_sets: usize) -> Result<()> {
        self.serving = match contender {
            Contender::Arc(peer) => Serving::Arc(Box::new(peer.start(self.plane.cluster(), &self.account).await?)),
            Contender::Floor | Contender::Paddock => {
                let (controller, metrics) =
                    (Controller::install(self.plane.cluster(), self.account.clone()).await?, Port::reserve()?);
                controller.files().write("policies.yaml", POLICIES)?;
                controller
                    .args([
                        "--policy-config=policies.yaml",
                        "--registration-limit=off",
                        &format!("--metrics-addr={metrics}"),
                    ])
                    .start()?;
                Serving::Paddock { controller: Box::new(controller), metrics }
            }
        };
        let mut progress = Progress::new("scale sets to be polled for", scale_sets);
        while progress.falls_short(self.github.scale_sets().iter().filter(|set| set.capacity > 0).count()).await? {
            self.run_listeners().await?;
        }
        self.settle().await?;
        self.ensure_running()
    }

    /// Waits for the contender to be quiet, or for a minute where it never is.
    pub(super) async fn settle(&mut self) -> Result<()> {
        for _ in 0..20 {
            let before = self.cpu_seconds().unwrap_or_default();
            tokio::time::sleep(SETTLING).await;
            if !self.run_listeners().await? && self.cpu_seconds()? - before < QUIET_CPU * SETTLING.as_secs_f64() {
                break;
            }
        }
        Ok(())
    }

    /// Tells whether ARC's listeners needed any work.
    async fn run_listeners(&mut self) -> Result<bool> {
        match &mut self.serving {
            Serving::Arc(arc) => arc.run_listeners(self.plane.cluster(), &self.kube).await,
            _ => self.ensure_running().map(|()| false),
        }
    }

    /// Waits for as long as the count keeps rising.
    pub(super) async fn until(
        &mut self,
        what: &str,
        wanted: usize,
        count: impl AsyncFn(&Self) -> Result<usize>,
    ) -> Result<()> {
        let mut progress = Progress::new(what, wanted);
        while progress.falls_short(count(self).await?).await? {
            self.ensure_running()?;
        }
        Ok(())
    }

    fn ensure_running(&mut self) -> Result<()> {
        match &mut self.serving {
            Serving::Nobody => Ok(()),
            Serving::Paddock { controller, .. } => controller.ensure_not_crashed(),
            Serving::Arc(arc) => arc.ensure_running(),
        }
    }

    /// Kills the contender, and gives a client that the API server treats as it treated the contender.
    pub(super) async fn take_over(&mut self) -> Result<Kube> {
        self.serving = Serving::Nobody;
        self.plane.cluster().client_for(&self.account).await
    }

    /// Follows the contender and the garbage collector from now on.
    pub(super) fn audits(&self) -> Result<Vec<Audit>> {
        let mut users = vec![self.account.user(), CONTROLLER_MANAGER_USER.into()];
        if let Serving::Arc(arc) = &self.serving {
            users.extend(arc.listener_accounts().map(Account::user));
        }
        users.iter().map(|user| self.plane.cluster().audit(user)).collect()
    }

    fn processes(&self) -> Vec<u32> {
        match &self.serving {
            Serving::Nobody => Vec::new(),
            Serving::Paddock { controller, .. } => controller.process_id().into_iter().collect(),
            Serving::Arc(arc) => arc.processes(),
        }
    }

    pub(super) fn mebibytes(&self) -> Result<f64> {
        self.processes().into_iter().map(usage::mebibytes).sum()
    }

    pub(super) fn peak_mebibytes(&self) -> Result<f64> {
        self.processes().into_iter().map(usage::peak_mebibytes).sum()
    }

    pub(super) fn cpu_seconds(&self) -> Result<f64> {
        self.processes().into_iter().map(usage::cpu_seconds).sum()
    }

    /// By the clock, so never less than the CPU time. `None` for a contender without policies.
    pub(super) async fn policy_seconds(&self) -> Result<Option<f64>> {
        let Serving::Paddock { metrics, .. } = &self.serving else { return Ok(None) };
        let page = by_hand::http()?.get(format!("http://{metrics}/metrics")).send().await?.text().await?;
        let value = page.lines().find_map(|line| line.strip_prefix("paddock_policy_seconds_total "));
        Ok(Some(value.context("the controller does not tell its policies' time")?.parse()?))
    }
}

struct Progress<'a> {
    what: &'a str,
    wanted: usize,
    best: (usize, Instant),
}

impl<'a> Progress<'a> {
    fn new(what: &'a str, wanted: usize) -> Self {
        Self { what, wanted, best: (0, Instant::now()) }
    }

    /// If so, it pauses first. Fails once the count has stood still for too long.
    async fn falls_short(&mut self, count: usize) -> Result<bool> {
        if count >= self.wanted {
            return Ok(false);
        }
        if count > self.best.0 {
            self.best = (count, Instant::now());
        }
        ensure!(
            self.best.1.elapsed() < patience() * 2,
            "gave up waiting for {} {}, at {count}",
            self.wanted,
            self.what
        );
        tokio::time::sleep(TICK).await;
        Ok(true)
    }
}

/// When each runner pod of a namespace came to exist.
pub(super) struct Arrivals {
    times: Arc<Mutex<Vec<Instant>>>,
    _watch: JoinSet<()>,
}

impl Arrivals {
    /// For a namespace that has no pod yet, and no node to change one.
    pub(super) async fn watch(kube: &Kube, namespace: &str) -> Self {
        let pods = Api::<PartialObjectMeta<Pod>>::namespaced(kube.client(), namespace);
        let mut events = watcher(pods, watcher::Config::default()).default_backoff().boxed();
        while !matches!(events.next().await, Some(Ok(watcher::Event::InitDone)) | None) {}

        let (times, mut watch) = (Arc::<Mutex<Vec<Instant>>>::default(), JoinSet::new());
        let noted = Arc::clone(&times);
        watch.spawn(async move {
            let (mut pods, mut seen) = (events.applied_objects().boxed(), std::collections::HashSet::new());
            while let Some(pod) = pods.next().await {
                if pod.is_ok_and(|pod| seen.insert(pod.metadata.uid)) {
                    noted.lock().unwrap_or_else(PoisonError::into_inner).push(Instant::now());
                }
            }
        });
        Self { times, _watch: watch }
    }

    pub(super) fn times(&self) -> Vec<Instant> {
        self.times.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
