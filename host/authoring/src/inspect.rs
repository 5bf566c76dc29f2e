//! `paddock policy inspect`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use paddock_policy::{Chain, ModuleInfo, Options, Policy, limits};
use serde_json::{Value, json};

use crate::pack::size_warning;
use crate::report::{Format, Report, print_json};
use crate::target::{Building, Target};

#[derive(Debug, clap::Args)]
pub struct Inspect {
    /// A project, a component, a config file or a bundled policy's name
    #[arg(default_value = ".")]
    target: PathBuf,
    /// How to print it
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    building: Building,
}

impl Inspect {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let mut report = Report::default();
        match (Target::open(&self.target, self.building)?, self.output) {
            (Target::Module { module, .. }, Format::Json) => print_json(module.info())?,
            (Target::Module { name, module }, Format::Text) => {
                report.line(name);
                describe(module.info(), &mut report);
            }
            (config, Format::Json) => print_json(&chain_json(&config.chain(&Options::default())?))?,
            (config, Format::Text) => {
                let chain = config.chain(&Options::default())?;
                report.line(format_args!("chain {}", chain.digest()));
                chain.policies().iter().for_each(|policy| describe_policy(policy, &mut report));
            }
        }
        report.print()?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(crate) fn describe(info: &ModuleInfo, report: &mut Report) {
    let hooks: Vec<_> = info.hooks.iter().map(|hook| hook.as_str()).collect();
    report.line(format_args!("  hooks       {}", hooks.join(", ")));
    report.line(format_args!("  contract    paddock:policy@{}", info.wit_version));
    report.line(format_args!("  size        {}", limits::size(info.size)));
    report.line(format_args!("  sha256      {}", info.digest));
    if let Some(warning) = size_warning(info.size).filter(|_| info.builtin.is_none()) {
        report.line(format_args!("  warning     {warning}"));
    }
}

fn describe_policy(policy: &Policy, report: &mut Report) {
    report.line("");
    report.line(policy.name());
    describe(policy.module().info(), report);
    report.line(format_args!("  mode        {}, failurePolicy {:?}", policy.mode().as_str(), policy.failure_policy()));
    let matcher = policy.matcher();
    let optional = [
        ("namespaces", matcher.namespaces.join(", ")),
        ("labels", matcher.labels.to_string()),
        (
            "settings",
            Some(policy.settings()).filter(|all| **all != json!({})).map(Value::to_string).unwrap_or_default(),
        ),
    ];
    for (name, value) in optional.into_iter().filter(|(_, value)| !value.is_empty()) {
        report.line(format_args!("  {name:<12}{value}"));
    }
}

fn chain_json(chain: &Chain) -> Value {
    let policies = chain.policies().iter().map(|policy| {
        json!({
            "name": policy.name(),
            "module": policy.module().info(),
            "settings": policy.settings(),
            "match": {"namespaces": policy.matcher().namespaces, "labels": policy.matcher().labels.to_string()},
            "mode": policy.mode(),
            "failurePolicy": policy.failure_policy(),
        })
    });
    json!({"digest": chain.digest(), "policies": policies.collect::<Value>()})
}
