//! Setting a test's world up, and the checks that every test ends with.

use anyhow::{Context, Result, ensure};
use paddock_sandbox::github::{Credential, GitHub, JobState, Token, Workload};
use paddock_sandbox::{
    Account, Cluster, ControlPlane, Controller, Kube, ManagerRole, Manifest, Node, Port, PrivateCa, Tenant,
    paddock_crds,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, MutexGuard};

use crate::shared;

/// The organisation that [`Scenario::token`] is for.
pub const OWNER: &str = "acme";
/// The Secret that holds [`Scenario::token`].
pub const SECRET: &str = "github";

/// How a scenario differs from the usual one.
pub struct Setup<'a> {
    /// The controller's rights in the tenant's namespace. Default: ARC's Role.
    pub role: Option<ManagerRole>,
    /// Serve GitHub over HTTPS, with a certificate from this CA.
    pub github_ca: Option<&'a PrivateCa>,
    /// Start a control plane for this test alone, on which controller and node serve all
    /// namespaces. Costs seconds: for tests of that mode, or that break the API server or CRDs.
    pub own_control_plane: bool,
}

impl Default for Setup<'_> {
    fn default() -> Self {
        Self { role: Some(ManagerRole::Arc), github_ca: None, own_control_plane: false }
    }
}

pub struct Scenario {
    pub controller: Controller,
    pub node: Node,
    pub github: GitHub,
    /// Valid for [`OWNER`], and stored in the tenant's Secret [`SECRET`].
    pub token: Token,
    pub tenant: Tenant,
    pub kube: Kube,
    pub cluster: Cluster,
    plane: Option<Mutex<ControlPlane>>,
}

impl Scenario {
    /// The usual scenario, with its controller started. `name` goes into its namespace's.
    pub async fn start(name: &str) -> Result<Self> {
        let scenario = Self::prepare(name, Setup::default()).await?;
        scenario.controller.start()?;
        Ok(scenario)
    }

    /// A scenario whose controller the test starts, after adding arguments, files or tenants.
    pub async fn prepare(name: &str, setup: Setup<'_>) -> Result<Self> {
        let namespace = unique(name);
        let (cluster, plane, home) = if setup.own_control_plane {
            let plane = ControlPlane::start(&paddock_crds()?).await?;
            (plane.cluster().clone(), Some(Mutex::new(plane)), "paddock-system".to_owned())
        } else {
            (shared::cluster().await?, None, format!("{namespace}-system"))
        };
        let kube = cluster.admin().await?;
        let github = match setup.github_ca {
            Some(ca) => GitHub::start_tls(ca).await?,
            None => GitHub::start().await?,
        };
        let scenario = Self {
            controller: Controller::install(&cluster, Account::new(&home, "paddock")).await?,
            node: Node::new(&kube)?,
            token: github.token(OWNER),
            github,
            tenant: Tenant::create(&kube, &namespace).await?,
            kube,
            cluster,
            plane,
        };
        if setup.own_control_plane {
            scenario.node.serve("");
        }
        scenario.enrol(&scenario.tenant, setup.role).await?;
        scenario.tenant.put_secret(SECRET, &scenario.token.secret_data()).await?;
        Ok(scenario)
    }

    /// A further namespace, with no Secret. A confined controller sees it from its next start.
    pub async fn add_tenant(&self, name: &str, role: Option<ManagerRole>) -> Result<Tenant> {
        let tenant = Tenant::create(&self.kube, &unique(name)).await?;
        self.enrol(&tenant, role).await?;
        Ok(tenant)
    }

    async fn enrol(&self, tenant: &Tenant, role: Option<ManagerRole>) -> Result<()> {
        if self.plane.is_none() {
            self.controller.args(["--watch-namespace", tenant.namespace()]);
            self.node.serve(tenant.namespace());
        }
        match role {
            Some(role) => tenant.grant(self.controller.account(), role).await,
            None => Ok(()),
        }
    }

    /// For stopping and starting the API server.
    pub async fn control_plane(&self) -> Result<MutexGuard<'_, ControlPlane>> {
        Ok(self.plane.as_ref().context("this needs Setup::own_control_plane")?.lock().await)
    }

    /// A scale set for [`OWNER`] that uses [`SECRET`].
    pub fn manifest(&self, name: &str) -> Manifest {
        Manifest::new(name, &self.github.url(OWNER), SECRET)
    }

    /// Jobs for one of [`OWNER`]'s scale sets, which run until they are released.
    pub fn workload(&self, runs_on: &str) -> Workload {
        Workload::new(OWNER, runs_on)
    }

    /// What the controller serves at `--metrics-addr`.
    pub async fn metrics(&self, port: &Port) -> Result<String> {
        let mut stream = TcpStream::connect(port.to_string()).await?;
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await?;
        Ok(reply)
    }

    /// Checks what must hold in every test: the controller neither crashed nor panicked, logged
    /// no credential, used no JIT config twice, and ended no job.
    pub fn finish(self) -> Result<()> {
        self.finish_with_interrupted(0)
    }

    /// [`Self::finish`] for a test that kills this many jobs on purpose.
    pub fn finish_with_interrupted(self, expected: usize) -> Result<()> {
        self.controller.ensure_not_crashed()?;
        self.check(expected).with_context(|| self.log_tail())
    }

    fn check(&self, expected_interruptions: usize) -> Result<()> {
        let logs = self.controller.logs();
        ensure!(!logs.contains("panicked at"), "the controller panicked");
        let leaked = self.github.secrets().into_iter().find(|secret| logs.contains(secret));
        ensure!(leaked.is_none(), "the controller logged a credential: {leaked:?}");
        let violations = self.github.violations();
        ensure!(violations.is_empty(), "{violations:#?}");
        let interrupted = self.github.jobs_in(JobState::Interrupted);
        ensure!(
            interrupted.len() == expected_interruptions,
            "expected {expected_interruptions} interrupted jobs, found {interrupted:#?}"
        );
        Ok(())
    }

    pub(crate) fn log_tail(&self) -> String {
        format!("the controller's log ends:\n{}", self.controller.log_tail())
    }
}

impl Drop for Scenario {
    fn drop(&mut self) {
        // A failed assertion is shown with the log, as a failed wait is.
        if std::thread::panicking() {
            eprintln!("{}", self.log_tail());
        }
    }
}

fn unique(name: &str) -> String {
    let suffix: String = std::iter::repeat_with(fastrand::lowercase).take(6).collect();
    format!("{name}-{suffix}")
}
