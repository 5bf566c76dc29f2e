//! Why a scale set's jobs wait, and what to do about it.
//!
//! GitHub keeps jobs beyond a scale set's capacity to itself, so a limit that is reached is a reason even when no
//! job is known to wait.

use std::collections::BTreeMap;

use paddock_api::{
    listener::ListenerStatus,
    remedy,
    scale_set::{Condition, ScaleSet},
};
use serde::Serialize;

use super::{
    liveness::Liveness,
    summary::{Cap, Summary},
    text::count,
};

const FIND_CONTROLLER: &str = "kubectl get pods -A -l app.kubernetes.io/part-of=gha-rs-controller";

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) reason: String,
    pub(super) message: String,
    pub(super) remedy: String,
}

impl Finding {
    fn new(reason: &str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into(), remedy: remedy.into() }
    }

    fn of(condition: &Condition) -> Self {
        Self::new(&condition.reason, &condition.message, remedy::of_condition(&condition.reason))
    }
}

pub(super) fn jobs_wait(
    summary: &Summary,
    scale_set: &ScaleSet,
    liveness: &Liveness,
    paused: bool,
    cap: Option<Cap>,
) -> Vec<Finding> {
    // Without a controller the status is history, and explains nothing.
    match liveness {
        Liveness::Arc => return Vec::new(),
        Liveness::Stopped(evidence) => {
            let message = format!("The controller is not running. {evidence} The counts are its last.");
            return vec![Finding::new(
                "NoController",
                message,
                format!("Start it, or see why it fails: {FIND_CONTROLLER}"),
            )];
        }
        Liveness::Unclaimed => return vec![unserved("NoController", "No controller has taken up this scale set.")],
        Liveness::Running | Liveness::Unknown | Liveness::Unreadable(..) => {}
    }
    let mut why = Vec::new();
    if scale_set.status.observed_generation < scale_set.metadata.generation {
        why.push(unserved("ChangeNotSeen", "No controller has taken up the latest change to this scale set."));
    }
    why.extend(listening(summary, scale_set));
    if paused {
        let (namespace, name) = (&summary.namespace, &summary.name);
        let remedy = format!("kubectl annotate autoscalingrunnerset {name} -n {namespace} paddock/paused-");
        why.push(Finding::new("Paused", "The annotation paddock/paused keeps new jobs away.", remedy));
    }
    why.extend(obstacles(summary, scale_set));
    let unexplained = why.is_empty();
    why.extend(limit(summary, cap).filter(|_| !paused));
    why.extend(routine(summary).filter(|_| unexplained));
    why
}

fn unserved(reason: &str, message: &str) -> Finding {
    let remedy = format!(
        "If this lasts, check that one runs, and that its --watch-namespace and --shard-selector cover the scale set: \
         {FIND_CONTROLLER}"
    );
    Finding::new(reason, message, remedy)
}

fn listening(summary: &Summary, scale_set: &ScaleSet) -> Option<Finding> {
    if let Some(unready) = scale_set.status.condition(Condition::READY).filter(|ready| !ready.is_true()) {
        return Some(Finding::of(unready));
    }
    let detail = match &summary.listener {
        Some(listener) if listener.state == ListenerStatus::LISTENING => return None,
        Some(listener) => format!("its state is {}. {}", listener.state, listener.message),
        None => "its AutoscalingListener is missing or being deleted.".into(),
    };
    let remedy = format!("A running controller brings it back within seconds. If this lasts: {FIND_CONTROLLER}");
    Some(Finding::new("NoListener", format!("No listener hears of jobs: {}", detail.trim_end()), remedy))
}

/// What keeps runners from starting.
fn obstacles(summary: &Summary, scale_set: &ScaleSet) -> Vec<Finding> {
    let mut stuck: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for runner in summary.runners.items.iter().filter(|runner| runner.state == "Starting") {
        if let Some(reason) = &runner.reason {
            stuck.entry(reason).or_default().push(runner);
        }
    }
    // The condition has the API server's words for a refused pod, and the runners have the kubelet's for the rest.
    let degraded = degraded(scale_set).filter(|degraded| !Condition::is_advisory(&degraded.reason));
    if degraded.is_some() {
        stuck.remove("PodRefused");
    }
    let degraded = degraded.filter(|degraded| degraded.reason != "PodsNotStarting" || stuck.is_empty());
    let pods = stuck.into_iter().filter_map(|(reason, runners)| {
        let first = runners.first()?;
        let detail = first.message.as_deref().unwrap_or("the API server refuses its pod");
        let message = format!("{} cannot start. {}: {detail}", count(runners.len() as i64, "runner"), first.name);
        Some(Finding::new(reason, message, remedy::of_pod(reason)))
    });
    degraded.map(Finding::of).into_iter().chain(pods).collect()
}

fn limit(summary: &Summary, cap: Option<Cap>) -> Option<Finding> {
    let assigned = summary.queue?.assigned;
    if let Some(Cap { jobs, policy, reason }) = cap.filter(|cap| assigned >= cap.jobs) {
        let (namespace, name, reason) = (&summary.namespace, &summary.name, reason.trim_end_matches('.'));
        let message =
            format!("Policy {policy} allows {} at a time: {reason}. Any more wait on GitHub.", count(jobs, "job"));
        let remedy = format!("Change that policy's settings. For its decision: paddock explain {name} -n {namespace}");
        return Some(Finding::new("PolicyCap", message, remedy));
    }
    let max = summary.max_runners.filter(|max| assigned.max(summary.runners.busy) >= *max)?;
    let message =
        format!("spec.maxRunners is {max}, and the scale set has {}. Any more wait on GitHub.", count(assigned, "job"));
    Some(Finding::new("AtMaxRunners", message, "Raise maxRunners, or wait for running jobs to end."))
}

/// Where waiting jobs are on their way to a runner when nothing is wrong.
fn routine(summary: &Summary) -> Option<Finding> {
    let waiting = count(summary.queue.map(|queue| queue.waiting).filter(|waiting| *waiting > 0)?, "job");
    let runners = &summary.runners;
    if runners.starting > 0 {
        let message = format!("{} starting, for {waiting}.", count(runners.starting, "runner"));
        let remedy = "Raise minRunners to have runners ready. If it takes minutes, run kubectl describe on their pods.";
        Some(Finding::new("RunnersStarting", message, remedy))
    } else if runners.idle > 0 {
        let message = format!("GitHub has yet to give {waiting} to {}.", count(runners.idle, "idle runner"));
        let remedy = "If this lasts, read an idle runner's log: its pod may not reach GitHub.";
        Some(Finding::new("AwaitingPickup", message, remedy))
    } else if summary.max_runners.is_none_or(|max| runners.busy < max) {
        let message = format!("No runner has been created yet for {waiting}.");
        let remedy =
            format!("If this lasts, look for failed runners: paddock status {} -n {}", summary.name, summary.namespace);
        Some(Finding::new("CreatingRunners", message, remedy))
    } else {
        None
    }
}

fn degraded(scale_set: &ScaleSet) -> Option<&Condition> {
    scale_set.status.condition(Condition::DEGRADED).filter(|degraded| degraded.is_true())
}

pub(super) fn notes(scale_set: &ScaleSet, liveness: &Liveness) -> Vec<Finding> {
    let mut notes = Vec::new();
    match liveness {
        Liveness::Arc => {
            let message = "ARC manages this scale set. Paddock does not report on it, so its listener, \
                           queue and problems are not known here.";
            return vec![Finding::new("ManagedByArc", message, "Run paddock migrate for the plan of a takeover.")];
        }
        Liveness::Unreadable(lease, error) => {
            let message = format!("Whether the controller runs is not known, as its Lease cannot be read: {error}");
            notes.push(Finding::new("ControllerUnknown", message, format!("Ask for the right to get Lease {lease}.")));
        }
        _ => {}
    }
    notes.extend(degraded(scale_set).filter(|degraded| Condition::is_advisory(&degraded.reason)).map(Finding::of));
    // What follows the first sentence of a ready scale set's message is about a rollout.
    let ready = scale_set.status.condition(Condition::READY).filter(|ready| ready.is_true());
    if let Some((_, remark)) = ready.and_then(|ready| ready.message.split_once(". ")) {
        let (namespace, name) = (&scale_set.metadata.namespace, &scale_set.metadata.name);
        notes.push(Finding::new(
            "RolloutHeld",
            remark,
            format!("For the decision: paddock explain {name} -n {namespace}"),
        ));
    }
    let ignored = scale_set.spec.ignored_fields().into_iter();
    notes.extend(ignored.map(|field| Finding::new("NoEffect", field.to_string(), "It can be removed.")));
    notes
}
