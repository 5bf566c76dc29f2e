//! Runs ARC's own controller, and a listener process for each listener pod that it asks for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::api::PropagationPolicy;
use nix::sys::signal::Signal;
use paddock_sandbox::by_hand::text;
use paddock_sandbox::{Account, Cluster, Kind, Kube, Object, Process, Scratch, parse_manifests};
use serde_json::Value;

/// What a plain `go build` gives ARC as its version. It deletes a scale set that is labelled with another.
pub(super) const VERSION: &str = "NA";

/// ARC would otherwise listen on every interface.
const FLAGS: [&str; 4] =
    ["--auto-scaling-runner-set-only", "--metrics-addr=0", "--listener-metrics-addr=0", "--listener-metrics-endpoint="];
/// Each is given to the versions that know it.
const TUNING: [(&str, &str); 5] = [
    ("log-level", "warn"),
    ("runner-max-concurrent-reconciles", "64"),
    ("k8s-client-rate-limiter-qps", "5000"),
    ("k8s-client-rate-limiter-burst", "10000"),
    ("workqueue-rate-limiter", "typed_rate_limiter"),
];
/// The listener reads its account from a fixed path, so each gets a mount namespace in which that path is its own.
const AS_IN_A_POD: &str = r#"account=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs none /var/run && mkdir -p $account && cp token ca.crt $account && exec "$0""#;

#[derive(Clone)]
pub(super) struct Peer {
    pub name: String,
    pub tuned: bool,
    folder: PathBuf,
}

impl Peer {
    pub(super) fn parse(text: &str, tuned: bool) -> Result<Self> {
        let (version, folder) = text.split_once('=').context("write it as NAME=FOLDER, such as 0.14.2=/opt/arc")?;
        let plain = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        ensure!(version.chars().all(plain), "a name can hold letters, digits, dots and dashes");
        let folder = std::path::absolute(folder)?;
        for part in ["manager", "ghalistener", "crds"] {
            ensure!(folder.join(part).exists(), "{} has no {part}", folder.display());
        }
        Ok(Self { name: format!("ARC {version}{}", if tuned { ", tuned" } else { "" }), tuned, folder })
    }

    pub(super) fn crds(&self) -> Result<Vec<Value>> {
        let mut crds = Vec::new();
        for file in std::fs::read_dir(self.folder.join("crds"))? {
            crds.extend(parse_manifests(&std::fs::read_to_string(file?.path())?)?);
        }
        Ok(crds)
    }

    pub(super) async fn start(&self, cluster: &Cluster, account: &Account) -> Result<Running> {
        let scratch = Scratch::new()?;
        let program = self.folder.join("manager");
        let help = String::from_utf8(Command::new(&program).arg("--help").env_clear().output()?.stderr)?;
        let tuning = TUNING.iter().filter(|(flag, _)| self.tuned && help.contains(flag));
        let mut command = Command::new(program);
        command.args(FLAGS).args(tuning.map(|(flag, value)| format!("--{flag}={value}"))).env_clear();
        command.env("KUBECONFIG", scratch.write("kubeconfig", cluster.kubeconfig_for(account).await?)?);
        command
            .env("CONTROLLER_MANAGER_POD_NAMESPACE", &account.namespace)
            .env("CONTROLLER_MANAGER_CONTAINER_IMAGE", "arc");
        Ok(Running {
            manager: scratch.spawn("manager", &mut command)?,
            listeners: BTreeMap::new(),
            listener: self.folder.join("ghalistener"),
            home: account.namespace.clone(),
            scratch,
        })
    }
}

pub(super) struct Running {
    manager: Process,
    /// By their pod's UID.
    listeners: BTreeMap<String, (Account, Process)>,
    listener: PathBuf,
    home: String,
    scratch: Scratch,
}

impl Running {
    /// Does a kubelet's work for the listeners' pods, once, and tells whether there was any.
    pub(super) async fn run_listeners(&mut self, cluster: &Cluster, kube: &Kube) -> Result<bool> {
        let pods = kube.list(Kind::POD, &self.home, "app.kubernetes.io/component=runner-scale-set-listener").await?;
        let mut worked = false;
        for (_, (_, mut process)) in self.listeners.extract_if(.., |uid, _| pods.iter().all(|pod| pod.uid() != uid)) {
            // A listener that is killed leaves its session open, which keeps its successor out.
            if process.signal(Signal::SIGTERM).is_ok() {
                process.wait().await?;
            }
            worked = true;
        }
        for pod in pods {
            if let Some((_, process)) = self.listeners.get_mut(pod.uid()) {
                if process.exit_status()?.is_none() {
                    continue;
                }
                // ARC can leave a listener pointing at a runner set that it has deleted. This is its users' remedy.
                kube.delete(Kind::LISTENER, &self.home, pod.name(), PropagationPolicy::Background).await.ok();
            } else if let Some(listener) = self.start_listener(cluster, kube, &pod).await? {
                self.listeners.insert(pod.uid().into(), listener);
            }
            worked = true;
        }
        Ok(worked)
    }

    /// `None` while the pod's account or config is missing.
    async fn start_listener(&self, cluster: &Cluster, kube: &Kube, pod: &Value) -> Result<Option<(Account, Process)>> {
        let account = Account::new(&self.home, &text(&pod["spec"]["serviceAccountName"])?);
        if kube.get(Kind::SERVICE_ACCOUNT, &account.namespace, &account.name).await?.is_none() {
            return Ok(None);
        }
        let kubeconfig: Value = serde_json::from_str(&cluster.kubeconfig_for(&account).await?)?;
        let (server, user) = (&kubeconfig["clusters"][0]["cluster"], &kubeconfig["users"][0]["user"]);
        let secret = kube.get(Kind::SECRET, &self.home, &format!("{}-config", pod.name())).await?;
        let Some(config) = secret.and_then(|secret| secret.secret_value("config.json")) else { return Ok(None) };

        let write = |name: &str, contents: &[u8]| self.scratch.write(&format!("{}/{name}", pod.uid()), contents);
        write("token", text(&user["token"])?.as_bytes())?;
        write("ca.crt", &BASE64_STANDARD.decode(text(&server["certificate-authority-data"])?)?)?;
        let url = reqwest::Url::parse(&text(&server["server"])?)?;
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", AS_IN_A_POD]).arg(&self.listener);
        command.current_dir(self.scratch.path().join(pod.uid())).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("LISTENER_CONFIG_PATH", write("config.json", config.as_bytes())?);
        command.env("KUBERNETES_SERVICE_HOST", url.host_str().unwrap_or_default());
        command.env("KUBERNETES_SERVICE_PORT", url.port().unwrap_or_default().to_string());
        Ok(Some((account, self.scratch.spawn(pod.name(), &mut command)?)))
    }

    pub(super) fn ensure_running(&mut self) -> Result<()> {
        self.manager.ensure_running()?;
        self.listeners.values_mut().try_for_each(|(_, process)| process.ensure_running())
    }

    pub(super) fn processes(&self) -> Vec<u32> {
        self.listeners.values().map(|(_, process)| process).chain([&self.manager]).map(Process::id).collect()
    }

    pub(super) fn listener_accounts(&self) -> impl Iterator<Item = &Account> {
        self.listeners.values().map(|(account, _)| account)
    }
}
