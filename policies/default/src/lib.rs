//! The policy that every chain starts with: ARC's behaviour, without its faults.

mod keys;
mod protection;

use std::collections::BTreeMap;

use keys::{Pattern, marks_ownership};
use paddock_sdk::prelude::*;
use paddock_sdk::{check_label, is_reserved};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Defaults {
    /// Only these labels are copied to children. Without the setting, all are.
    allow_labels: Option<Vec<Pattern>>,
    /// These are not, even if allowed.
    deny_labels: Vec<Pattern>,
    /// Every child gets these.
    extra_labels: BTreeMap<String, String>,
    /// Whether a changed Secret or ConfigMap of the template replaces idle runners.
    replace_on_reference_change: bool,
    /// Whether pods that run a job are marked against eviction, where their scale set does not say.
    protect_busy_runners: bool,
}

impl Defaults {
    fn copies(&self, key: &str) -> bool {
        let among = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(key));
        self.allow_labels.as_deref().is_none_or(among)
            && !among(&self.deny_labels)
            && !marks_ownership(key)
            && !is_reserved(key)
    }
}

#[policy]
impl Policy for Defaults {
    fn validate(&self) -> Result<(), Error> {
        let checked = self.extra_labels.iter().try_for_each(|(key, value)| check_label(key, value));
        Ok(checked.map_err(|error| format!("extraLabels: {error}"))?)
    }

    fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
        for (key, value) in request.scale_set().labels().iter().filter(|(key, _)| self.copies(key)) {
            decision.set_label(key, value);
        }
        for (key, value) in &self.extra_labels {
            decision.set_label(key, value);
        }
        if let Some(job) = request.job()
            && protection::is_wanted(request.scale_set()).unwrap_or(self.protect_busy_runners)
        {
            protection::mark(&job, decision);
            return because("a pod that runs a job names it, and is not to be evicted");
        }
        because("children carry the scale set's allowed labels, but no tool's ownership keys")
    }

    fn naming(&self, request: &NamingRequest, decision: &mut NamingDecision) -> Verdict {
        let name = request.scale_set().name();
        let suffix = match request.child() {
            Child::Listener => "-listener",
            Child::Runner => "-runner",
            _ => "",
        };
        // The scale set's own name may leave no room, and cutting it could make two names one.
        let fits = name.len() + suffix.len() <= 253;
        decision.set_name(if fits { name + suffix } else { name });
        because("children are named after the scale set")
    }

    fn rollout(&self, request: &RolloutRequest, decision: &mut RolloutDecision) -> Verdict {
        let changes = request.changes();
        let stale = [
            (Change::Template, "the runner template changed"),
            (Change::Proxy, "the runners' proxy changed"),
            (Change::Ca, "the runners' certificate authorities changed"),
        ];
        if let Some((_, reason)) = stale.iter().find(|(change, _)| changes.contains(change)) {
            decision.replace();
            because(*reason)
        } else if self.replace_on_reference_change && changes.contains(&Change::References) {
            decision.replace();
            because("a Secret or ConfigMap of the template changed")
        } else if changes.is_empty() {
            because("nothing changed")
        } else {
            decision.patch();
            because("the change needs no new runners")
        }
    }

    fn deletion(&self, _: &DeletionRequest, _: &mut DeletionDecision) -> Verdict {
        because("running jobs finish first, and credentials and rights go last")
    }

    fn scaling(&self, request: &ScalingRequest, decision: &mut ScalingDecision) -> Verdict {
        decision.set_spare_runners(request.min_runners());
        decision.set_capacity(request.max_runners());
        because("minRunners are kept spare, within maxRunners")
    }
}
