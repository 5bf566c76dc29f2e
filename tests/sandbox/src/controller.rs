//! The built `paddock` binary, run as a ServiceAccount with narrow rights.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::process::{read_log, tail};
use crate::{Account, Audit, CLUSTER_RIGHTS, Cluster, Process, Scratch, parse_manifests};

const LOG: &str = "paddock";
const KUBECONFIG: &str = "kubeconfig";

/// `PADDOCK_BIN`, or else `paddock` in the profile folder that this executable was built into.
pub fn paddock_binary() -> Result<PathBuf> {
    let path = match std::env::var_os("PADDOCK_BIN") {
        Some(path) => std::path::absolute(path)?,
        None => {
            let this = std::env::current_exe()?;
            let profile = this.ancestors().skip(1).find(|folder| !folder.ends_with("deps"));
            profile.context("this executable is in no folder")?.join("paddock")
        }
    };
    ensure!(path.exists(), "{} is missing: run `cargo build -p paddock`", path.display());
    Ok(path)
}

/// What `paddock crds` prints.
pub fn paddock_crds() -> Result<Vec<Value>> {
    let output = Command::new(paddock_binary()?).arg("crds").output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`paddock crds` ended with {}: {complaint}", output.status);
    let crds = parse_manifests(&String::from_utf8(output.stdout)?)?;
    ensure!(!crds.is_empty(), "`paddock crds` printed nothing");
    Ok(crds)
}

/// One replica of `paddock run`, which can be stopped and started again. Killed when dropped.
pub struct Controller {
    cluster: Cluster,
    account: Account,
    launch: Mutex<Launch>,
    scratch: Scratch,
}

#[derive(Default)]
struct Launch {
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    open_files: Option<usize>,
    process: Option<Process>,
}

impl Controller {
    /// Creates the account and gives it [`CLUSTER_RIGHTS`]. Replicas may share an account.
    /// Nothing runs until [`Self::start`].
    pub async fn install(cluster: &Cluster, account: Account) -> Result<Self> {
        let admin = cluster.admin().await?;
        admin.create_account(&account).await?;
        let role = format!("{}:{}", account.namespace, account.name);
        admin.grant(&account, "", &role, CLUSTER_RIGHTS).await?;
        let scratch = Scratch::new()?;
        scratch.write(KUBECONFIG, cluster.kubeconfig_for(&account).await?)?;
        Ok(Self { cluster: cluster.clone(), account, launch: Mutex::default(), scratch })
    }

    fn launch(&self) -> MutexGuard<'_, Launch> {
        self.launch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn account(&self) -> &Account {
        &self.account
    }

    /// The controller's working directory: a place for its policy config and modules.
    pub fn files(&self) -> &Scratch {
        &self.scratch
    }

    /// Adds arguments to `paddock run`, from the next start on.
    pub fn args(&self, args: impl IntoIterator<Item = impl Into<OsString>>) -> &Self {
        self.launch().args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable from the next start on. The controller inherits none.
    pub fn env(&self, name: impl Into<OsString>, value: impl Into<OsString>) -> &Self {
        self.launch().env.push((name.into(), value.into()));
        self
    }

    /// Sets the soft limit on open files that it inherits, from the next start on.
    pub fn open_files(&self, limit: usize) -> &Self {
        self.launch().open_files = Some(limit);
        self
    }

    pub fn start(&self) -> Result<()> {
        let mut launch = self.launch();
        ensure!(launch.process.is_none(), "the controller is already started");
        let mut command = match launch.open_files {
            None => Command::new(paddock_binary()?),
            Some(limit) => {
                let mut shell = Command::new("/bin/sh");
                shell.arg("-c").arg(format!(r#"ulimit -Sn {limit} && exec "$0" "$@""#)).arg(paddock_binary()?);
                shell
            }
        };
        command.arg("run").args(&launch.args).current_dir(self.scratch.path());
        command.env_clear().env("KUBECONFIG", self.scratch.path().join(KUBECONFIG));
        command.envs(launch.env.iter().cloned());
        launch.process = Some(self.scratch.spawn(LOG, &mut command)?);
        Ok(())
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn terminate(&self) -> Result<ExitStatus> {
        self.signal(Signal::SIGTERM)?;
        self.wait().await
    }

    /// Sends SIGKILL and waits for the exit.
    pub async fn kill(&self) -> Result<()> {
        self.signal(Signal::SIGKILL)?;
        self.wait().await.map(drop)
    }

    /// A graceful stop, which must succeed, and a start.
    pub async fn restart(&self) -> Result<()> {
        let status = self.terminate().await?;
        ensure!(status.success(), "SIGTERM ended the controller with {status}:\n{}", self.log_tail());
        self.start()
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        self.launch().process.as_mut().context("the controller is not started")?.signal(signal)
    }

    /// Waits for the exit, after which the controller can be started again.
    pub async fn wait(&self) -> Result<ExitStatus> {
        let process = self.launch().process.take();
        process.context("the controller is not started")?.wait().await
    }

    /// Fails if the controller was started, and has since exited without being asked to.
    pub fn ensure_not_crashed(&self) -> Result<()> {
        self.launch().process.as_mut().map_or(Ok(()), Process::ensure_running)
    }

    pub fn process_id(&self) -> Option<u32> {
        self.launch().process.as_ref().map(Process::id)
    }

    /// Output and errors of all its runs so far.
    pub fn logs(&self) -> String {
        read_log(&self.log_path())
    }

    pub fn log_tail(&self) -> String {
        tail(&self.log_path())
    }

    pub fn log_path(&self) -> PathBuf {
        self.scratch.log_path(LOG)
    }

    /// Follows the account's API requests from now on.
    pub fn audit(&self) -> Result<Audit> {
        self.cluster.audit(&self.account.user())
    }
}
