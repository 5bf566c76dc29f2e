//! Runs etcd, kube-apiserver and kube-controller-manager, all found on `PATH`.

use std::process::Command;

use anyhow::{Context, Result};
use kube::core::Request;
use serde_json::Value;
use uuid::Uuid;

use super::access::{ADMIN_KUBECONFIG, AUDIT_LOG, kubeconfig};
use super::{CONTROLLER_MANAGER_USER, Cluster, Kind, audit};
use crate::process::tail;
use crate::{Port, PrivateCa, Process, Scratch, eventually};

const ETCD: &str = "etcd";
const API_SERVER: &str = "kube-apiserver";
const CONTROLLER_MANAGER: &str = "kube-controller-manager";
const START_ATTEMPTS: usize = 3;

/// Nothing here looks at Nodes, so the simulated one needs no object and no heartbeat.
const CONTROLLERS: &str = "garbagecollector,namespace,serviceaccount,resourcequota,disruption";

/// Stops, and leaves nothing behind, when dropped or when this process ends in any way.
/// It is tied to no async runtime, so tests can share one in a static.
pub struct ControlPlane {
    cluster: Cluster,
    controller_manager: Option<Process>,
    api_server: Option<Process>,
    etcd: Process,
    api_port: Port,
    etcd_port: Port,
    _peer_port: Port,
    scratch: Scratch,
}

impl ControlPlane {
    /// Returns once the CRDs are served and Kubernetes' controllers run.
    pub async fn start(crds: &[Value]) -> Result<Self> {
        // A reservation binds only other sandboxes. Any other program can still take the port.
        for _ in 1..START_ATTEMPTS {
            match Self::try_start(crds).await {
                Err(error) if format!("{error:#}").contains("address already in use") => {}
                outcome => return outcome,
            }
        }
        Self::try_start(crds).await
    }

    async fn try_start(crds: &[Value]) -> Result<Self> {
        let scratch = Scratch::new()?;
        let (api_port, etcd_port, peer_port) = (Port::reserve()?, Port::reserve()?, Port::reserve()?);
        write_credentials(&scratch, &api_port)?;
        scratch.write("audit-policy.json", audit::policy().to_string())?;
        let etcd = scratch.spawn(ETCD, &mut etcd(&scratch, &etcd_port, &peer_port))?;
        let mut plane = Self {
            cluster: Cluster::attach(scratch.path())?,
            controller_manager: None,
            api_server: None,
            etcd,
            api_port,
            etcd_port,
            _peer_port: peer_port,
            scratch,
        };
        plane.start_api_server().await?;
        // The garbage collector looks for new kinds only every 30 s, so it starts after them.
        plane.cluster.admin().await?.install_crds(crds).await?;
        plane.start_controller_manager().await?;
        Ok(plane)
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Kills the API server. etcd keeps its data, and the port stays reserved.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Starts the API server, killing any that runs, and returns once it is ready.
    pub async fn start_api_server(&mut self) -> Result<()> {
        self.stop_api_server();
        let mut command = program(API_SERVER, &self.scratch);
        command
            .arg(format!("--etcd-servers=http://{}", self.etcd_port))
            .arg(format!("--secure-port={}", self.api_port.number()))
            .arg(format!("--audit-log-path={AUDIT_LOG}"))
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--tls-cert-file=server.crt",
                "--tls-private-key-file=server.key",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=accounts.pub",
                "--service-account-signing-key-file=accounts.key",
                "--audit-policy-file=audit-policy.json",
                // In megabytes. Readers keep offsets, so the log must never rotate.
                "--audit-log-maxsize=1000000",
                "--allow-privileged=true",
                "--profiling=false",
            ]);
        let mut server = self.scratch.spawn(API_SERVER, &mut command)?;

        let client = self.cluster.admin().await?.client();
        let ready = async || {
            if let Err(exited) = self.etcd.ensure_running().and(server.ensure_running()) {
                return Ok(Err(exited));
            }
            let request = Request::new("").get("readyz", &Default::default())?;
            Ok(Ok(client.request_text(request).await?))
        };
        let outcome = eventually("the API server to be ready", ready, |_| true).await;
        outcome.with_context(|| tail(&self.scratch.log_path(API_SERVER)))??;
        self.api_server = Some(server);
        Ok(())
    }

    async fn start_controller_manager(&mut self) -> Result<()> {
        let mut command = program(CONTROLLER_MANAGER, &self.scratch);
        command.arg(format!("--controllers={CONTROLLERS}")).args([
            "--kubeconfig=manager.kubeconfig",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
        ]);
        let mut manager = self.scratch.spawn(CONTROLLER_MANAGER, &mut command)?;

        let admin = self.cluster.admin().await?;
        let working = async || {
            if let Err(exited) = manager.ensure_running() {
                return Ok(Err(exited));
            }
            let account = admin.get(Kind::SERVICE_ACCOUNT, "default", "default").await?;
            Ok(Ok(account.context("it has made no ServiceAccount yet")?))
        };
        let outcome = eventually("the controller manager to work", working, |_| true).await;
        outcome.with_context(|| tail(&self.scratch.log_path(CONTROLLER_MANAGER)))??;
        self.controller_manager = Some(manager);
        Ok(())
    }
}

/// With an empty environment, so that no proxy or `ETCD_*` setting of the user's applies.
fn program(name: &str, scratch: &Scratch) -> Command {
    let mut command = Command::new(name);
    command.current_dir(scratch.path()).env_clear();
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

fn etcd(scratch: &Scratch, client: &Port, peer: &Port) -> Command {
    let mut command = program(ETCD, scratch);
    command
        .args(["--data-dir=etcd", "--unsafe-no-fsync"])
        .arg(format!("--listen-client-urls=http://{client}"))
        .arg(format!("--advertise-client-urls=http://{client}"))
        .arg(format!("--listen-peer-urls=http://{peer}"))
        .arg(format!("--initial-advertise-peer-urls=http://{peer}"))
        .arg(format!("--initial-cluster=default=http://{peer}"));
    if cfg!(target_arch = "aarch64") {
        // etcd 3.4 refuses to start on Arm without it.
        command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
    }
    command
}

fn write_credentials(scratch: &Scratch, api_port: &Port) -> Result<()> {
    let ca = PrivateCa::generate()?;
    let (certificate, key) = ca.issue_for_loopback()?;
    scratch.write("server.crt", certificate.pem())?;
    scratch.write("server.key", key.serialize_pem())?;
    let accounts = rcgen::KeyPair::generate()?;
    scratch.write("accounts.key", accounts.serialize_pem())?;
    scratch.write("accounts.pub", accounts.public_key_pem())?;

    let mut tokens = String::new();
    for (user, file) in [("admin", ADMIN_KUBECONFIG), (CONTROLLER_MANAGER_USER, "manager.kubeconfig")] {
        let token = Uuid::new_v4().to_string();
        tokens += &format!("{token},{user},{user},system:masters\n");
        scratch.write(file, kubeconfig(&format!("https://{api_port}"), &ca.pem(), &token))?;
    }
    scratch.write("tokens.csv", tokens).map(drop)
}
