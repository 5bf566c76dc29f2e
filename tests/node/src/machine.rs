//! The node, and the parts of a control plane that only real pods need.

use std::{fmt::Write, fs, path::Path, process::Command};

use anyhow::{Context, Result};
use paddock_sandbox::{Cluster, ControlPlane, Kind, Object, Process, Scratch, eventually};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{NODE_ADDRESS, Shell, image, network};

const NAME: &str = "node";
/// `scripts/test-node` mounts an empty /run.
const RUNTIME: &str = "/run/containerd";
const SOCKET: &str = "/run/containerd/containerd.sock";
const POD_LOGS: &str = "/var/log/pods";
const CNI_FOLDERS: [&str; 3] = ["/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"];

/// A cluster with one ready node, which holds the images, and no CRDs.
pub struct Machine {
    processes: Vec<(&'static str, Process)>,
    _api_service: JoinSet<()>,
    shell: Shell,
    plane: ControlPlane,
    scratch: Scratch,
}

impl Machine {
    pub async fn start() -> Result<Self> {
        let scratch = Scratch::new()?;
        let shell = Shell::default().with("HOME", scratch.path()).with("CONTAINERD_ADDRESS", SOCKET);
        network::create(&shell).await?;
        let plane = ControlPlane::start(&[]).await?;

        let path = std::env::var("PATH")?;
        let shell = shell.with("KUBECONFIG", plane.cluster().admin_kubeconfig());
        shell.run(r#"mkdir ~/bin; ln -s "$(type -P helm4)" ~/bin/helm"#).await?;
        let shell = shell.with("PATH", format!("{}/bin:{path}", scratch.path().display()));
        let cluster_field = "kubectl config view --raw --output jsonpath={.clusters[0].cluster.";
        shell.run(&format!("{cluster_field}certificate-authority-data}} | base64 -d >~/ca.crt")).await?;
        let _api_service = network::forward_api(&shell.run(&format!("{cluster_field}server}}")).await?).await?;

        let mut machine = Self { processes: Vec::new(), _api_service, shell, plane, scratch };
        machine.start_node().await.with_context(|| machine.logs())?;
        Ok(machine)
    }

    async fn start_node(&mut self) -> Result<()> {
        let cni = CNI_FOLDERS.into_iter().find(|folder| Path::new(folder).join("bridge").exists());
        let cni = cni.context("the CNI plugins are missing: install containernetworking-plugins")?;
        self.scratch.write("cni/pods.conflist", network::cni_config("/run/addresses").to_string())?;
        self.scratch.write("containerd.toml", containerd_config(cni, &self.scratch.path().join("cni")))?;
        self.scratch.write("kubelet.json", kubelet_config().to_string())?;

        self.spawn("containerd", &["--config=containerd.toml"])?;
        eventually("containerd", async || self.shell.run("ctr version").await, |_| true).await?;
        image::load_all(&self.shell, self.scratch.path()).await?;

        let kubeconfig = &format!("--kubeconfig={}", self.cluster().admin_kubeconfig().display());
        let alone = [kubeconfig, "--leader-elect=false", "--secure-port=0"];
        // The last of these lifts the taint with which a node starts.
        let controllers = "--controllers=deployment,replicaset,root-ca-cert-publisher,nodelifecycle";
        self.spawn("kube-controller-manager", &[&alone[..], &[controllers, "--root-ca-file=ca.crt"]].concat())?;
        self.spawn("kube-scheduler", &alone)?;
        let (name, address) = (format!("--hostname-override={NAME}"), format!("--node-ip={NODE_ADDRESS}"));
        self.spawn("kubelet", &[kubeconfig, "--config=kubelet.json", &name, &address])?;

        let kube = self.cluster().admin().await?;
        let ready = async || {
            if let Some(exited) = self.processes.iter_mut().find_map(|(_, process)| process.ensure_running().err()) {
                return Ok(Err(exited));
            }
            let node = kube.get(Kind::new("v1", "Node"), "", NAME).await?;
            Ok(Ok(node.and_then(|node| node.condition("Ready")).unwrap_or_default()))
        };
        let settled = |seen: &Result<_>| seen.as_ref().map_or(true, paddock_sandbox::Condition::is_true);
        eventually("the node to be ready", ready, settled).await?.map(drop)
    }

    fn spawn(&mut self, program: &'static str, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.scratch.path()).env_clear().env("PATH", std::env::var("PATH")?);
        self.processes.push((program, self.scratch.spawn(program, &mut command)?));
        Ok(())
    }

    pub fn cluster(&self) -> &Cluster {
        self.plane.cluster()
    }

    /// Has `helm` and `kubectl` as the cluster's administrator. Its home is [`Self::files`].
    pub fn shell(&self) -> &Shell {
        &self.shell
    }

    pub fn files(&self) -> &Scratch {
        &self.scratch
    }

    /// The end of each program's log and each container's, to explain a failure.
    pub fn logs(&self) -> String {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let containers = entries(POD_LOGS.as_ref()).flat_map(|pod| entries(&pod).collect::<Vec<_>>());
        let containers = containers.flat_map(|container| entries(&container).collect::<Vec<_>>());
        let programs = self.processes.iter().map(|(name, _)| self.scratch.log_path(name));
        let mut report = String::new();
        for (path, count) in programs.map(|path| (path, 10)).chain(containers.map(|path| (path, 40))) {
            let log = fs::read_to_string(&path).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            let _ =
                writeln!(report, "--- {}\n{}", path.display(), lines[lines.len().saturating_sub(count)..].join("\n"));
        }
        report
    }
}

fn containerd_config(cni_programs: &str, cni_config: &Path) -> String {
    format!(
        r#"version = 2
root = "{RUNTIME}/root"
state = "{RUNTIME}/state"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "{SOCKET}"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{}"
restrict_oom_score_adj = true
# It would load a profile into the host's kernel.
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{cni_programs}"
conf_dir = "{}"
"#,
        image::PAUSE_IMAGE,
        cni_config.display()
    )
}

fn kubelet_config() -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
        "podLogsDir": POD_LOGS,
        "volumePluginDir": "/run/volume-plugins",
        "resolvConf": "",
        "enableServer": false,
        // Mounted ConfigMaps are updated this often.
        "syncFrequency": "1s",
        // The host's cgroups, kernel settings, disks and swap are not this kubelet's to manage.
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "protectKernelDefaults": true,
        "makeIPTablesUtilChains": false,
        "failSwapOn": false,
        "failCgroupV1": false,
        "localStorageCapacityIsolation": false,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "0%"},
    })
}
