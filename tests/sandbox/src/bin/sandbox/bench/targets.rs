//! What Paddock aims for, judged by the medians of one benchmark.

use std::fmt::Write;

use serde::Serialize;

use super::figures::{Figures, Measure};
use super::{FLOOR, PADDOCK};

#[derive(Serialize)]
pub(super) struct Verdict {
    what: &'static str,
    target: String,
    /// `None` if something that it takes was not run.
    measured: Option<f64>,
    met: Option<bool>,
}

fn at_most(what: &'static str, measured: Option<f64>, bound: f64) -> Verdict {
    Verdict { what, target: format!("at most {bound}"), measured, met: measured.map(|value| value <= bound) }
}

fn at_least(what: &'static str, measured: Option<f64>, bound: f64) -> Verdict {
    Verdict { what, target: format!("at least {bound}"), measured, met: measured.map(|value| value >= bound) }
}

pub(super) fn judge(figures: &Figures, arc: Option<&str>, tuned: &[&str]) -> Vec<Verdict> {
    use Measure::*;
    let ours = |measure| figures.median(measure, PADDOCK);
    let arcs = |measure| figures.median(measure, arc?);
    let best = |measure, better: fn(f64, f64) -> f64| {
        tuned.iter().filter_map(|name| figures.median(measure, name)).reduce(better)
    };
    let ratio = |above: Option<f64>, below: Option<f64>| Some(above? / below?);
    vec![
        at_most("Burst: times the floor", ratio(ours(BurstSeconds), figures.median(BurstSeconds, FLOOR)), 2.0),
        at_least("Burst: times faster than ARC at its defaults", ratio(arcs(BurstSeconds), ours(BurstSeconds)), 10.0),
        at_least(
            "Burst: times faster than the fastest ARC",
            ratio(best(BurstSeconds, f64::min), ours(BurstSeconds)),
            1.0,
        ),
        at_least("Short jobs: times ARC at its defaults", ratio(ours(JobsPerSecond), arcs(JobsPerSecond)), 10.0),
        at_least("Short jobs: times the fastest ARC", ratio(ours(JobsPerSecond), best(JobsPerSecond, f64::max)), 1.0),
        at_most("Burst: writes for each job", ours(BurstWrites), 9.0),
        at_most("Burst: shared writes for each job", ours(BurstSharedWrites), 0.5),
        at_most("Neighbour: times its time alone", ratio(ours(DisturbedSeconds), ours(QuietSeconds)), 3.0),
        at_most("Idle: MiB", ours(IdleMebibytes), 100.0),
        at_least("Idle: times less memory than ARC", ratio(arcs(IdleMebibytes), ours(IdleMebibytes)), 20.0),
        at_most("Fleet: resident MiB at the peak", ours(FleetPeakMebibytes), 500.0),
        at_most(
            "Fleet: CPU for each job, times that at a tenth",
            ratio(ours(FleetCpuMillis), ours(TenthCpuMillis)),
            1.5,
        ),
        at_most("Unrelated pods: times the memory without", ratio(ours(CrowdedMebibytes), ours(IdleMebibytes)), 1.05),
        at_most("Burst: the policies' % of the controller's CPU", ours(BurstPolicyPercent), 2.0),
    ]
}

pub(super) fn table(verdicts: &[Verdict]) -> String {
    let mut table = String::from("| Work | Target | Measured | |\n|---|---|---|---|\n");
    for Verdict { what, target, measured, met } in verdicts {
        let measured = measured.map(|value| format!("{value:.2}")).unwrap_or_default();
        let verdict = met.map_or("not run", |met| if met { "met" } else { "**missed**" });
        writeln!(table, "| {what} | {target} | {measured} | {verdict} |").ok();
    }
    table
}
