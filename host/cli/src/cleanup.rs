//! `paddock cleanup`: finishes deletions that were left without a controller.

use std::{path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use anyhow::Context as _;
use clap::Args;
use paddock_controller::{
    Context, Policies,
    cleanup::{self, Ending, Preview},
    cluster::kubernetes::Kubernetes,
    github::https::Clients,
    metrics::Metrics,
};

use crate::{
    scope::{Namespaces, Scope},
    terminal::{duration, list, say},
};

use crate::tenancy::TenancyFlags;

/// Some deletion has yet to end, so running the command again has a point.
const UNFINISHED: u8 = 3;
const SURVEY_TIMEOUT: Duration = Duration::from_secs(120);
/// Longer than a scale set's own default for giving up on GitHub.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// Finish deleting scale sets after their controller was removed; a dry run without --apply
#[derive(Args)]
#[command(
    after_help = "Exits with 0 if nothing is left or for a dry run, 3 if a deletion is unfinished, 1 on an error."
)]
pub(crate) struct Cleanup {
    #[command(flatten)]
    scope: Scope,
    /// Do it
    #[arg(long)]
    apply: bool,
    /// Wait for running jobs to end, instead of leaving their scale sets for another run
    #[arg(long, requires = "apply")]
    wait: bool,
    /// Stop after this long, such as 90s or 1h [default: 5m, or none with --wait]
    #[arg(long, value_name = "DURATION", requires = "apply", value_parser = duration)]
    timeout: Option<Duration>,
    /// The controller's policies, if they decide anything about deletion
    #[arg(long, value_name = "FILE")]
    policy_config: Option<PathBuf>,
    #[command(flatten)]
    tenancy: TenancyFlags,
}

impl Cleanup {
    pub(crate) async fn run(self) -> anyhow::Result<ExitCode> {
        let (client, scope) = self.scope.connect().await?;
        let context = self.context(client, &scope)?;
        let survey = tokio::time::timeout(SURVEY_TIMEOUT, cleanup::Cleanup::survey(context)).await;
        let cleanup = survey.context("the API server did not list everything in time")??;
        if cleanup.deletions().next().is_none() && cleanup.strays(false).await?.is_empty() {
            say(&format!("No deletion is unfinished in {scope}."));
            return Ok(ExitCode::SUCCESS);
        }
        if self.apply { self.carry_out(&cleanup).await } else { dry_run(&cleanup).await }
    }

    async fn carry_out(&self, cleanup: &cleanup::Cleanup) -> anyhow::Result<ExitCode> {
        let stop = crate::run::shutdown_on_signal()?;
        if let Some(timeout) = self.timeout.or((!self.wait).then_some(DEFAULT_TIMEOUT)) {
            let stop = stop.clone();
            tokio::spawn(async move {
                tokio::time::sleep(timeout).await;
                stop.cancel();
            });
        }
        let endings = cleanup.finish(self.wait, &stop, &|name, news| say(&format!("{name}: {news}"))).await;
        for Ending { name, waiting_for, .. } in &endings {
            match waiting_for {
                Some(what) => say(&format!("{name}: unfinished, as it waits for {what}")),
                None => say(&format!("{name}: finished")),
            }
        }
        list("Stays on GitHub:", endings.iter().flat_map(|ending| &ending.stays));
        list("Released:", &cleanup.strays(true).await?);
        if endings.iter().all(|ending| ending.waiting_for.is_none()) {
            return Ok(ExitCode::SUCCESS);
        }
        say("Busy runners are spared. Run this again later, or add --wait.");
        Ok(UNFINISHED.into())
    }

    fn context(&self, client: kube::Client, namespaces: &Namespaces) -> anyhow::Result<Context> {
        let metrics = Arc::new(Metrics::new());
        let load = || Policies::load(self.policy_config.clone(), paddock_policy::Options::default(), &metrics);
        Ok(Context {
            cluster: Arc::new(Kubernetes::new(client)),
            github: Arc::new(Clients::default()),
            policies: tokio::task::block_in_place(load)?,
            tenancy: Arc::new(self.tenancy.load()?),
            clock: Arc::new(jiff::Timestamp::now),
            metrics,
            namespaces: namespaces.names().to_vec(),
            shard: None,
            instance: "paddock-cleanup".into(),
            lease: None,
            seed: fastrand::u64(..),
        })
    }
}

async fn dry_run(cleanup: &cleanup::Cleanup) -> anyhow::Result<ExitCode> {
    for Preview { name, vanished, steps, busy, drain_deadline, .. } in cleanup.deletions() {
        say(&format!(
            "{name} {}. Cleanup would:",
            if *vanished { "has left its children behind" } else { "is being deleted" }
        ));
        match drain_deadline {
            Some(deadline) => {
                say(&format!("  end the jobs that still run {deadline:#} into the deletion, as a policy says"))
            }
            None if *busy > 0 => {
                say(&format!("  spare busy runners ({busy} known), and go on once their jobs have ended"))
            }
            None => {}
        }
        steps.iter().for_each(|step| say(&format!("  {step}")));
        if !vanished {
            say("  remove its finalizer");
        }
    }
    list("Would stay on GitHub:", cleanup.deletions().flat_map(|preview| &preview.stays));
    list("Would be released, as no scale set needs them:", &cleanup.strays(false).await?);
    say("This was a dry run. Add --apply to do it.");
    Ok(ExitCode::SUCCESS)
}
