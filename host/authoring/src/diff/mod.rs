//! `paddock policy diff`. The `fleet` comes from a cluster or from manifests, `questions` are what
//! the controller would ask about each of its members, and `consequences` compares the answers.

mod consequences;
pub(crate) mod fleet;
pub(crate) mod questions;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use paddock_policy::{Chain, Mode, Options, Timestamp};

use self::consequences::Consequences;
use self::fleet::Member;
use crate::cluster::Cluster;
use crate::pack;
use crate::report::{Report, note, short};
use crate::target::{Building, Target};

#[derive(Debug, clap::Args)]
pub struct Diff {
    /// The chain in force: a config file, a project, a component, or `default` for no config
    old: PathBuf,
    /// The chain to deploy, given in the same way
    new: PathBuf,
    /// Read the scale sets from a manifest file or a folder of them, not from a cluster; `-` is
    /// standard input; can be repeated
    #[arg(short, long, value_name = "PATH", conflicts_with = "context")]
    filename: Vec<PathBuf>,
    /// The namespace to read [default: the context's], or that of manifests which name none
    #[arg(short, long, value_parser = pack::namespace)]
    namespace: Option<String>,
    /// Read every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
    /// The time to ask about, such as 2027-01-04T09:00:00+01:00 [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
    /// As the controller's flag of this name; can be repeated
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    exclude_label_propagation_prefix: Vec<String>,
    #[command(flatten)]
    building: Building,
}

impl Diff {
    pub(crate) async fn run(self) -> Result<ExitCode> {
        let (old, new) = (self.chain(&self.old)?, self.chain(&self.new)?);
        let fleet = self.fleet().await?;
        let now = self.at.unwrap_or_else(Timestamp::now);
        for policy in new.policies().iter().filter(|policy| policy.mode() == Mode::Shadow) {
            note(format_args!("note: policy {} is in shadow mode, so it changes nothing", policy.name()));
        }

        let mut report = Report::default();
        report.line(format_args!("- {} (chain {})", self.old.display(), short(old.digest())));
        report.line(format_args!("+ {} (chain {})", self.new.display(), short(new.digest())));
        let (mut affected, mut replaced) = (0, Vec::new());
        for member in &fleet {
            let consequences = Consequences::of(member, [&old, &new], now);
            if consequences.is_empty() {
                continue;
            }
            affected += 1;
            replaced.extend(consequences.replaces_runners.then(|| member.name()));
            report.line("");
            report.line(member.name());
            consequences.describe(&mut report);
            report.print()?;
        }

        report.line("");
        report.line(format_args!("{affected} of {} scale sets affected.", fleet.len()));
        if !replaced.is_empty() {
            report.line(format_args!("A pending change would replace the idle runners of {}.", replaced.join(", ")));
        } else if affected > 0 {
            report.line("The swap itself replaces no runner and renames no object.");
        }
        report.print()?;
        Ok(if affected == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn chain(&self, path: &Path) -> Result<Chain> {
        let options = Options { denied_label_prefixes: self.exclude_label_propagation_prefix.clone() };
        Target::open(path, self.building)?.chain(&options)
    }

    /// Never empty, as "nothing changes" would then mislead.
    async fn fleet(&self) -> Result<Vec<Member>> {
        if !self.filename.is_empty() {
            let fleet = fleet::from_files(&self.filename, self.namespace.as_deref().unwrap_or("default"))?;
            ensure!(!fleet.is_empty(), "these files hold no AutoscalingRunnerSet; render a chart with `helm template`");
            return Ok(fleet);
        }
        let cluster = Cluster::connect(self.context.as_deref()).await?;
        let namespace = (!self.all_namespaces).then(|| cluster.namespace(self.namespace.as_deref()));
        let fleet = fleet::from_cluster(&cluster, namespace).await?;
        let place = namespace.map_or("the cluster".into(), |namespace| format!("namespace {namespace}"));
        ensure!(!fleet.is_empty(), "{place} has no scale sets; look elsewhere with -n, -A, --context or -f");
        Ok(fleet)
    }
}
