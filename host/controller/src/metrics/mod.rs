//! The controller's Prometheus metrics. Their names and labels are public.
//!
//! - `catalog` and `arc` name them, and `exposition` writes them.
//! - [`Metrics`] holds those of the process. Each driver owns those of its `scale_set`, which so end with it.
//! - A scale set's are made of its `jobs`, by the `selection` in its spec, its `queue` and its `requests` to GitHub.

mod arc;
mod catalog;
mod exposition;
mod jobs;
mod queue;
mod requests;
mod scale_set;
mod selection;

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use paddock_policy::{Record, Snapshot};

pub use self::exposition::Format;
use self::exposition::{Labels, Page};
pub(crate) use self::scale_set::ScaleSetMetrics;
use crate::Clock;

/// How many combinations of label values each job metric of a scale set may have, unless the operator says otherwise.
pub const DEFAULT_MAX_LABEL_SETS: usize = 500;

pub struct Metrics {
    max_label_sets: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    leading: bool,
    driver_restarts: u64,
    /// Calls and fuel.
    policy_usage: BTreeMap<Labels, (u64, u64)>,
    policy_time: Duration,
    policy_failures: BTreeMap<Labels, u64>,
    policy_refusals: BTreeMap<Labels, u64>,
    policies_refused: bool,
    /// Oldest first.
    scale_sets: Vec<Weak<ScaleSetMetrics>>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self::with_max_label_sets(DEFAULT_MAX_LABEL_SETS)
    }
}

impl Metrics {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_max_label_sets(max_label_sets: usize) -> Self {
        Self { max_label_sets, state: Mutex::default() }
    }

    pub fn encode(&self, format: Format) -> String {
        let mut page = Page::default();
        let scale_sets: Vec<_> = {
            let state = self.state();
            state.write(&mut page);
            state.scale_sets.iter().filter_map(Weak::upgrade).collect()
        };
        // For an instant an object and its successor of the same name can both have a driver. A series written twice
        // would spoil the scrape, so the later one stands.
        let by_name: BTreeMap<_, _> = scale_sets.iter().filter_map(|set| Some((set.identity()?, set))).collect();
        by_name.into_values().for_each(|scale_set| scale_set.write(&mut page));
        page.finish(format)
    }

    /// Its series are served for as long as it is held.
    pub(crate) fn add_scale_set(&self, clock: Clock) -> Arc<ScaleSetMetrics> {
        let added = Arc::new(ScaleSetMetrics::new(clock, self.max_label_sets));
        let scale_sets = &mut self.state().scale_sets;
        scale_sets.retain(|known| known.strong_count() > 0);
        scale_sets.push(Arc::downgrade(&added));
        added
    }

    pub(crate) fn policy_asked(&self, record: &Record) {
        let mut state = self.state();
        for policy in &record.policies {
            let labels = Labels::of([("policy", policy.name.as_str()), ("hook", record.hook.as_str())]);
            if let Some(failure) = &policy.failure {
                let labels = labels.with([("kind", failure.kind.to_string().as_str())]);
                *state.policy_failures.entry(labels).or_default() += 1;
            }
            let (calls, fuel) = state.policy_usage.entry(labels).or_default();
            *calls += 1;
            *fuel = fuel.saturating_add(policy.usage.fuel);
        }
    }

    pub(crate) fn policies_ran(&self, time: Duration) {
        self.state().policy_time += time;
    }

    pub(crate) fn policies_loaded(&self, snapshot: &Snapshot) {
        let mut state = self.state();
        state.policies_refused = snapshot.refusal.is_some();
        if let Some(refusal) = &snapshot.refusal {
            *state.policy_refusals.entry(Labels::of([("kind", refusal.kind.to_string().as_str())])).or_default() += 1;
        }
    }

    /// For good: a leader that loses its Lease exits.
    pub(crate) fn started_leading(&self) {
        self.state().leading = true;
    }

    pub(crate) fn driver_restarted(&self) {
        self.state().driver_restarts += 1;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn write(&self, page: &mut Page) {
        let none = Labels::default();
        page.value(catalog::BUILD, &Labels::of([("version", env!("CARGO_PKG_VERSION"))]), 1);
        page.value(catalog::LEADER, &none, u8::from(self.leading));
        page.value(catalog::TASK_RESTARTS, &none, self.driver_restarts);
        page.value(catalog::POLICIES_REFUSED, &none, u8::from(self.policies_refused));
        page.value(catalog::POLICY_SECONDS, &none, self.policy_time.as_secs_f64());
        for (labels, (calls, fuel)) in &self.policy_usage {
            page.value(catalog::POLICY_CALLS, labels, calls);
            page.value(catalog::POLICY_FUEL, labels, fuel);
        }
        for (labels, count) in &self.policy_failures {
            page.value(catalog::POLICY_FAILURES, labels, count);
        }
        for (labels, count) in &self.policy_refusals {
            page.value(catalog::POLICY_REFUSALS, labels, count);
        }
    }
}

/// Stands for text of any length that only has to be recognised again.
fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
