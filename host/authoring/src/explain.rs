//! `paddock explain`: the records that the controller keeps on a scale set's listener.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use paddock_api::listener::Listener;
use paddock_api::scale_set::{Condition, ScaleSet};
use paddock_api::{Kind, keys};
use paddock_policy::{Hook, Input, Record};
use serde_json::json;

use crate::cluster::Cluster;
use crate::report::{Format, Report, count, grouped, note, print_json};
use crate::{ask, cases, pack, trail};

/// Show which policy decided what for a scale set, and why
#[derive(Debug, clap::Args)]
pub struct Explain {
    /// The AutoscalingRunnerSet
    name: String,
    /// Its namespace [default: the context's]
    #[arg(short, long, value_parser = pack::namespace)]
    namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
    /// Only this hook: labels, naming, rollout, deletion or scaling
    #[arg(long, value_parser = ask::hook)]
    hook: Option<Hook>,
    /// Also write the inputs and decisions to this folder, as cases for `paddock policy test`
    #[arg(long, value_name = "DIR")]
    save_cases: Option<PathBuf>,
    /// How to print the decisions; JSON has their inputs too
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

impl Explain {
    pub async fn run(self) -> ExitCode {
        crate::exit_code(self.explain().await)
    }

    async fn explain(self) -> Result<ExitCode> {
        let cluster = Cluster::connect(self.context.as_deref()).await?;
        let scale_set = self.find(&cluster).await?;
        let mut records = records(&cluster, &scale_set).await?;
        records.retain(|record| self.hook.is_none_or(|hook| hook == record.hook));
        let (namespace, name) = (&scale_set.metadata.namespace, &scale_set.metadata.name);

        if self.output == Format::Json {
            print_json(&json!({"namespace": namespace, "name": name, "decisions": records}))?;
        } else {
            let mut report = Report::default();
            report.line(format_args!("{namespace}/{name}"));
            troubles(&scale_set, &mut report);
            for hook in Hook::ALL.into_iter().filter(|hook| self.hook.is_none_or(|only| only == *hook)) {
                describe(hook, &records, &mut report)?;
            }
            report.print()?;
        }
        if let Some(folder) = &self.save_cases {
            save(folder, &scale_set, &records)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn find(&self, cluster: &Cluster) -> Result<ScaleSet> {
        let namespace = cluster.namespace(self.namespace.as_deref());
        let listed = cluster.list(Kind::ScaleSet, Some(namespace), "").await?;
        let (mut found, others): (Vec<_>, Vec<_>) =
            listed.iter().filter_map(ScaleSet::decode).partition(|set| set.metadata.name == self.name);
        let others: Vec<_> = others.iter().map(|set| set.metadata.name.as_str()).collect();
        let name = &self.name;
        match (found.pop(), others.as_slice()) {
            (Some(scale_set), _) => Ok(scale_set),
            (None, []) => bail!("namespace {namespace} has no scale sets; give the namespace of {name} with -n"),
            (None, _) => bail!("namespace {namespace} has no scale set {name}, only {}", others.join(", ")),
        }
    }
}

async fn records(cluster: &Cluster, scale_set: &ScaleSet) -> Result<Vec<Record>> {
    let metadata = &scale_set.metadata;
    let selector = format!("{}={}", keys::SCALE_SET_UID, metadata.uid);
    let listeners = cluster.list(Kind::Listener, Some(&metadata.namespace), &selector).await?;
    let listener = listeners.iter().filter_map(Listener::decode).max_by_key(|found| found.status.decisions.len());
    let stored = listener.map(|listener| listener.status.decisions).unwrap_or_default();
    let records = stored.into_iter().map(|record| serde_json::from_value(record.unpack()));
    records
        .collect::<Result<_, _>>()
        .context("cannot read the recorded decisions; use a paddock as new as the controller")
}

/// The conditions that can say why a decision is missing or out of date.
fn troubles(scale_set: &ScaleSet, report: &mut Report) {
    let status = &scale_set.status;
    let unready = status.condition(Condition::READY).filter(|ready| !ready.is_true());
    let degraded = status.condition(Condition::DEGRADED).filter(|degraded| degraded.is_true());
    for (word, condition) in [("Not ready", unready), ("Degraded", degraded)] {
        condition.iter().for_each(|condition| report.line(format_args!("{word}: {}", condition.message)));
    }
}

fn describe(hook: Hook, records: &[Record], report: &mut Report) -> Result<()> {
    let mut bodies = Vec::new();
    for record in records.iter().filter(|record| record.hook == hook) {
        let mut body = Report::default();
        trail::policies(record, 2, &mut body);
        record.decision.iter().try_for_each(|decision| trail::decision(decision, &mut body))?;
        if record.truncated {
            body.line("  (cut to fit the listener's status)");
        }
        bodies.push((subject(record), body));
    }
    if bodies.is_empty() {
        let asked = match hook {
            Hook::Rollout => "; it is asked when something changes",
            Hook::Deletion => "; it is asked when the scale set is deleted",
            Hook::Labels | Hook::Naming | Hook::Scaling => "",
        };
        report.line("");
        report.line(format_args!("{hook}: no decision is recorded{asked}"));
    }
    for (subjects, body) in grouped(bodies) {
        report.line("");
        report.line(format_args!("{hook} for {}", subjects.join(", ")));
        report.append(&body);
    }
    Ok(())
}

/// What the hook was asked about.
fn subject(record: &Record) -> String {
    match record.typed_input() {
        Ok(Input::Labels(input)) if input.job.is_some() => format!("{} with a job", input.child.as_str()),
        Ok(Input::Labels(input)) => input.child.as_str().into(),
        Ok(Input::Naming(input)) => input.child.as_str().into(),
        Ok(Input::Rollout(input)) => format!("a change of {}, at {:.0}", trail::changes(&input.changes), input.now),
        Ok(Input::Deletion(input)) => count(input.steps.len(), "remaining step"),
        Ok(Input::Scaling(input)) => format!("{}, at {:.0}", count(input.assigned_jobs as usize, "job"), input.now),
        Err(_) => "an input that this paddock cannot read".into(),
    }
}

fn save(folder: &Path, scale_set: &ScaleSet, records: &[Record]) -> Result<()> {
    let (namespace, name) = (&scale_set.metadata.namespace, &scale_set.metadata.name);
    let mut files = Vec::new();
    for hook in Hook::ALL {
        let of_hook = records.iter().filter(|record| record.hook == hook);
        // Neither a part of an input nor the lack of a chain can be asked again.
        let (whole, partial): (Vec<_>, Vec<_>) = of_hook.partition(|r| !r.truncated && !r.policies.is_empty());
        for record in partial {
            note(format_args!("warning: the record of {hook} for {} is incomplete, so not saved", subject(record)));
        }
        if !whole.is_empty() {
            let named = whole.into_iter().map(|record| (format!("{namespace}/{name}, {}", subject(record)), record));
            files.push((folder.join(format!("{namespace}.{name}.{hook}.yaml")), cases::write(hook, named)?));
        }
    }
    ensure!(!files.is_empty(), "there is no decision to save");
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
        bail!("{} exists, and may hold your edits; remove it or name another folder", path.display());
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for (path, text) in files {
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        note(format_args!("Saved {}", path.display()));
    }
    Ok(())
}
