//! What a soak found, and whether that is a pass.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::fleet::Leaks;

/// Memory is flat if it grows by no more than this between the sixth tenth of the jobs and the last.
const FLAT_PERCENT: u64 = 10;
const EXAMPLES: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub ended: usize,
    pub resident_kib: u64,
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>6} jobs ended  {} resident", self.ended, mebibytes(Some(self.resident_kib)))
    }
}

pub(super) struct Report {
    pub wanted: usize,
    pub queued: usize,
    pub elapsed: Duration,
    pub faults: String,
    /// Jobs that the soak itself ended.
    pub evicted: usize,
    pub lost: Vec<String>,
    pub ended_by_controller: Vec<String>,
    pub leaks: Leaks,
    pub violations: Vec<String>,
    pub samples: Vec<Sample>,
}

impl Report {
    fn counts(&self) -> [(&str, Vec<&String>); 5] {
        [
            ("Jobs lost", self.lost.iter().collect()),
            ("Jobs ended by the controller", self.ended_by_controller.iter().collect()),
            ("Leaked registrations", self.leaks.registrations.iter().collect()),
            ("Leaked objects", self.leaks.objects.iter().collect()),
            ("Panics and reused JIT configs", self.violations.iter().collect()),
        ]
    }

    /// The median over one tenth of the jobs, counted from 0.
    fn resident_kib(&self, tenth: usize) -> Option<u64> {
        let within = self.samples.iter().filter(|sample| (sample.ended - 1) * 10 / self.queued == tenth);
        let mut sizes: Vec<u64> = within.map(|sample| sample.resident_kib).collect();
        sizes.sort_unstable();
        sizes.get(sizes.len() / 2).copied()
    }

    pub(super) fn verdict(&self) -> Result<()> {
        for (what, found) in self.counts() {
            ensure!(found.is_empty(), "{what}, such as {:#?}", &found[..found.len().min(EXAMPLES)]);
        }
        ensure!(self.queued == self.wanted, "time ran out after {} jobs: allow more with MINUTES", self.queued);
        let (before, after) = ((5..9).find_map(|tenth| self.resident_kib(tenth)), self.resident_kib(9));
        let flat = before.zip(after).is_some_and(|(before, after)| after * 100 <= before * (100 + FLAT_PERCENT));
        ensure!(flat, "memory went from {} to {}", mebibytes(before), mebibytes(after));
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{} jobs in {} s. Faults: {}.", self.queued, self.elapsed.as_secs(), self.faults)?;
        writeln!(f, "Jobs that the evictions ended: {}\n", self.evicted)?;
        for (what, found) in self.counts() {
            writeln!(f, "{what:<30} {}", found.len())?;
        }
        let tenths: Vec<String> = (0..10).map(|tenth| mebibytes(self.resident_kib(tenth))).collect();
        write!(f, "\nResident memory in each tenth of the jobs: {}", tenths.join(", "))
    }
}

fn mebibytes(kib: Option<u64>) -> String {
    kib.map_or_else(|| "no sample".to_owned(), |kib| format!("{:.1} MiB", kib as f64 / 1024.0))
}
