//! The commands behind `make demo`, `make soak`, `make bench` and `make cluster`.

mod bench;
mod demo;
mod soak;
mod view;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use paddock_sandbox::{ControlPlane, paddock_crds, parse_manifests};
use tokio::signal::unix::{SignalKind, signal};

/// What a shell reports for a command ended by Ctrl-C.
const INTERRUPTED: u8 = 130;

/// Runs Paddock's surroundings on this machine.
#[derive(Parser)]
enum Command {
    /// Show the real controller serving a burst of simulated jobs
    Demo(demo::Options),
    /// Run many jobs under faults, and count what is lost or leaked
    Soak(soak::Options),
    /// Measure speed and memory, beside plain clients and ARC
    Bench(bench::Options),
    /// Keep a control plane running for the end-to-end tests to share
    Cluster {
        /// Install these CRDs instead of what `paddock crds` prints
        #[arg(long, value_name = "FILE")]
        crds: Option<PathBuf>,
    },
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let command = Command::parse();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // Dropping the command's future stops its processes and removes its files before we exit.
    tokio::select! {
        outcome = run(command) => outcome.map(|()| ExitCode::SUCCESS),
        _ = interrupt.recv() => Ok(INTERRUPTED.into()),
        _ = terminate.recv() => Ok(INTERRUPTED.into()),
    }
}

async fn run(command: Command) -> Result<()> {
    match command {
        Command::Demo(options) => demo::run(&options).await,
        Command::Soak(options) => soak::run(&options).await,
        Command::Bench(options) => bench::run(&options).await,
        Command::Cluster { crds } => cluster(crds).await,
    }
}

async fn cluster(crds: Option<PathBuf>) -> Result<()> {
    let crds = match crds {
        Some(file) => {
            parse_manifests(&std::fs::read_to_string(&file).with_context(|| format!("reading {}", file.display()))?)?
        }
        None => paddock_crds()?,
    };
    let plane = ControlPlane::start(&crds).await?;
    writeln!(
        std::io::stdout(),
        "export PADDOCK_CLUSTER={}\nexport KUBECONFIG={}\n# Running until Ctrl-C.",
        plane.cluster().folder().display(),
        plane.cluster().admin_kubeconfig().display()
    )?;
    std::future::pending().await
}
