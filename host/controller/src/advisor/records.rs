//! The latest record of each decision, as the listener's status keeps them.

use std::{collections::BTreeMap, sync::Arc};

use paddock_api::crds::Opaque;
use paddock_policy::Record;
use serde::Deserialize;
use serde_json::json;

use super::question::Subject;

#[derive(Default)]
pub(super) struct Records {
    subjects: Vec<Subject>,
    /// In the order of `subjects`.
    stored: Arc<[Opaque]>,
}

impl Records {
    /// Starts from what a predecessor stored, so that equal decisions cause no write.
    pub(super) fn recall(stored: &[Opaque]) -> Self {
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
        let mut all: BTreeMap<Subject, Opaque> =
            self.subjects.iter().cloned().zip(self.stored.iter().cloned()).collect();
        all.insert(subject, Opaque::deserialize(json!(record)).unwrap_or_default());
        *self = Self::from(all);
        true
    }

    pub(super) fn stored(&self) -> Arc<[Opaque]> {
        Arc::clone(&self.stored)
    }
}

impl From<BTreeMap<Subject, Opaque>> for Records {
    fn from(all: BTreeMap<Subject, Opaque>) -> Self {
        let (subjects, stored): (Vec<Subject>, Vec<Opaque>) = all.into_iter().unzip();
        Self { subjects, stored: stored.into() }
    }
}

fn decode(stored: &Opaque) -> Option<Record> {
    Record::deserialize(&stored.0).ok()
}
