//! Bills every child to its Namespace's cost centre, which a scale set's author cannot choose.

use paddock_sdk::prelude::*;

#[derive(Deserialize)]
struct CostCentre {
    label: String,
    /// For a Namespace without the label.
    fallback: String,
}

#[policy]
impl Policy for CostCentre {
    fn validate(&self) -> Result<(), Error> {
        paddock_sdk::check_label(&self.label, &self.fallback)
    }

    fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
        let centre = request.scale_set().namespace_label(&self.label);
        decision.set_label(&self.label, centre.unwrap_or(&self.fallback));
        because(if centre.is_some() { "the Namespace names a cost centre" } else { "the Namespace names none" })
    }
}
