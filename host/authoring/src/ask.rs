//! `paddock policy run`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use paddock_policy::{Hook, Input, limits, yaml};
use serde_json::{Value, json};

use crate::report::{Format, Report, print_json};
use crate::target::{Building, Target};
use crate::test::cost::Costs;
use crate::{documents, trail};

#[derive(Debug, clap::Args)]
pub struct Ask {
    /// A project, a component, a config file or a bundled policy's name
    target: PathBuf,
    /// labels, naming, rollout, deletion or scaling
    #[arg(value_parser = hook)]
    hook: Hook,
    /// The hook's input in YAML or JSON, as in a case; `-` is standard input [default: every field's default]
    #[arg(short = 'f', long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Other settings for the policy, such as '{team: ci}'
    #[arg(long, value_name = "YAML")]
    settings: Option<String>,
    /// How to print the outcome
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    building: Building,
}

impl Ask {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let (file, bytes) =
            self.input.as_deref().map(|path| documents::read(path, limits::YAML_BYTES)).transpose()?.unzip();
        let input = parse(self.hook, &file.unwrap_or_default(), &bytes.unwrap_or_default())?;
        let settings = self.settings.map(|text| yaml::parse::<Value>("--settings", text.as_bytes())).transpose()?;
        let trial =
            Target::open(&self.target, self.building)?.trial(settings.map(Option::unwrap_or_default).as_ref())?;
        let outcome = trial.chain.decide(&input);

        if self.output == Format::Json {
            let mut record = json!(outcome.record);
            // A record is cut to fit an object's status; the decision itself is not.
            if let Ok(decision) = &outcome.result {
                record["decision"] = decision.to_value();
            }
            record["logs"] = json!(outcome.logs);
            print_json(&record)?;
        } else {
            let mut report = Report::default();
            report.line(self.hook);
            trail::policies(&outcome.record, 2, &mut report);
            trail::logs(&outcome.logs, 2, &mut report);
            if let Ok(decision) = &outcome.result {
                trail::decision(&decision.to_value(), &mut report)?;
            }
            let mut costs = Costs::default();
            costs.add(&outcome.record);
            costs.describe(&mut report);
            report.print()?;
        }
        Ok(if outcome.result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

pub(crate) fn hook(text: &str) -> Result<Hook, String> {
    let found = Hook::ALL.into_iter().find(|hook| hook.as_str().eq_ignore_ascii_case(text));
    found.ok_or_else(|| format!("use one of {}", Hook::ALL.map(Hook::as_str).join(", ")))
}

fn parse(hook: Hook, file: &str, bytes: &[u8]) -> Result<Input> {
    Ok(match hook {
        Hook::Labels => Input::Labels(yaml::parse(file, bytes)?.unwrap_or_default()),
        Hook::Naming => Input::Naming(yaml::parse(file, bytes)?.unwrap_or_default()),
        Hook::Rollout => Input::Rollout(yaml::parse(file, bytes)?.unwrap_or_default()),
        Hook::Deletion => Input::Deletion(yaml::parse(file, bytes)?.unwrap_or_default()),
        Hook::Scaling => Input::Scaling(yaml::parse(file, bytes)?.unwrap_or_default()),
    })
}
