//! The installed `paddock`, as builder and engine.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

const REMEDY: &str = "put `paddock` on PATH, or name it in the environment variable PADDOCK";

fn paddock_policy(command: &str) -> Command {
    let mut paddock = Command::new(env::var_os("PADDOCK").unwrap_or_else(|| "paddock".into()));
    paddock.args(["policy", command]);
    paddock
}

#[track_caller]
pub(crate) fn build_this_crate() -> PathBuf {
    static BUILT: LazyLock<Result<PathBuf, String>> = LazyLock::new(build);
    match &*BUILT {
        Ok(component) => component.clone(),
        Err(error) => panic!("cannot build the policy: {error}"),
    }
}

fn build() -> Result<PathBuf, String> {
    let directory = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or("run the tests with cargo")?);
    let output = paddock_policy("build").arg(&directory).output().map_err(|error| format!("{error}; {REMEDY}"))?;
    if output.status.success() {
        Ok(directory.join("policy.wasm"))
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

/// One engine serves all of a process's tests, so each module is compiled once. It exits when its
/// input closes, as it does when this process ends.
pub(crate) fn answer(request: &str) -> String {
    static ENGINE: Mutex<Option<Child>> = Mutex::new(None);
    let mut engine = ENGINE.lock().unwrap_or_else(PoisonError::into_inner);
    exchange(&mut engine, request).unwrap_or_else(|error| {
        *engine = None;
        panic!("cannot talk to `paddock policy serve`: {error}; {REMEDY}")
    })
}

fn exchange(engine: &mut Option<Child>, request: &str) -> io::Result<String> {
    let child = match engine {
        Some(child) => child,
        None => engine.insert(paddock_policy("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?),
    };
    let (Some(input), Some(output)) = (&mut child.stdin, &mut child.stdout) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    writeln!(input, "{request}")?;
    // Nothing follows the answer, so a buffer that is dropped loses nothing.
    BufReader::new(output).lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
}
