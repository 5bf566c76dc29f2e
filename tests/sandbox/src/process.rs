//! A child process whose output goes to a file.

use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};

use anyhow::{Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::eventually;

const TAIL_LINES: usize = 40;

/// Made by [`Scratch::spawn`](crate::Scratch::spawn). Killed when dropped.
pub struct Process {
    name: String,
    child: Child,
    log: PathBuf,
}

impl Process {
    pub(crate) fn new(name: &str, child: Child, log: PathBuf) -> Self {
        Self { name: name.to_owned(), child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Fails, with the end of the log, if the process has exited.
    pub fn ensure_running(&mut self) -> Result<()> {
        match self.exit_status()? {
            None => Ok(()),
            Some(status) => bail!("{} ended with {status}:\n{}", self.name, tail(&self.log)),
        }
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        // Once the process is reaped, its id may be another's.
        self.ensure_running()?;
        Ok(kill(Pid::from_raw(self.id().try_into()?), signal)?)
    }

    pub async fn wait(&mut self) -> Result<ExitStatus> {
        let what = format!("{} to exit", self.name);
        eventually(&what, async || self.exit_status(), Option::is_some).await?;
        Ok(self.child.wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only for a process that is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A log that does not exist yet is empty.
pub(crate) fn read_log(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

pub(crate) fn tail(path: &Path) -> String {
    let log = read_log(path);
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}
