//! The `paddock` command. Its commands and flags are public; its code is internal.

mod arc_flags;
mod check;
mod cleanup;
mod completions;
mod crds;
mod deployments;
mod leadership;
mod logging;
mod migrate;
mod process;
mod rights;
mod run;
mod schemas;
mod scope;
mod status;
mod tenancy;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Runs GitHub Actions runners on Kubernetes.
#[derive(Parser)]
#[command(name = "paddock", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the controller, under KUBECONFIG or the pod's ServiceAccount
    Run(Box<run::Run>),
    /// Print the CustomResourceDefinitions
    Crds,
    /// Write, test and ship policies
    #[command(subcommand)]
    Policy(paddock_authoring::PolicyCommand),
    Status(status::Status),
    Explain(paddock_authoring::Explain),
    Check(check::Check),
    Cleanup(cleanup::Cleanup),
    Migrate(migrate::Migrate),
    Completions(completions::Completions),
}

fn main() -> ExitCode {
    let arguments = arc_flags::respell(&Cli::command(), std::env::args_os());
    let command = Cli::parse_from(arguments).command;
    process::raise_file_limit();
    process::runtime().and_then(|runtime| runtime.block_on(run(command))).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(run) => run.run().await,
        Command::Check(check) => Ok(check.run().await),
        Command::Cleanup(cleanup) => cleanup.run().await,
        Command::Migrate(migrate) => migrate.run().await,
        Command::Status(status) => status.run().await,
        Command::Completions(completions) => completions.print(Cli::command()),
        Command::Crds => crds::print(),
        Command::Policy(policy) => Ok(policy.run().await),
        Command::Explain(explain) => Ok(explain.run().await),
    }
}
