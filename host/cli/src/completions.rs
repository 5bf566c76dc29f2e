//! `paddock completions`.

use std::process::ExitCode;

use clap::{Args, Command};
use clap_complete::Shell;

use crate::terminal;

/// Print a script that completes paddock's commands and flags
#[derive(Args)]
#[command(after_help = "To load it:
  bash  source <(paddock completions bash)
  zsh   source <(paddock completions zsh)
  fish  paddock completions fish | source")]
pub(crate) struct Completions {
    /// The shell to write it for
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(crate) fn print(self, paddock: Command) -> anyhow::Result<ExitCode> {
        let mut paddock = paddock.mut_subcommand("run", without_hidden_flags);
        // Not straight to standard output: the generator panics if its reader has left.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut paddock, "paddock", &mut script);
        terminal::print(&String::from_utf8(script)?)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The generator would offer all of ARC's flags that have no effect.
fn without_hidden_flags(run: Command) -> Command {
    let shown = run.get_arguments().filter(|flag| !flag.is_hide_set()).cloned();
    Command::new("run").about(run.get_about().cloned().unwrap_or_default()).args(shown)
}
