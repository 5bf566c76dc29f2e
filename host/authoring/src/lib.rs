//! The commands for policy authors, and `paddock explain`. Internal to Paddock.
//!
//! - `scaffold`, `build` and `pack` take a policy from nothing to a ConfigMap.
//! - A `target` is whatever a command can load as a chain: a project, a component, a config file
//!   or a bundled policy. `inspect` describes one, and `ask` puts one input to it.
//! - `test` runs a project's `cases` and checks the laws on generated inputs.
//! - `diff` asks two chains the controller's questions about each scale set of a fleet.
//! - `rehearsal` asks one chain the same, for `paddock check`.
//! - `explain` reads what the controller recorded in the `cluster`, and can save it as cases.
//! - All text goes through a `report`, and `trail` words a decision's record.
//!
//! Commands exit with 0, with 1 for a failed test or decision or a difference, and with 2 if they
//! could not do their work.

mod ask;
mod build;
mod cases;
mod cluster;
mod diff;
mod documents;
mod explain;
mod inspect;
mod pack;
mod rehearsal;
mod report;
mod scaffold;
mod target;
mod test;
mod trail;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
pub use documents::{metadata_of, read_manifests};
pub use explain::Explain;
pub use rehearsal::rehearse;

/// The subcommands of `paddock policy`.
#[derive(Debug, clap::Subcommand)]
pub enum PolicyCommand {
    /// Create a policy project, with the SDK, cases and a Rust test
    New(scaffold::New),
    /// Compile a project to DIR/policy.wasm
    Build(build::Build),
    /// Run a project's cases, and check the laws on generated inputs
    Test(test::Test),
    /// Print a ConfigMap that holds a policy
    Pack(pack::Pack),
    /// Put one input to a hook, and show who decided what
    Run(ask::Ask),
    /// Describe a component or a chain
    Inspect(inspect::Inspect),
    /// Show what changing from one chain to another would do to your scale sets
    Diff(diff::Diff),
    /// Answer the SDK's test harness on standard input and output
    #[command(hide = true)]
    Serve,
}

impl PolicyCommand {
    pub async fn run(self) -> ExitCode {
        exit_code(match self {
            Self::New(command) => command.run(),
            Self::Build(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::Pack(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Diff(command) => command.run().await,
            Self::Serve => serve(),
        })
    }
}

fn serve() -> Result<ExitCode> {
    paddock_policy::serve(io::stdin().lock(), io::stdout().lock())?;
    Ok(ExitCode::SUCCESS)
}

fn exit_code(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        report::note(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}
