//! Commands, run from the root of the checkout.

use std::{collections::BTreeMap, ffi::OsString, process::Stdio};

use anyhow::{Result, ensure};
use tokio::process::Command;

/// Has only `PATH` and the variables that it is given, so no proxy or kubeconfig of the user's applies.
#[derive(Clone, Default)]
pub struct Shell {
    variables: BTreeMap<&'static str, OsString>,
}

impl Shell {
    pub fn with(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut shell = self.clone();
        shell.variables.insert(name, value.into());
        shell
    }

    /// Returns the script's output, or fails with all that it printed.
    pub async fn run(&self, script: &str) -> Result<String> {
        let output = Command::new("bash")
            .args(["--norc", "-euo", "pipefail", "-c", script])
            .current_dir(crate::checkout())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs(&self.variables)
            .stdin(Stdio::null())
            .output()
            .await?;
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        ensure!(output.status.success(), "{script}\nended with {}:\n{stdout}{stderr}", output.status);
        Ok(stdout.trim().to_owned())
    }
}
