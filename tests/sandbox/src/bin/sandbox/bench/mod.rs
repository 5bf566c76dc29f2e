//! The benchmark: Paddock beside the floor that Kubernetes sets and, if given, beside ARC.
//!
//! Each run of each piece of `work` gets a fresh `world`, with one contender in it: Paddock, a `peer` or the `floor`.
//! `figures` sums the runs up, `targets` judges them, and `chart` draws the burst.

mod chart;
mod figures;
mod floor;
mod peer;
mod targets;
mod usage;
mod work;
mod world;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::json;

use crate::view::say;
use figures::Figures;
use peer::Peer;
use targets::Verdict;
use work::Work;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often to run each piece of work
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Run only these [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Work>,
    /// Shrink the work, to try the benchmark itself. The targets are for 100
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u8).range(1..=100))]
    percent: u8,
    /// An ARC to run at its defaults. The folder holds `manager`, `ghalistener` and `crds/`
    #[arg(long, value_name = "NAME=FOLDER", value_parser = |text: &str| Peer::parse(text, false))]
    arc: Option<Peer>,
    /// An ARC to run with many workers and high client limits; can be repeated
    #[arg(long, value_name = "NAME=FOLDER", value_parser = |text: &str| Peer::parse(text, true))]
    tuned_arc: Vec<Peer>,
    /// Where to write bench.json and burst.svg
    #[arg(long, value_name = "FOLDER")]
    output: PathBuf,
}

#[derive(Clone)]
enum Contender {
    Floor,
    Paddock,
    Arc(Peer),
}

const FLOOR: &str = "floor";
const PADDOCK: &str = "Paddock";

impl Contender {
    fn name(&self) -> &str {
        match self {
            Self::Floor => FLOOR,
            Self::Paddock => PADDOCK,
            Self::Arc(peer) => &peer.name,
        }
    }
}

pub(crate) async fn run(options: &Options) -> Result<()> {
    let output = &options.output;
    std::fs::create_dir_all(output).with_context(|| format!("creating {}", output.display()))?;
    let peers = options.arc.iter().chain(&options.tuned_arc).cloned().map(Contender::Arc);
    let contenders: Vec<Contender> = [Contender::Floor, Contender::Paddock].into_iter().chain(peers).collect();
    let chosen = Work::value_variants().iter().filter(|work| options.only.is_empty() || options.only.contains(work));

    say("GitHub and the node are simulated. GitHub takes 100 ms a call, and limits no registrations.")?;
    let (mut figures, mut failures) = (Figures::default(), Vec::new());
    for work in chosen {
        // Contenders take turns, so that a drift in the machine's speed falls on all alike.
        for run in 1..=options.runs {
            for contender in contenders.iter().filter(|contender| work.is_for(contender)) {
                let title = format!("{work:?}, {}, run {run}", contender.name());
                match work.run(contender, options.percent.into()).await {
                    Ok(measured) => {
                        say(&format!("{title}: {measured}"))?;
                        figures.add(contender.name(), measured);
                    }
                    Err(error) => {
                        say(&format!("{title} failed: {error:#}"))?;
                        failures.push(format!("{title}: {error:#}"));
                    }
                }
                // After each run, so that hours of figures outlast an interruption.
                save(options, &figures, &failures)?;
            }
        }
    }

    say(&format!("\n{}\n{}", figures.table(), targets::table(&options.judge(&figures))))?;
    say(&format!("The results are in {}.", output.display()))?;
    ensure!(failures.is_empty(), "these runs failed, and are in no figure:\n{}", failures.join("\n"));
    Ok(())
}

impl Options {
    fn judge(&self, figures: &Figures) -> Vec<Verdict> {
        let tuned: Vec<&str> = self.tuned_arc.iter().map(|peer| peer.name.as_str()).collect();
        targets::judge(figures, self.arc.as_ref().map(|peer| peer.name.as_str()), &tuned)
    }
}

fn save(options: &Options, figures: &Figures, failures: &[String]) -> Result<()> {
    let report = json!({
        "percent": options.percent,
        "cores": std::thread::available_parallelism()?.get(),
        "figures": figures.summaries(),
        "targets": options.judge(figures),
        "failures": failures,
    });
    std::fs::write(options.output.join("bench.json"), format!("{report:#}\n"))?;
    if let Some(chart) = chart::burst(&figures.median_bursts()) {
        std::fs::write(options.output.join("burst.svg"), chart)?;
    }
    Ok(())
}
