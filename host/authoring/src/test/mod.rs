//! `paddock policy test`: the cases, then the laws, then what the calls cost.

mod compare;
pub(crate) mod cost;
mod inputs;
mod laws;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use self::cost::Costs;
use self::inputs::Vocabulary;
use self::laws::{Finding, LAWS};
use crate::cases::{self, Case};
use crate::documents;
use crate::report::{Report, count, note};
use crate::target::{Building, Target, Trial};

#[derive(Debug, clap::Args)]
pub struct Test {
    /// The policy's project, or any folder with a policies.yaml and cases/
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// A case file or a folder of them, in place of DIR/cases; can be repeated
    #[arg(long, value_name = "PATH")]
    cases: Vec<PathBuf>,
    /// The chain to test in, in place of DIR/policies.yaml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Run only the cases and laws whose name has these words
    #[arg(long, value_name = "WORDS")]
    only: Option<String>,
    /// How many inputs to generate for each law; 0 leaves the laws out
    #[arg(long, default_value_t = 256, value_name = "N")]
    inputs: u32,
    /// Generate other inputs. The same seed gives the same ones
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    building: Building,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    fn mark(&mut self, passed: bool) -> &'static str {
        if passed {
            self.passed += 1;
            "ok  "
        } else {
            self.failed += 1;
            "FAIL"
        }
    }
}

impl Test {
    pub(crate) fn run(self) -> Result<ExitCode> {
        ensure!(self.dir.is_dir(), "{} is not a folder; name a policy's project", self.dir.display());
        // Before the build, which is slow.
        let cases = self.read_cases()?;
        let trial = Target::project(&self.dir, self.config.as_deref(), self.building)?.trial(None)?;

        let (mut tally, mut costs, mut report) = (Tally::default(), Costs::default(), Report::default());
        for case in cases.iter().filter(|case| self.selects(&case.name)) {
            let complaint = compare::check(case, &trial, &mut costs)?;
            report.line(format_args!("{} {}: {}", tally.mark(complaint.is_none()), case.input.hook(), case.name));
            report.append(&complaint.unwrap_or_default());
            report.print()?;
        }
        self.check_laws(&trial, &cases, &mut tally, &mut costs)?;
        ensure!(tally.passed + tally.failed > 0, "there is no case or law to run; check --only, --inputs and cases/");

        costs.describe(&mut report);
        report.line("");
        report.line(format_args!("{} passed, {} failed", tally.passed, tally.failed));
        report.print()?;
        Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn selects(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|words| name.to_lowercase().contains(&words.to_lowercase()))
    }

    fn read_cases(&self) -> Result<Vec<Case>> {
        let files = match self.cases.as_slice() {
            [] => documents::files_in(&self.dir.join("cases"))?,
            given => documents::expand(given)?,
        };
        let mut all = Vec::new();
        for file in files {
            let found = cases::read(&file)?;
            if found.is_empty() {
                note(format_args!("warning: {} holds no cases", file.display()));
            }
            all.extend(found);
        }
        Ok(all)
    }

    fn check_laws(&self, trial: &Trial, cases: &[Case], tally: &mut Tally, costs: &mut Costs) -> Result<()> {
        let vocabulary = Vocabulary::of(trial, cases);
        let has_hook = |hook| trial.policies().iter().any(|policy| policy.module().info().hooks.contains(&hook));
        let mut report = Report::default();
        for law in LAWS.iter().filter(|law| self.inputs > 0 && has_hook(law.hook) && self.selects(law.claim)) {
            match law.check(&trial.chain, &vocabulary, self.inputs, self.seed, costs)? {
                Finding::Holds { declined } => {
                    let inputs = count(self.inputs as usize, "input");
                    let aside = if declined > 0 { format!("; {declined} got an error") } else { String::new() };
                    report.line(format_args!("{} law: {} ({inputs}{aside})", tally.mark(true), law.claim));
                }
                Finding::Broken(evidence) => {
                    report.line(format_args!("{} law: {} (--seed {})", tally.mark(false), law.claim, self.seed));
                    report.append(&evidence);
                }
            }
            report.print()?;
        }
        Ok(())
    }
}
