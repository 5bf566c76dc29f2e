//! A temporary folder and the processes that work in it, none of which outlives this process.
//!
//! Destructors cannot promise that: they do not run for statics, nor on SIGKILL. So two small
//! shells stand guard. The *anchor* reads a pipe that only we hold open, and leads the process
//! group of everything spawned here; when the pipe closes, it kills that group. The *sweeper* reads
//! the anchor's output, so it removes the folder once the anchor is dead.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use crate::Process;

const PREFIX: &str = "paddock-sandbox-";
/// Locked for as long as the folder's owner lives.
const LOCK_FILE: &str = "owner.lock";
const SHARED_MEMORY: &str = "/dev/shm";
const SHARED_MEMORY_NEEDED_KIB: u64 = 2 * 1024 * 1024;

pub struct Scratch {
    path: PathBuf,
    anchor: Child,
    sweeper: Child,
    _lock: File,
}

impl Scratch {
    /// Makes the folder, in memory where the machine has room for it there.
    pub fn new() -> Result<Self> {
        let root = if shared_memory_has_room() { SHARED_MEMORY.into() } else { std::env::temp_dir() };
        remove_abandoned(&root);
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in(&root)
            .with_context(|| format!("making a folder in {}", root.display()))?;

        // Locked before it gets its name, or another process could take it for abandoned.
        let lock = File::create(folder.path().join("new.lock"))?;
        lock.lock()?;
        fs::rename(folder.path().join("new.lock"), folder.path().join(LOCK_FILE))?;

        let mut anchor = guard("read -r _; kill -s KILL 0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("starting sh")?;
        // A process that is being killed can still add a file, hence the second try.
        let sweeper = guard(r#"read -r _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }"#)
            .arg(folder.path())
            .stdin(anchor.stdout.take().context("the anchor has no output")?)
            .stdout(Stdio::null())
            .spawn()
            .context("starting sh")?;
        Ok(Self { path: folder.keep(), anchor, sweeper, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file by renaming it into place, so that no reader sees half of it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path.join(name);
        let folder = path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder)?;
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&draft, contents)?;
        draft.persist(&path).with_context(|| format!("writing {}", path.display()))?;
        Ok(path)
    }

    /// Where the processes of this name write their output.
    pub fn log_path(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}.log"))
    }

    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        let log_path = self.log_path(name);
        let log = File::options().create(true).append(true).open(&log_path)?;
        let child = command
            .process_group(self.anchor.id().try_into()?)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
            .with_context(|| {
                let program = command.get_program().display();
                format!("starting {program}; `make test` and `make demo` provide what they need")
            })?;
        Ok(Process::new(name, child, log_path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // `wait` first closes the anchor's input. Neither shell has a result worth reporting.
        let _ = self.anchor.wait();
        let _ = self.sweeper.wait();
    }
}

/// A shell in a process group of its own, out of reach of Ctrl-C.
fn guard(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).process_group(0).stderr(Stdio::null());
    command
}

/// Containers often have only 64 MiB there, less than etcd sets aside for its log.
fn shared_memory_has_room() -> bool {
    let Ok(output) = Command::new("df").args(["-Pk", SHARED_MEMORY]).output() else { return false };
    let report = String::from_utf8_lossy(&output.stdout);
    let available = report.lines().nth(1).and_then(|line| line.split_whitespace().nth(3));
    available.and_then(|kib| kib.parse::<u64>().ok()).is_some_and(|kib| kib > SHARED_MEMORY_NEEDED_KIB)
}

/// Removes the folders of runs whose guards were killed along with them.
fn remove_abandoned(root: &Path) {
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        let abandoned = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && File::open(entry.path().join(LOCK_FILE)).is_ok_and(|lock| lock.try_lock().is_ok());
        if abandoned {
            // Its sweeper, or another run, may be at it too.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
