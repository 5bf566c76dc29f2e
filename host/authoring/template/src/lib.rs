use paddock_sdk::prelude::*;

/// The policy's `settings`, from policies.yaml.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Site {
    default_team: String,
}

// The other hooks are naming, rollout, deletion and scaling. Write the ones that you need.
#[policy]
impl Policy for Site {
    fn validate(&self) -> Result<(), Error> {
        paddock_sdk::check_label("team", &self.default_team)
    }

    fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
        if request.scale_set().label("team").is_some() {
            return pass();
        }
        decision.set_label("team", &self.default_team);
        because("the scale set names no team")
    }
}
