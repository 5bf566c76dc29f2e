//! Which actions are in flight, and when failed ones may be tried again.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use crate::{ActionKey, Failure, FailureClass, Problem, Verb};

const FIRST_DELAY: SignedDuration = SignedDuration::from_millis(500);
pub(crate) const LONGEST_DELAY: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug)]
pub(crate) struct Attempts {
    /// With when each was started.
    in_flight: BTreeMap<ActionKey, Timestamp>,
    failed: BTreeMap<ActionKey, Setback>,
    jitter: fastrand::Rng,
}

#[derive(Clone, Debug)]
pub(crate) struct Setback {
    pub(crate) failure: Failure,
    pub(crate) count: u32,
    pub(crate) retry_at: Timestamp,
}

impl Setback {
    pub(crate) fn problem(&self) -> Option<Problem> {
        self.failure.problem(self.count)
    }
}

/// Doubles with each failure in a row.
pub(crate) fn back_off(failures: u32, longest: SignedDuration) -> SignedDuration {
    FIRST_DELAY.saturating_mul(1 << failures.saturating_sub(1).min(20)).min(longest)
}

impl Attempts {
    pub(crate) fn new(seed: u64) -> Self {
        Self { in_flight: BTreeMap::new(), failed: BTreeMap::new(), jitter: fastrand::Rng::with_seed(seed) }
    }

    pub(crate) fn is_in_flight(&self, key: &ActionKey) -> bool {
        self.in_flight.contains_key(key)
    }

    pub(crate) fn in_flight(&self, verb: Verb) -> usize {
        self.in_flight.keys().filter(|key| key.verb == verb).count()
    }

    pub(crate) fn none_in_flight(&self) -> bool {
        self.in_flight.is_empty()
    }

    pub(crate) fn setback(&self, key: &ActionKey) -> Option<&Setback> {
        self.failed.get(key)
    }

    /// Starts `started`, and forgets the failures of actions that are no longer wanted.
    pub(crate) fn keep(
        &mut self,
        deferred: &BTreeSet<ActionKey>,
        started: impl Iterator<Item = ActionKey>,
        now: Timestamp,
    ) {
        self.in_flight.extend(started.map(|key| (key, now)));
        self.failed.retain(|key, _| deferred.contains(key) || self.in_flight.contains_key(key));
    }

    /// Gives how long the action took.
    pub(crate) fn finish(&mut self, key: ActionKey, failure: Option<Failure>, now: Timestamp) -> SignedDuration {
        let started_at = self.in_flight.remove(&key).unwrap_or(now);
        let earlier = self.failed.remove(&key);
        if let Some(failure) = failure {
            let setback = self.after(earlier.as_ref(), failure, now);
            self.failed.insert(key, setback);
        }
        now.duration_since(started_at)
    }

    pub(crate) fn after(&mut self, earlier: Option<&Setback>, failure: Failure, now: Timestamp) -> Setback {
        let count = earlier.map_or(0, |earlier| earlier.count).saturating_add(1);
        // An object that others write often would otherwise be tried ever more rarely.
        let longest = if failure.class == FailureClass::Conflict { FIRST_DELAY } else { LONGEST_DELAY };
        let delay = back_off(count, longest).mul_f64(0.75 + self.jitter.f64() / 4.0);
        let retry_at = now.saturating_add(delay.max(failure.retry_after.unwrap_or_default())).unwrap_or(now);
        Setback { failure, count, retry_at }
    }

    /// Lets an action be tried again at once, and keeps reporting its failure until then.
    pub(crate) fn hasten(&mut self, key: &ActionKey) {
        if let Some(setback) = self.failed.get_mut(key) {
            setback.retry_at = Timestamp::UNIX_EPOCH;
        }
    }

    pub(crate) fn forgive(&mut self) {
        self.failed.clear();
    }
}
