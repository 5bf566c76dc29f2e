//! The marks that keep a pod from being evicted while it runs a job.

use paddock_sdk::prelude::*;
use paddock_sdk::{Job, ScaleSet, to_label_value};

const SWITCH: &str = "paddock/protect-busy-runners";

/// What the scale set chart's disruption budget selects.
const RUNNING: &str = "job.paddock/running";

/// Node autoscalers read these before they choose a node to remove.
const DO_NOT_EVICT: [(&str, &str); 2] =
    [("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), ("karpenter.sh/do-not-disrupt", "true")];

/// The scale set's own wish, if it has one.
pub(crate) fn is_wanted(scale_set: &ScaleSet) -> Option<bool> {
    scale_set.annotation(SWITCH)?.trim().to_ascii_lowercase().parse().ok()
}

pub(crate) fn mark(job: &Job, decision: &mut LabelsDecision) {
    decision.set_label(RUNNING, "true");
    for (key, value) in DO_NOT_EVICT {
        decision.set_annotation(key, value);
    }

    // A label is for selecting, and holds little. The annotation has the text in full.
    let (repository, workflow) = (job.repository(), job.workflow_ref());
    let path = workflow.split_once('@').map_or(workflow.as_str(), |(path, _)| path);
    let file = path.rsplit('/').next().unwrap_or(path);
    for (key, short, full) in
        [("job.paddock/repository", repository.as_str(), &repository), ("job.paddock/workflow", file, &workflow)]
    {
        decision.set_label(key, to_label_value(short));
        decision.set_annotation(key, full);
    }
}
