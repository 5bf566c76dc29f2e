//! How the scale set stands with GitHub.

use jiff::Timestamp;
use paddock_api::{declaration::Target, scale_set::Registration};

use super::attempts::{LONGEST_DELAY, back_off};
use crate::{Failure, Outcome};

#[derive(Debug, Default)]
pub(crate) struct Standing {
    pub(crate) held: Option<Registration>,
    pub(crate) former: Vec<Registration>,
    /// The access with which `held` was last confirmed. Runners and the listener need it to be the current one.
    pub(crate) confirmed_with: Option<String>,
    /// The last request that GitHub answered, whoever turned out to hold the scale set.
    pub(crate) answered: Option<Answered>,
    /// Doubts in a row. They space out the checks when registering works but what follows does not.
    doubts: u32,
    pub(crate) not_before: Option<Timestamp>,
}

#[derive(Debug)]
pub(crate) struct Answered {
    pub(crate) target: Target,
    pub(crate) access: String,
    pub(crate) secret_version: String,
    pub(crate) held_by: Option<String>,
    pub(crate) stale: bool,
}

impl Standing {
    pub(crate) fn registered(&mut self, target: &Target, access: &str, secret_version: &str, outcome: Outcome) {
        let held_by = match outcome {
            Outcome::Registered(found) => {
                self.former.retain(|former| !former.is(&found.url, found.id));
                let earlier = self.held.replace(found.clone());
                self.former.extend(earlier.filter(|earlier| !earlier.is(&found.url, found.id)));
                self.confirmed_with = Some(access.into());
                None
            }
            Outcome::HeldBy { holder, id } => {
                // Losing the scale set itself ends all use of it. A rename into a clash leaves the old one serving.
                self.held.take_if(|held| held.is(&target.url.to_string(), id));
                Some(holder)
            }
            Outcome::Failed(failure) => {
                self.confirmed_with.take_if(|_| failure.casts_doubt());
                return;
            }
            _ => return,
        };
        let (target, access, secret_version) = (target.clone(), access.into(), secret_version.into());
        self.answered = Some(Answered { target, access, secret_version, held_by, stale: false });
    }

    /// Weighs the failure of a call that relied on the registration.
    pub(crate) fn consider(&mut self, failure: &Failure, now: Timestamp) {
        if failure.casts_doubt() && self.confirmed_with.take().is_some() {
            self.recheck();
            self.not_before = (self.doubts > 0).then(|| now + back_off(self.doubts, LONGEST_DELAY));
            self.doubts = self.doubts.saturating_add(1);
        }
    }

    pub(crate) fn recheck(&mut self) {
        if let Some(answered) = &mut self.answered {
            answered.stale = true;
        }
    }

    pub(crate) fn confirmed(&mut self) {
        self.doubts = 0;
    }

    pub(crate) fn forgive(&mut self) {
        (self.doubts, self.not_before) = (0, None);
    }

    pub(crate) fn let_go(&mut self, removed: &Registration) {
        self.held.take_if(|held| held == removed);
        self.former.retain(|former| former != removed);
    }
}
