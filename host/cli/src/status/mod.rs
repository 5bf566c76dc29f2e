//! `paddock status`: what each scale set is doing, and why jobs wait. It only reads.
//!
//! - `objects` holds what the cluster has, listed once or followed.
//! - `summary` condenses one scale set, with `liveness` for its controller and `why` for its waiting jobs.
//! - `text` lays summaries out, and `workflow_run` answers `--run`.

mod liveness;
mod objects;
mod summary;
mod text;
mod why;
mod workflow_run;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use paddock_controller::cluster::{Cluster, kubernetes::Kubernetes};
use serde_json::json;

use self::{
    liveness::Leases,
    objects::{Follower, Objects},
    summary::Summary,
};
use crate::{
    scope::{Namespaces, Scope},
    terminal::print,
};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Show scale sets with their listeners, queues, runners and policies, and why jobs wait
#[derive(Args)]
pub(crate) struct Status {
    /// Only these scale sets, each with a list of its runners
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    scope: Scope,
    /// Find the runners and pods of a workflow run, given by its id or its URL
    #[arg(long, value_name = "ID", value_parser = workflow_run::id)]
    run: Option<i64>,
    /// Print again at each change, until interrupted
    #[arg(short, long)]
    watch: bool,
    /// How to print; with --watch, each JSON document is one line
    #[arg(short, long, value_enum, default_value_t, ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}

struct Source {
    cluster: Kubernetes,
    namespaces: Namespaces,
}

impl Status {
    pub(crate) async fn run(self) -> Result<ExitCode> {
        let (client, namespaces) = self.scope.connect().await?;
        let source = Source { cluster: Kubernetes::new(client), namespaces };
        if self.watch {
            self.follow(&source).await?;
        } else {
            let objects = Objects::list(&source.cluster, &source.namespaces).await?;
            self.ensure_found(&source, &objects)?;
            print(&self.view(&source, &objects).await)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn follow(&self, source: &Source) -> Result<()> {
        let mut follower = Follower::start(&source.cluster, &source.namespaces).await?;
        let redraw = self.output == Format::Text && io::stdout().is_terminal();
        let mut shown = None;
        loop {
            let view = self.view(source, follower.objects()).await;
            if shown.as_ref() != Some(&view) {
                let gap = if shown.is_some() && self.output == Format::Text { "\n" } else { "" };
                if !print(&format!("{}{view}", if redraw { CLEAR_SCREEN } else { gap }))? {
                    return Ok(());
                }
                shown = Some(view);
            }
            if let Some(error) = follower.advance().await {
                eprintln!("warning: this may be out of date: {}", paddock_policy::printable(&error.to_string(), 500));
            }
        }
    }

    /// With `--watch`, what is missing may yet come.
    fn ensure_found(&self, source: &Source, objects: &Objects) -> Result<()> {
        let exists = |name: &&String| objects.scale_sets().any(|set| set.metadata.name == name.trim());
        if let Some(missing) = self.names.iter().find(|name| !exists(name)) {
            bail!("there is no scale set {missing:?} in {}; `paddock status -A` lists them all", source.namespaces);
        }
        match self.run {
            Some(run) if workflow_run::runners(objects, run, &self.names).next().is_none() => {
                bail!(workflow_run::absent(run, &source.namespaces))
            }
            _ => Ok(()),
        }
    }

    async fn view(&self, source: &Source, objects: &Objects) -> String {
        let cluster: &dyn Cluster = &source.cluster;
        if let Some(run) = self.run {
            let found = workflow_run::find(cluster, objects, run, &self.names).await;
            return match self.output {
                Format::Json => text::json(&json!({"run": run, "runners": found}), self.watch),
                Format::Text if found.is_empty() => {
                    format!("Waiting: {}.\n", workflow_run::absent(run, &source.namespaces))
                }
                Format::Text => workflow_run::table(&found),
            };
        }
        let mut leases = Leases::default();
        let mut summaries = Vec::new();
        for family in objects.families().filter(|family| is_named(&self.names, &family.scale_set.metadata.name)) {
            let liveness = leases.liveness(cluster, &family).await;
            summaries.push(Summary::of(&family, &liveness));
        }
        match self.output {
            Format::Json => text::json(&json!({"scaleSets": summaries}), self.watch),
            Format::Text if summaries.is_empty() => {
                let hint =
                    if source.namespaces.names().is_empty() { "" } else { " Name another with -n, or all with -A." };
                format!("No scale set in {}.{hint}\n", source.namespaces)
            }
            Format::Text => text::report(&summaries, source.namespaces.names().len() != 1, !self.names.is_empty()),
        }
    }
}

fn is_named(names: &[String], scale_set: &str) -> bool {
    names.is_empty() || names.iter().any(|name| name.trim() == scale_set)
}
