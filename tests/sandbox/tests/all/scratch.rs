use std::process::Command;

use anyhow::Result;
use paddock_sandbox::{Scratch, Signal};

#[tokio::test]
async fn dropping_a_scratch_folder_removes_it_and_kills_its_processes() -> Result<()> {
    let scratch = Scratch::new()?;
    let file = scratch.write("deep/file", "text")?;
    let mut process = scratch.spawn("sleep", Command::new("sleep").arg("3600"))?;
    // Making another sweeps up abandoned folders, which this one is not.
    drop(Scratch::new()?);
    assert!(file.exists());
    process.ensure_running()?;

    let folder = scratch.path().to_owned();
    drop(scratch);
    assert!(!folder.exists());
    let signal = std::os::unix::process::ExitStatusExt::signal(&process.wait().await?);
    assert_eq!(signal, Some(Signal::SIGKILL as i32));
    Ok(())
}
