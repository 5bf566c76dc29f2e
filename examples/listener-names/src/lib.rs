//! Starts each listener's name with the organisation, or the enterprise, that it serves.

use paddock_sdk::prelude::*;

#[derive(Deserialize)]
struct ListenerNames;

#[policy]
impl Policy for ListenerNames {
    fn naming(&self, request: &NamingRequest, decision: &mut NamingDecision) -> Verdict {
        let set = request.scale_set();
        let owner = to_name(&set.organization().or_else(|| set.enterprise()).unwrap_or_default());
        if request.child() != Child::Listener || owner.is_empty() {
            return pass();
        }
        decision.set_name(format!("{owner}-{}", decision.name()));
        because("a listener's name says whose jobs it takes")
    }
}
