//! `paddock check`: finds what would keep scale sets from running jobs, and changes nothing.
//!
//! - `objects` lays the given manifests over the cluster; either may be absent.
//! - `controller` finds who would serve a scale set and with what settings, whose files `mounts` reads.
//! - `crds`, `spec`, `access`, `github` and `policies` each give `findings`.

mod access;
mod controller;
mod crds;
mod findings;
mod github;
mod mounts;
mod objects;
mod policies;
mod spec;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail, ensure};
use clap::Args;
use futures::{StreamExt, stream};
use paddock_api::{declaration::Declaration, installation::Account, scale_set::ScaleSet};
use serde_json::Value;

use self::{
    controller::{Controllers, Overrides},
    findings::{Finding, Format, Report, Section, Topic},
    objects::Objects,
};
use crate::{scope::Scope, tenancy::TenancyFlags};

const NOT_CHECKED: u8 = 2;
const AT_ONCE: usize = 8;

/// Verify CRDs, rights, credentials, runner groups and policies; creates nothing
#[derive(Args)]
#[command(after_help = "Exits with 0 if no check fails, 1 if one does, and 2 if it cannot check.")]
pub(crate) struct Check {
    /// Only the scale sets of these names
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    scope: Scope,
    /// Check the scale sets of a manifest or a folder, as if it were applied; `-` is standard input; can be repeated
    #[arg(short, long, value_name = "PATH", conflicts_with = "all_namespaces")]
    filename: Vec<PathBuf>,
    /// With -f, ask no cluster
    #[arg(long, requires = "filename", conflicts_with = "context")]
    local: bool,
    /// The controller's account [default: its Deployment's]
    #[arg(long, value_name = "NAMESPACE/NAME")]
    service_account: Option<Account>,
    /// How to print the findings
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// The policies to try
    #[arg(long, value_name = "FILE", help_heading = "In place of the settings of the controller's Deployment")]
    policy_config: Option<PathBuf>,
    #[command(flatten, next_help_heading = "In place of the settings of the controller's Deployment")]
    tenancy: TenancyFlags,
}

/// One scale set to check.
struct Subject {
    scale_set: ScaleSet,
    declaration: Declaration,
}

impl Check {
    pub(crate) async fn run(self) -> ExitCode {
        match self.report().await {
            Ok(report) => report.print(self.output),
            Err(error) => {
                eprintln!("error: {}", paddock_policy::printable(&format!("{error:#}"), 2000));
                NOT_CHECKED.into()
            }
        }
    }

    async fn report(&self) -> Result<Report> {
        let overrides = Overrides::load(self.service_account.clone(), self.policy_config.as_deref(), &self.tenancy)?;
        let objects = Objects::open(&self.scope, &self.filename, self.local).await?;
        let manifests = self.chosen(&objects).await?;
        let controllers = Controllers::find(&objects, overrides).await;
        let reviews = access::Reviews::new(&objects);

        let mut general = vec![crds::check(&objects).await];
        if manifests.is_empty() {
            general.extend(controllers.check_all(&reviews).await);
        }
        let mut sections = vec![Section { scale_set: None, findings: general }];
        let each = manifests.iter().map(|manifest| check(manifest, &objects, &controllers, &reviews));
        sections.extend(stream::iter(each).buffered(AT_ONCE).collect::<Vec<_>>().await);
        Ok(Report { sections, scope: objects.scope() })
    }

    async fn chosen(&self, objects: &Objects) -> Result<Vec<Value>> {
        let mut found = objects.scale_sets().await?;
        ensure!(
            self.filename.is_empty() || !found.is_empty() || objects.holds_a_controller(),
            "these files hold no AutoscalingRunnerSet and no controller; render a chart with `helm template`"
        );
        let is_named = |set: &Value, name: &String| set["metadata"]["name"] == name.trim();
        if let Some(name) = self.names.iter().find(|name| !found.iter().any(|set| is_named(set, name))) {
            bail!(
                "there is no scale set {name} in {}; check its name, or look elsewhere with -n or -A",
                objects.scope()
            );
        }
        found.retain(|set| self.names.is_empty() || self.names.iter().any(|name| is_named(set, name)));
        Ok(found)
    }
}

async fn check(
    manifest: &Value,
    objects: &Objects,
    controllers: &Controllers,
    reviews: &access::Reviews<'_>,
) -> Section {
    let scale_set = ScaleSet::decode(manifest).unwrap_or_default();
    let name = format!("{}/{}", scale_set.metadata.namespace, scale_set.metadata.name);
    let subject = Subject { declaration: Declaration::of(&scale_set), scale_set };
    let mut findings = spec::check(manifest, &subject);

    let (controller, found) = controllers.serving(&subject.scale_set.metadata);
    findings.push(found);
    let Some(controller) = controller else { return Section { scale_set: Some(name), findings } };
    let rights = reviews.check(controller, &subject).await;
    findings.extend(rights.findings);
    if rights.secrets_denied {
        // Reading them with the operator's rights would send a Secret to a host of the tenant's choosing.
        findings.push(Finding::skipped(Topic::Credentials, "The controller may not read them. Mend its rights first."));
    } else {
        findings.extend(github::check(&subject, controller, objects).await);
    }
    findings.extend(policies::check(&subject, controller, objects).await);
    Section { scale_set: Some(name), findings }
}
