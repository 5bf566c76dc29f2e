//! The policy for scale sets that Argo CD manages. It leaves all others alone.

use std::cmp::Reverse;

use paddock_sdk::prelude::*;
use paddock_sdk::{Metadata, check_label};

const ARGO_KEYS: &str = "argocd.argoproj.io/";
const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
const ARGO_INSTANCE: &str = "argocd.argoproj.io/instance";
const STANDARD_INSTANCE: &str = "app.kubernetes.io/instance";
const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ArgoCd {
    /// Argo CD's `application.resourceTrackingMethod`. Without it, whichever marks are there.
    tracking_method: Option<Tracking>,
    /// Argo CD's `application.instanceLabelKey`.
    instance_label_key: Option<String>,
    /// Argo CD's `installationID`, where several share a cluster.
    #[serde(rename = "installationID")]
    installation_id: Option<String>,
    /// A new value of this annotation replaces idle runners.
    restart_annotation: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Tracking {
    Label,
    Annotation,
    #[serde(rename = "annotation+label")]
    AnnotationAndLabel,
}

impl ArgoCd {
    fn manages(&self, set: &ScaleSet) -> bool {
        let key = self.instance_label_key.as_deref();
        match self.tracking_method {
            Some(Tracking::Label) => has_label(set, key.unwrap_or(STANDARD_INSTANCE)),
            Some(Tracking::Annotation | Tracking::AnnotationAndLabel) => self.has_tracking_id(set),
            // The standard key proves nothing unless the site says so: every chart sets it.
            None => self.has_tracking_id(set) || has_label(set, key.unwrap_or(ARGO_INSTANCE)),
        }
    }

    /// An id that names another object was copied, and Argo CD ignores it too.
    fn has_tracking_id(&self, set: &ScaleSet) -> bool {
        let own = format!(":actions.github.com/AutoscalingRunnerSet:{}/{}", set.namespace(), set.name());
        let installation = self.installation_id.as_deref();
        set.annotation(TRACKING_ID).is_some_and(|id| id.ends_with(&own))
            && (installation.is_none() || set.annotation(INSTALLATION_ID) == installation)
    }
}

fn has_label(set: &ScaleSet, key: &str) -> bool {
    // Argo CD only renders charts, so these marks mean that Helm or Flux applied the object.
    let applied_by_another = set.annotation("meta.helm.sh/release-name").is_some()
        || set.label("kustomize.toolkit.fluxcd.io/name").is_some();
    set.label(key).is_some() && !(key == STANDARD_INSTANCE && applied_by_another)
}

/// As Argo CD reads it: the wave, or else Helm's hook weight, or else 0.
fn wave(annotations: &Metadata) -> i64 {
    let number = |key| annotations.get(key)?.parse().ok();
    number(SYNC_WAVE).or_else(|| number("helm.sh/hook-weight")).unwrap_or(0)
}

#[policy]
impl Policy for ArgoCd {
    fn validate(&self) -> Result<(), Error> {
        let keys = [("instanceLabelKey", &self.instance_label_key), ("restartAnnotation", &self.restart_annotation)];
        for (setting, key) in keys {
            key.iter().try_for_each(|key| check_label(key, "")).map_err(|error| format!("{setting}: {error}"))?;
        }
        Ok(())
    }

    fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
        if !self.manages(request.scale_set()) {
            return pass();
        }
        let custom = self.instance_label_key.as_deref();
        decision.remove_keys(|key| key.starts_with(ARGO_KEYS) || key == STANDARD_INSTANCE || Some(key) == custom);
        because("Argo CD finds children by their owners, and would prune one with a tracking key")
    }

    fn rollout(&self, request: &RolloutRequest, decision: &mut RolloutDecision) -> Verdict {
        let restart = self.restart_annotation.as_deref().unwrap_or(RESTARTED_AT);
        if !self.manages(request.scale_set()) || !request.triggered_by(restart) {
            return pass();
        }
        decision.replace();
        because(format!("{restart} asks for a restart"))
    }

    fn deletion(&self, request: &DeletionRequest, decision: &mut DeletionDecision) -> Verdict {
        if !self.manages(request.scale_set()) {
            return pass();
        }
        let steps = request.steps();
        let mut held: Vec<_> =
            steps.iter().filter_map(|step| Some((wave(&step.object()?.annotations()), step))).collect();
        // Where not every preference can hold, those of the higher waves win.
        held.sort_by_key(|(wave, _)| Reverse(*wave));
        for (wave, step) in &held {
            for (_, later) in held.iter().filter(|(other, _)| other < wave) {
                decision.prefer_order(step, later);
            }
        }
        because("held objects go from the highest sync wave down, as far as that is safe")
    }
}
