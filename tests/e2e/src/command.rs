//! Running a command as a user would.

use std::process::Stdio;

use anyhow::{Result, ensure};
use tokio::process::Command;

/// Checks its exit code, and gives all that it printed.
pub async fn printed(command: &mut Command, code: i32) -> Result<String> {
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    let arguments: Vec<_> = command.as_std().get_args().collect();
    ensure!(output.status.code() == Some(code), "{arguments:?} ended with {}:\n{text}", output.status);
    Ok(text)
}
