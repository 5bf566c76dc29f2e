//! Settles which object holds a scale set on GitHub when several name it: the one that claimed it first.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use paddock_api::{ConfigUrl, scale_set::ScaleSet};

use crate::store::Slot;

/// How long after a start a stored claim keeps others waiting while its owner has not authenticated.
const EXPECTATION: SignedDuration = SignedDuration::from_secs(60);

/// A scale set on GitHub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Subject {
    url: String,
    id: i64,
}

impl Subject {
    pub(crate) fn new(url: &ConfigUrl, id: i64) -> Self {
        Self { url: url.identity(), id }
    }
}

/// An object that GitHub has just shown the scale set to, which proves its access.
pub(crate) struct Claimant {
    pub(crate) slot: Arc<Slot>,
    /// `namespace/name`.
    pub(crate) name: String,
    /// With a proxy and a CA of its own, a tenant can play GitHub to itself. Such a claim binds only those
    /// who trust the same CA.
    pub(crate) ca: String,
    pub(crate) since: Timestamp,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    Holds {
        since: Timestamp,
    },
    HeldBy(String),
    /// An object with an earlier stored claim has yet to authenticate.
    Undecided,
}

#[derive(Default)]
pub(crate) struct Claims(Mutex<Table>);

#[derive(Default)]
struct Table {
    claims: Vec<Claim>,
    expected: Vec<Expected>,
}

struct Claim {
    subject: Subject,
    claimant: Claimant,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    Holding,
    /// It has held the scale set and still has runners there, but stands in no one's way.
    Draining,
}

struct Expected {
    subject: Subject,
    uid: String,
    since: Timestamp,
    until: Timestamp,
}

impl Claim {
    fn uid(&self) -> &str {
        &self.claimant.slot.key.uid
    }
}

impl Claims {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a claim that a predecessor stored, so that a restart does not go to whoever is quickest.
    pub(crate) fn expect(&self, scale_set: &ScaleSet, now: Timestamp) {
        let Some(held) = scale_set.status.scale_set.as_ref().filter(|_| !scale_set.metadata.is_terminating()) else {
            return;
        };
        let Ok(url) = held.url.parse() else { return };
        let (subject, uid) = (Subject::new(&url, held.id), scale_set.metadata.uid.clone());
        self.table().expected.push(Expected { subject, uid, since: held.claimed_at, until: now + EXPECTATION });
    }

    pub(crate) fn claim(&self, subject: &Subject, mut claimant: Claimant, now: Timestamp) -> Ruling {
        let mut table = self.table();
        let uid = claimant.slot.key.uid.clone();
        table.expected.retain(|expected| expected.uid != uid && expected.until > now);
        if table.expected.iter().any(|expected| expected.subject == *subject && expected.since < claimant.since) {
            return Ruling::Undecided;
        }
        let replaced =
            |claim: &mut Claim| claim.uid() == uid && (claim.subject == *subject || claim.stage == Stage::Waiting);
        for earlier in table.claims.extract_if(.., replaced) {
            if earlier.subject == *subject && earlier.stage != Stage::Draining {
                claimant.since = claimant.since.min(earlier.claimant.since);
            }
        }

        let rivals = table.claims.iter().filter(|claim| {
            claim.subject == *subject && claim.claimant.ca == claimant.ca && claim.stage != Stage::Draining
        });
        let first = rivals.map(|claim| &claim.claimant).min_by_key(|rival| (rival.since, &rival.name));
        let (ruling, stage) = match first.filter(|first| (first.since, &first.name) < (claimant.since, &claimant.name))
        {
            Some(first) => (Ruling::HeldBy(first.name.clone()), Stage::Waiting),
            None => {
                table.drain(&uid);
                let ousted = |claim: &&Claim| {
                    claim.subject == *subject && claim.claimant.ca == claimant.ca && claim.stage == Stage::Holding
                };
                table.claims.iter().filter(ousted).for_each(|claim| claim.claimant.slot.note_claims_changed());
                (Ruling::Holds { since: claimant.since }, Stage::Holding)
            }
        };
        table.claims.push(Claim { subject: subject.clone(), claimant, stage });
        ruling
    }

    /// Whether another object holds a scale set under this URL.
    pub(crate) fn has_neighbours(&self, url: &str, ca: &str, uid: &str) -> bool {
        let is_neighbour = |claim: &Claim| claim.subject.url == url && claim.claimant.ca == ca && claim.uid() != uid;
        self.table().claims.iter().any(|claim| claim.stage == Stage::Holding && is_neighbour(claim))
    }

    /// Lets others have what this object holds, while its runners finish.
    pub(crate) fn drain(&self, uid: &str) {
        self.table().drain(uid);
    }

    /// Ends a claim, and gives another object that uses the scale set. As both happen at once, the last to
    /// leave gets `None`.
    pub(crate) fn leave(&self, subject: &Subject, uid: &str) -> Option<String> {
        let mut table = self.table();
        table.claims.retain(|claim| claim.subject != *subject || claim.uid() != uid);
        let user = table.claims.iter().find(|claim| claim.subject == *subject && claim.stage != Stage::Waiting);
        user.map(|claim| claim.claimant.name.clone())
    }

    pub(crate) fn withdraw(&self, uid: &str) {
        let mut table = self.table();
        table.drain(uid);
        table.claims.retain(|claim| claim.uid() != uid);
    }
}

impl Table {
    fn drain(&mut self, uid: &str) {
        self.expected.retain(|expected| expected.uid != uid);
        let mut freed = Vec::new();
        self.claims.retain_mut(|claim| {
            if claim.uid() != uid || claim.stage == Stage::Draining {
                return true;
            }
            freed.push(claim.subject.clone());
            std::mem::replace(&mut claim.stage, Stage::Draining) == Stage::Holding
        });
        let waiting =
            self.claims.iter().filter(|claim| claim.stage == Stage::Waiting && freed.contains(&claim.subject));
        waiting.for_each(|claim| claim.claimant.slot.note_claims_changed());
    }
}

#[cfg(test)]
mod tests {
    use paddock_api::scale_set::Registration;

    use super::*;
    use crate::store::SlotKey;

    const URL: &str = "https://github.com/acme";

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn subject() -> Subject {
        Subject::new(&URL.parse().unwrap(), 7)
    }

    fn slot(uid: &str) -> Arc<Slot> {
        Arc::new(Slot::new(SlotKey { namespace: "ci".into(), uid: uid.into() }))
    }

    fn claim(claims: &Claims, slot: &Arc<Slot>, since: i64, now: i64) -> Ruling {
        let claimant = Claimant { slot: slot.clone(), name: slot.key.uid.clone(), ca: String::new(), since: at(since) };
        claims.claim(&subject(), claimant, at(now))
    }

    #[test]
    fn the_later_claimant_waits_and_is_told_when_the_holder_goes() {
        let (claims, first, second) = (Claims::default(), slot("first"), slot("second"));
        assert_eq!(claim(&claims, &first, 1, 1), Ruling::Holds { since: at(1) });
        assert_eq!(claim(&claims, &second, 2, 2), Ruling::HeldBy("first".into()));
        assert!(!first.take_claims_changed());
        claims.drain("first");
        assert!(second.take_claims_changed());
        assert_eq!(claim(&claims, &second, 3, 3), Ruling::Holds { since: at(2) });
        assert_eq!(claims.leave(&subject(), "first"), Some("second".into()));
        assert_eq!(claims.leave(&subject(), "second"), None);
    }

    #[test]
    fn a_stored_claim_counts_only_for_a_while_unless_its_owner_authenticates() {
        let (claims, first, second) = (Claims::default(), slot("first"), slot("second"));
        let mut stored = ScaleSet::default();
        stored.metadata.uid = "first".into();
        stored.status.scale_set =
            Some(Registration { id: 7, url: URL.into(), claimed_at: at(1), ..Default::default() });
        claims.expect(&stored, at(100));
        assert_eq!(claim(&claims, &second, 101, 101), Ruling::Undecided);
        assert_eq!(claim(&claims, &second, 161, 161), Ruling::Holds { since: at(161) });
        assert_eq!(claim(&claims, &first, 1, 200), Ruling::Holds { since: at(1) });
        assert!(second.take_claims_changed());
    }

    #[test]
    fn a_claim_proved_to_a_tenants_own_ca_blocks_no_one_else() {
        let claims = Claims::default();
        let squatter = Claimant { slot: slot("squatter"), name: "squatter".into(), ca: "own".into(), since: at(1) };
        claims.claim(&subject(), squatter, at(1));
        assert_eq!(claim(&claims, &slot("owner"), 2, 2), Ruling::Holds { since: at(2) });
    }
}
