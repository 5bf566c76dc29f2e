//! What was measured, and its medians and spread.

use std::fmt::{self, Write};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Measure {
    BurstSeconds,
    BurstBusyPercent,
    BurstOwnPercent,
    BurstPolicyPercent,
    BurstWrites,
    BurstSharedWrites,
    JobsPerSecond,
    JobsWrites,
    JobsSharedWrites,
    JobsBusyPercent,
    JobsOwnPercent,
    JobsPolicyPercent,
    QuietSeconds,
    DisturbedSeconds,
    IdleMebibytes,
    CrowdedMebibytes,
    FleetMebibytes,
    FleetPeakMebibytes,
    FleetCpuMillis,
    TenthCpuMillis,
}

impl Measure {
    fn title(self) -> &'static str {
        match self {
            Self::BurstSeconds => "Burst: seconds until all pods exist",
            Self::BurstBusyPercent => "Burst: the machine is busy, %",
            Self::BurstOwnPercent => "Burst: the controller's % of that",
            Self::BurstPolicyPercent => "Burst: the policies' % of the controller's CPU",
            Self::BurstWrites => "Burst: writes for each job",
            Self::BurstSharedWrites => "Burst: shared writes for each job",
            Self::JobsPerSecond => "Short jobs: jobs a second",
            Self::JobsWrites => "Short jobs: writes for each job",
            Self::JobsSharedWrites => "Short jobs: shared writes for each job",
            Self::JobsBusyPercent => "Short jobs: the machine is busy, %",
            Self::JobsOwnPercent => "Short jobs: the controller's % of that",
            Self::JobsPolicyPercent => "Short jobs: the policies' % of the controller's CPU",
            Self::QuietSeconds => "Neighbour: seconds to a pod, alone",
            Self::DisturbedSeconds => "Neighbour: seconds to a pod, during a burst",
            Self::IdleMebibytes => "Idle scale sets: MiB",
            Self::CrowdedMebibytes => "Idle scale sets among unrelated pods: MiB",
            Self::FleetMebibytes => "Fleet: MiB while all runners are busy",
            Self::FleetPeakMebibytes => "Fleet: resident MiB at the peak",
            Self::FleetCpuMillis => "Fleet: CPU ms for each job",
            Self::TenthCpuMillis => "A tenth of the fleet: CPU ms for each job",
        }
    }
}

/// The outcome of one run.
#[derive(Default)]
pub(super) struct Measured {
    pub values: Vec<(Measure, f64)>,
    /// In a burst: the seconds after which each pod existed, in order.
    pub arrivals: Vec<f64>,
}

impl<const N: usize> From<[(Measure, f64); N]> for Measured {
    fn from(values: [(Measure, f64); N]) -> Self {
        Self { values: values.into(), arrivals: Vec::new() }
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<String> =
            self.values.iter().map(|(measure, value)| format!("{measure:?} {value:.2}")).collect();
        f.write_str(&values.join(", "))
    }
}

#[derive(Serialize)]
pub(super) struct Summary<'a> {
    measure: Measure,
    contender: &'a str,
    median: f64,
    least: f64,
    most: f64,
    runs: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Figures(Vec<(String, Measured)>);

pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let (lower, upper) = (values.get(values.len().checked_sub(1)? / 2)?, values.get(values.len() / 2)?);
    Some(lower.midpoint(*upper))
}

impl Figures {
    pub(super) fn add(&mut self, contender: &str, measured: Measured) {
        self.0.push((contender.into(), measured));
    }

    fn all(&self) -> impl Iterator<Item = (Measure, &str, f64)> {
        self.0
            .iter()
            .flat_map(|(name, run)| run.values.iter().map(|(measure, value)| (*measure, name.as_str(), *value)))
    }

    pub(super) fn median(&self, measure: Measure, contender: &str) -> Option<f64> {
        self.summary(measure, contender).map(|summary| summary.median)
    }

    fn summary<'a>(&self, measure: Measure, contender: &'a str) -> Option<Summary<'a>> {
        let runs: Vec<f64> =
            self.all().filter(|found| (found.0, found.1) == (measure, contender)).map(|found| found.2).collect();
        let (least, most) = (runs.iter().copied().reduce(f64::min)?, runs.iter().copied().reduce(f64::max)?);
        Some(Summary { measure, contender, median: median(runs.clone())?, least, most, runs })
    }

    pub(super) fn summaries(&self) -> Vec<Summary<'_>> {
        let mut summaries: Vec<Summary<'_>> = Vec::new();
        for (measure, contender, _) in self.all() {
            if !summaries.iter().any(|known| (known.measure, known.contender) == (measure, contender)) {
                summaries.extend(self.summary(measure, contender));
            }
        }
        summaries.sort_by_key(|summary| summary.measure as u8);
        summaries
    }

    pub(super) fn table(&self) -> String {
        let mut table = String::from("| Measure | Of | Median | Range | Runs |\n|---|---|---|---|---|\n");
        for Summary { measure, contender, median, least, most, runs } in self.summaries() {
            let (title, runs) = (measure.title(), runs.len());
            writeln!(table, "| {title} | {contender} | {median:.2} | {least:.2} to {most:.2} | {runs} |").ok();
        }
        table
    }

    /// For each contender, the arrivals of its middle run.
    pub(super) fn median_bursts(&self) -> Vec<(&str, &[f64])> {
        let summaries = self.summaries().into_iter().filter(|summary| summary.measure == Measure::BurstSeconds);
        let middle = |Summary { contender, median, .. }| {
            let runs = self.0.iter().filter(|(name, _)| name == contender).map(|(_, run)| run.arrivals.as_slice());
            let distance = |arrivals: &[f64]| arrivals.last().map_or(f64::INFINITY, |end| (end - median).abs());
            Some((contender, runs.min_by(|one, other| distance(one).total_cmp(&distance(other)))?))
        };
        summaries.filter_map(middle).collect()
    }
}
