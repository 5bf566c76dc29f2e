//! Keeps runners on their present template during a freeze, unless an emergency is declared.

use paddock_sdk::prelude::*;

#[derive(Deserialize)]
struct Freeze {
    from: Instant,
    until: Instant,
}

#[policy]
impl Policy for Freeze {
    fn validate(&self) -> Result<(), Error> {
        if self.from < self.until { Ok(()) } else { Err("`until` must be later than `from`".into()) }
    }

    fn rollout(&self, request: &RolloutRequest, decision: &mut RolloutDecision) -> Verdict {
        if decision.action() != Action::Replace || !(self.from..self.until).contains(&request.now()) {
            return pass();
        }
        // Only a new value counts, so a forgotten annotation does not end the freeze for good.
        if request.triggered_by("example.com/emergency") {
            return because("an emergency lifts the freeze for this change");
        }
        decision.set_wait_until(decision.wait_until().max(Some(self.until)));
        because("releases are frozen; set example.com/emergency to a ticket to go ahead")
    }
}
