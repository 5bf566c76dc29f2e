//! The latest record of each decision, as the listener's status keeps them.

use std::{collections::BTreeMap, sync::Arc};

use paddock_api::Packed;
use paddock_policy::Record;
use serde_json::json;

use super::question::Subject;

#[derive(Default)]
pub(super) struct Records {
    subjects: Vec<Subject>,
    /// In the order of `subjects`.
    stored: Arc<[Packed]>,
}

impl Records {
    /// Starts from what a predecessor stored, so that equal decisions cause no write.
    pub(super) fn recall(stored: &[Packed]) -> Self {
        let by_subject = stored
            .iter()
            .filter_map(|stored| Some((Subject::of_record(&decode(stored)?.typed_input().ok()?), stored.clone())));
        Self::from(by_subject.collect::<BTreeMap<_, _>>())
    }

    /// Keeps the record if it tells something new, and says whether it does.
    pub(super) fn note(&mut self, subject: Subject, record: &Record) -> bool {
        let known =
            self.subjects.iter().position(|known| *known == subject).and_then(|at| decode(self.stored.get(at)?));
        if known.is_some_and(|known| known.same_verdict(record)) {
            return false;
        }
        let mut all: BTreeMap<Subject, Packed> =
            self.subjects.iter().cloned().zip(self.stored.iter().cloned()).collect();
        all.insert(subject, json!(record).into());
        *self = Self::from(all);
        true
    }

    /// Once the listener's status has caught up, its copy serves both.
    pub(super) fn stored(&mut self, in_status: &[Packed]) -> Arc<[Packed]> {
        if *self.stored == *in_status {
            self.stored = in_status.into();
        }
        Arc::clone(&self.stored)
    }
}

impl From<BTreeMap<Subject, Packed>> for Records {
    fn from(all: BTreeMap<Subject, Packed>) -> Self {
        let (subjects, stored): (Vec<Subject>, Vec<Packed>) = all.into_iter().unzip();
        Self { subjects, stored: stored.into() }
    }
}

fn decode(stored: &Packed) -> Option<Record> {
    serde_json::from_value(stored.unpack()).ok()
}
