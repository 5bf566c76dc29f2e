//! The soak's world: a control plane, a controller, and scale sets of several organisations.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use paddock_sandbox::github::{Credential, GitHub, Token, Workload};
use paddock_sandbox::{
    Account, ControlPlane, Controller, Kind, ManagerRole, Manifest, Node, Tenant, eventually, paddock_crds,
};
use serde_json::{Value, json};

const SETS_PER_TEAM: usize = 5;
const MAX_RUNNERS: usize = 10;
const SECRET: &str = "github";
const POLICY_CONFIG: &str = "policies.yaml";
/// How long a session blocks its scale set if the controller died before it could store its id.
const SESSION_LIFETIME: Duration = Duration::from_secs(20);

pub(super) struct Fleet {
    pub controller: Controller,
    pub node: Node,
    pub github: GitHub,
    pub plane: ControlPlane,
    teams: Vec<Team>,
    scale_sets: usize,
}

/// An organisation on GitHub, and a namespace of the same name.
struct Team {
    tenant: Tenant,
    token: Token,
    /// What the namespace held before it had a scale set.
    baseline: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Leaks {
    pub registrations: BTreeSet<String>,
    pub objects: BTreeSet<String>,
}

impl Leaks {
    fn is_empty(&self) -> bool {
        self.registrations.is_empty() && self.objects.is_empty()
    }
}

impl Fleet {
    pub(super) async fn start(scale_sets: usize) -> Result<Self> {
        let plane = ControlPlane::start(&paddock_crds()?).await?;
        let kube = plane.cluster().admin().await?;
        let github = GitHub::start().await?;
        github.configure(|github| {
            github.latency = Duration::from_millis(20);
            github.poll_hold = Duration::from_secs(10);
            github.session_lifetime = SESSION_LIFETIME;
        });
        let node = Node::new(&kube)?;
        node.serve("");
        let controller = Controller::install(plane.cluster(), Account::new("paddock-system", "paddock")).await?;

        let mut teams = Vec::new();
        for team in 0..scale_sets.div_ceil(SETS_PER_TEAM) {
            let tenant = Tenant::create(&kube, &format!("team-{team}")).await?;
            tenant.grant(controller.account(), ManagerRole::Watching).await?;
            let token = github.token(tenant.namespace());
            tenant.put_secret(SECRET, &token.secret_data()).await?;
            teams.push(Team { baseline: tenant.inventory().await?, tenant, token });
        }
        let fleet = Self { controller, node, github, plane, teams, scale_sets };
        for (tenant, name) in fleet.sets() {
            let manifest = Manifest::new(&name, &fleet.github.url(tenant.namespace()), SECRET);
            tenant.apply(&manifest.min(1).max(MAX_RUNNERS)).await?;
        }
        fleet.put_policies(&json!([]))?;
        fleet.controller.args(["--policy-config", POLICY_CONFIG, "--registration-limit=off"]).start()?;
        let idle = async || Ok(fleet.github.idle_runners().len());
        let warm = eventually("the spare runners", idle, |idle| *idle == scale_sets).await;
        warm.with_context(|| fleet.controller.log_tail())?;
        Ok(fleet)
    }

    pub(super) fn scale_sets(&self) -> usize {
        self.scale_sets
    }

    /// Teams use the same names, so that a mix-up between them would show.
    fn sets(&self) -> impl Iterator<Item = (&Tenant, String)> {
        let sets = self.teams.iter().flat_map(|team| (0..SETS_PER_TEAM).map(|n| (&team.tenant, format!("ci-{n}"))));
        sets.take(self.scale_sets)
    }

    pub(super) fn queue(&self, set: usize, duration: Duration) {
        if let Some((tenant, name)) = self.sets().nth(set) {
            self.github.queue(1, &Workload::new(tenant.namespace(), &name).lasting(duration));
        }
    }

    pub(super) fn put_policies(&self, policies: &Value) -> Result<()> {
        let files = self.controller.files();
        files.write("next.yaml", json!({"policies": policies}).to_string())?;
        Ok(std::fs::rename(files.path().join("next.yaml"), files.path().join(POLICY_CONFIG))?)
    }

    /// The old token dies before the new one is in the Secret.
    pub(super) async fn rotate_token(&mut self, random: &mut fastrand::Rng) -> Result<()> {
        let team = random.choice(&mut self.teams).context("there is no team")?;
        self.github.revoke_with_descendants(&team.token);
        team.token = self.github.token(team.tenant.namespace());
        team.tenant.put_secret(SECRET, &team.token.secret_data()).await.map(drop)
    }

    pub(super) fn resident_kib(&self) -> Result<u64> {
        let id = self.controller.process_id().context("the controller is not started")?;
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).context("the soak needs Linux's /proc")?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
        Ok(resident.context("the controller has no resident memory")?.parse()?)
    }

    pub(super) fn violations(&self) -> Vec<String> {
        let mut violations = self.github.violations();
        let logs = self.controller.logs();
        violations.extend(logs.lines().filter(|line| line.contains("panicked at")).map(str::to_owned));
        violations
    }

    /// Looks for leaks at rest, where deletion has had no chance to hide them, and again after deletion.
    pub(super) async fn wind_down(&self) -> Result<Leaks> {
        let mut leaks = self.lasting_leaks(true).await?;
        for (tenant, name) in self.sets() {
            tenant.delete(Kind::SCALE_SET, &name).await?;
        }
        let Leaks { registrations, objects } = self.lasting_leaks(false).await?;
        leaks.registrations.extend(registrations);
        leaks.objects.extend(objects);
        Ok(leaks)
    }

    async fn lasting_leaks(&self, serving: bool) -> Result<Leaks> {
        let probe = async || self.leaks(serving).await;
        match eventually("cleanup", probe, Leaks::is_empty).await {
            Ok(none) => Ok(none),
            Err(_) => self.leaks(serving).await,
        }
    }

    /// A scale set that is `serving` may have a listener, a runner set and one idle runner.
    async fn leaks(&self, serving: bool) -> Result<Leaks> {
        let mut leaks = Leaks::default();
        let (mut served, mut spares) = (BTreeSet::new(), self.github.idle_runners());
        spares.retain(|runner| serving && served.insert((runner.owner.clone(), runner.scale_set_id)));
        let runners = self.github.runners().into_iter().filter(|runner| !spares.contains(runner));
        leaks.registrations.extend(runners.map(|runner| format!("runner {}/{}", runner.owner, runner.name)));
        let sets = self.github.scale_sets().into_iter().filter(|_| !serving);
        leaks.registrations.extend(sets.map(|set| format!("scale set {}/{}", set.owner, set.name)));

        for Team { tenant, baseline, .. } in &self.teams {
            let mut objects = tenant.inventory().await?;
            objects.retain(|object| {
                !baseline.contains(object) && !spares.iter().any(|spare| object.ends_with(&format!("/{}", spare.name)))
            });
            for (_, name) in self.sets().filter(|(own, _)| serving && own.namespace() == tenant.namespace()) {
                for kind in [Kind::SCALE_SET, Kind::LISTENER, Kind::RUNNER_SET] {
                    let prefix = format!("{}/{name}", kind.name);
                    if let Some(position) = objects.iter().position(|object| object.starts_with(&prefix)) {
                        objects.swap_remove(position);
                    }
                }
            }
            leaks.objects.extend(objects.iter().map(|object| format!("{} {object}", tenant.namespace())));
        }
        Ok(leaks)
    }
}
