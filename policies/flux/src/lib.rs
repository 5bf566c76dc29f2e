//! The policy for scale sets that Flux manages. It leaves all others alone.

use paddock_sdk::prelude::*;

const OWNER_LABELS: [&str; 2] = ["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"];
const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";
const VERSION_LABELS: [&str; 3] = ["app.kubernetes.io/version", "helm.sh/chart", "chart"];
const VALUES_HASH: &str = "actions.github.com/values-hash";
const FLUX_UNINSTALL_TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Flux {
    /// Whether a reconcile request also replaces idle runners.
    replace_on_reconcile: bool,
    /// Jobs that still run this long into a deletion are ended. Without it, deletion waits.
    drain_deadline: Option<Duration>,
    /// The HelmRelease's `uninstall.timeout`, inside which the deadline must lie.
    uninstall_timeout: Option<Duration>,
}

fn manages(set: &ScaleSet) -> bool {
    OWNER_LABELS.iter().any(|key| set.labels().contains(key))
}

/// Flux appends `+<digest>` to a chart's version, which charts turn into `_<digest>` for a label.
fn without_digest(version: &str) -> &str {
    let is_digest = |text: &str| text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match version.rsplit_once('_') {
        Some((plain, digest)) if is_digest(digest) => plain.trim_end_matches(['-', '_', '.']),
        _ => version,
    }
}

fn only_versions_changed(request: &RolloutRequest) -> bool {
    let labels = request.changed_labels();
    !labels.is_empty()
        && labels.iter().all(|key| VERSION_LABELS.contains(&key.as_str()))
        && request.changed_annotations().iter().all(|key| key == VALUES_HASH)
        && request.changes().iter().all(|change| matches!(change, Change::Labels | Change::Annotations))
}

#[policy]
impl Policy for Flux {
    fn validate(&self) -> Result<(), Error> {
        let timeout = self.uninstall_timeout.unwrap_or(FLUX_UNINSTALL_TIMEOUT);
        match self.drain_deadline {
            Some(deadline) if deadline >= timeout => Err(format!(
                "drainDeadline {deadline} is not inside the uninstall timeout of {timeout}; \
                 shorten it, or raise both the HelmRelease's timeout and uninstallTimeout"
            )
            .into()),
            _ => Ok(()),
        }
    }

    fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
        if !manages(request.scale_set()) {
            return pass();
        }
        decision.remove_keys(|key| key.contains(".fluxcd.io/"));
        for (key, version) in decision.labels().iter().filter(|(key, _)| VERSION_LABELS.contains(key)) {
            decision.set_label(key, without_digest(version));
        }
        because("children carry neither Flux's keys nor chart digests")
    }

    fn rollout(&self, request: &RolloutRequest, decision: &mut RolloutDecision) -> Verdict {
        if !manages(request.scale_set()) {
            pass()
        } else if request.triggered_by(REQUESTED_AT) {
            decision.set_reconnect(true);
            if self.replace_on_reconcile {
                decision.replace();
            }
            because("a reconcile was requested")
        } else if decision.action() == Action::Replace && only_versions_changed(request) {
            decision.patch();
            because("only the chart's version changed")
        } else {
            pass()
        }
    }

    fn deletion(&self, request: &DeletionRequest, decision: &mut DeletionDecision) -> Verdict {
        let Some(deadline) = self.drain_deadline.filter(|_| manages(request.scale_set())) else {
            return pass();
        };
        decision.set_drain_deadline(decision.drain_deadline().map_or(deadline, |other| other.min(deadline)));
        because(format!("jobs get at most {deadline}, so that deletion ends before Flux gives up"))
    }
}
