//! `paddock migrate`: takes over the scale sets of an ARC installation, with their running jobs.
//!
//! - `estate` finds what ARC has made for each scale set, and `site` the controllers, old and new.
//! - `plan` decides what may move, and `guide` what has to change in Git.
//! - `takeover` moves one scale set, and `handover` writes to what Helm or a GitOps tool owns.
//!
//! Nothing records progress. Each run plans from what it finds, so it can follow an interrupted one.

mod estate;
mod guide;
mod handover;
mod plan;
mod site;
mod takeover;

use std::{process::ExitCode, time::Duration};

use anyhow::{Context as _, ensure};
use clap::Args;
use futures::{StreamExt, stream};
use kube::Client;
use paddock_api::installation::Account;
use paddock_controller::cluster::kubernetes::Kubernetes;

use self::{
    plan::{Plan, Wishes},
    site::{Release, Site},
};
use crate::{
    schemas,
    scope::Scope,
    terminal::{duration, list, say},
};

/// Some scale set has yet to move, so running the command again has a point.
const UNFINISHED: u8 = 3;
const SCALE_SETS_AT_ONCE: usize = 8;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Take over ARC's scale sets with their running jobs; prints the plan without --apply
#[derive(Args)]
#[command(after_help = "Exits with 0 if all has moved or for a plan that can be carried out, \
                        3 if a scale set is left to move, 1 on an error or for missing rights.")]
pub(crate) struct Migrate {
    #[command(flatten)]
    scope: Scope,
    /// Do it
    #[arg(long)]
    apply: bool,
    /// First scale to zero each ARC controller that serves only the chosen namespaces
    #[arg(long)]
    stop_arc: bool,
    /// The account that Paddock will run as [default: its Deployment's, or else ARC's]
    #[arg(long, value_name = "NAMESPACE/NAME")]
    service_account: Option<Account>,
    /// The Helm release that is to adopt the CRDs [default: Paddock's, or else ARC's]
    #[arg(long, value_name = "NAMESPACE/NAME")]
    release: Option<Release>,
    /// How long to wait for ARC's controller, or one of its listeners, to exit
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    timeout: Duration,
}

impl Migrate {
    pub(crate) async fn run(self) -> anyhow::Result<ExitCode> {
        let (client, namespaces) = self.scope.connect().await?;
        let wishes = Wishes {
            namespaces,
            stop_arc: self.stop_arc,
            account: self.service_account.clone(),
            release: self.release.clone(),
        };
        let plan = Plan::make(&client, &wishes).await?;
        plan.print(&wishes);
        let changes = guide::changes(&plan);
        let code = if !plan.lacking.is_empty() {
            say("Nothing was changed, as Paddock would lack rights.");
            ExitCode::FAILURE
        } else if self.apply {
            self.carry_out(&client, &plan).await?
        } else {
            say(if plan.is_empty() {
                "There is nothing to do."
            } else {
                "This was the plan. Add --apply to carry it out."
            });
            ExitCode::SUCCESS
        };
        let numbered: Vec<String> =
            changes.iter().zip(1..).map(|(change, number)| format!("{number}. {change}")).collect();
        list("Changes to make in Git, in order:", &numbered);
        Ok(code)
    }

    async fn carry_out(&self, client: &Client, plan: &Plan) -> anyhow::Result<ExitCode> {
        for arc in &plan.to_stop {
            handover::scale_to_zero(client, arc).await?;
        }
        if !plan.to_stop.is_empty() {
            let stopped = async || {
                let site = Site::survey(client).await?;
                Ok(plan.to_stop.iter().all(|arc| !site.runs(&arc.installation)))
            };
            let remedy = "ARC's controller still runs. If a GitOps tool starts it again, suspend that release";
            wait_until(self.timeout, stopped).await.context(remedy)?;
            say("Stopped ARC's controller.");
        }
        for change in &plan.crds {
            handover::amend_crd(client, change).await?;
        }
        if !plan.moving.is_empty() {
            let remedy =
                "the API server still goes by ARC's CRDs. If a GitOps tool restores them, suspend that release";
            wait_until(self.timeout, async || Ok(!schemas::are_arcs(client).await)).await.context(remedy)?;
        }

        let cluster = Kubernetes::new(client.clone());
        let moves = plan.moving.iter().map(async |estate| {
            let outcome = takeover::take_over(client, &cluster, estate, self.timeout).await;
            say(&match &outcome {
                Ok(()) => format!("{estate}: moved"),
                Err(error) => format!("{estate}: unfinished: {error:#}"),
            });
            outcome.is_ok()
        });
        let moved: Vec<bool> = stream::iter(moves).buffer_unordered(SCALE_SETS_AT_ONCE).collect().await;
        let count = moved.iter().filter(|moved| **moved).count();
        let left = moved.len() - count + plan.staying.len();
        if left > 0 {
            say(&format!("Moved: {count}. Left to move: {left}. Run this again once the cause is gone."));
            return Ok(UNFINISHED.into());
        }
        say(&format!("Moved: {count}. Nothing is left to move."));
        Ok(ExitCode::SUCCESS)
    }
}

async fn wait_until(timeout: Duration, holds: impl AsyncFn() -> anyhow::Result<bool>) -> anyhow::Result<()> {
    let deadline = tokio::time::Instant::now() + timeout;
    while !holds().await? {
        ensure!(tokio::time::Instant::now() < deadline, "gave up after {timeout:?}");
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
