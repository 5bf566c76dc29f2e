//! The most that any one call used, beside the limits that hold in the controller too.

use std::collections::BTreeMap;

use paddock_policy::{Hook, Record, Usage, limits};

use crate::report::Report;

#[derive(Default)]
pub(crate) struct Costs(BTreeMap<(String, Hook), Usage>);

impl Costs {
    pub(crate) fn add(&mut self, record: &Record) {
        for policy in &record.policies {
            let peak = self.0.entry((policy.name.clone(), record.hook)).or_default();
            peak.fuel = peak.fuel.max(policy.usage.fuel);
            peak.memory_bytes = peak.memory_bytes.max(policy.usage.memory_bytes);
        }
    }

    pub(crate) fn describe(&self, report: &mut Report) {
        let Some(longest) = self.0.keys().map(|(policy, _)| policy.len()).max() else { return };
        let width = longest.max("policy".len());
        let fuel = format!("fuel, of {}", limits::FUEL);
        let memory = format!("memory, of {}", limits::size(limits::MEMORY_BYTES));
        report.line("");
        report.line(format_args!("{:width$}  {:8}  {fuel:>20}  {memory:>20}", "policy", "hook"));
        for ((policy, hook), usage) in &self.0 {
            let fuel = format!("{} {}", usage.fuel, share(usage.fuel, limits::FUEL));
            let bytes = limits::size(usize::try_from(usage.memory_bytes).unwrap_or(usize::MAX));
            let memory = format!("{bytes} {}", share(usage.memory_bytes, limits::MEMORY_BYTES as u64));
            report.line(format_args!("{policy:width$}  {hook:8}  {fuel:>20}  {memory:>20}"));
        }
    }
}

fn share(used: u64, limit: u64) -> String {
    format!("({:.1}%)", 100.0 * used as f64 / limit as f64)
}
