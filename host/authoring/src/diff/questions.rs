//! What the controller asks about a scale set now, and would ask after a change or on deletion.

use paddock_api::ObjectName;
use paddock_api::declaration::Held;
use paddock_api::meta::ObjectMeta;
use paddock_controller::policy_input;
use paddock_plan::{Step, Steps};
use paddock_policy::{
    Changes, DeletionInput, Job, Reference, RolloutInput, RunnerCounts, ScaleSet, ScalingInput, Timestamp,
};

use super::fleet::Member;

/// Annotations that people add in order to make something happen.
const TRIGGERS: [&str; 2] = ["kubectl.kubernetes.io/restartedAt", "reconcile.fluxcd.io/requestedAt"];
/// Stands for any key or name that no policy knows.
const OTHER: &str = "any-other";

pub(crate) fn scale_set(member: &Member) -> ScaleSet {
    policy_input::scale_set(&member.scale_set, member.namespace().map(|namespace| &namespace.labels))
}

pub(crate) fn job(set: &ScaleSet) -> Job {
    let owner = set.scope.organization.as_deref().unwrap_or("owner");
    let repository = format!("{owner}/{}", set.scope.repository.as_deref().unwrap_or("repository"));
    let workflow_ref = format!("{repository}/.github/workflows/ci.yml@refs/heads/main");
    Job { repository, workflow_ref, display_name: "build".into(), event: "push".into(), run_id: 1 }
}

/// The change that a policy is holding back, if any. Only the controller can see one in a Secret
/// or a ConfigMap.
pub(super) fn pending_rollout(member: &Member, set: &ScaleSet, now: Timestamp) -> Option<RolloutInput> {
    let changes = paddock_plan::Changes::declared(member.applied.as_ref()?, &member.declaration)?;
    Some(policy_input::rollout(set.clone(), &changes, now))
}

/// For each kind of change, a typical one and then any particular ones, with what to call each.
pub(crate) fn possible_rollouts(set: &ScaleSet, now: Timestamp) -> Vec<Vec<(String, RolloutInput)>> {
    let unchanged = RolloutInput { scale_set: set.clone(), changes: Changes::default(), now };
    let plain = |title: &str, change: fn(&mut Changes)| {
        let mut input = unchanged.clone();
        change(&mut input.changes);
        vec![(title.to_owned(), input)]
    };
    let title =
        |kind: &str, key: &str| if key == OTHER { format!("a typical {kind}") } else { format!("{kind} {key}") };
    let label = |key: &str| {
        let mut input = unchanged.clone();
        input.scale_set.labels.entry(key.into()).or_insert_with(|| OTHER.into());
        input.changes.labels.insert(key.into());
        (title("label", key), input)
    };
    let annotation = |key: &str| {
        let mut input = unchanged.clone();
        input.scale_set.annotations.entry(key.into()).or_insert_with(|| format!("{now:.0}"));
        input.changes.annotations.insert(key.into());
        (title("annotation", key), input)
    };
    let triggers = TRIGGERS.into_iter().filter(|key| !set.annotations.contains_key(*key));
    vec![
        plain("template", |changes| changes.template = true),
        plain("limits", |changes| changes.limits = true),
        plain("credentials", |changes| changes.credentials = true),
        plain("proxy", |changes| changes.proxy = true),
        plain("CA", |changes| changes.ca = true),
        plain("a Secret of the template", |changes| {
            changes.references.insert(Reference { kind: "Secret".into(), name: OTHER.into() });
        }),
        [OTHER].into_iter().chain(set.labels.keys().map(String::as_str)).map(label).collect(),
        [OTHER].into_iter().chain(triggers).chain(set.annotations.keys().map(String::as_str)).map(annotation).collect(),
    ]
}

pub(super) fn runner_counts(member: &Member) -> RunnerCounts {
    let status = &member.scale_set.status;
    let (busy, running) = (natural(status.busy_runners), natural(status.counts.running_ephemeral_runners));
    RunnerCounts {
        starting: natural(status.counts.pending_ephemeral_runners),
        idle: running.saturating_sub(busy),
        busy,
    }
}

/// With the demand that the status last reported.
pub(crate) fn scaling(member: &Member, set: &ScaleSet, now: Timestamp) -> Option<ScalingInput> {
    let limits = member.declaration.limits.as_ref().ok()?;
    let runners = runner_counts(member);
    Some(ScalingInput {
        scale_set: set.clone(),
        assigned_jobs: natural(member.scale_set.status.assigned_jobs),
        running_jobs: runners.busy,
        min_runners: limits.min,
        max_runners: limits.max,
        runners,
        now,
    })
}

fn natural(count: i64) -> u32 {
    u32::try_from(count).unwrap_or_default()
}

/// A deletion that has just begun, with every step still to do.
pub(crate) fn whole_deletion<'a>(
    set: ScaleSet,
    held: &[Held],
    metadata: impl Fn(&ObjectName) -> Option<&'a ObjectMeta>,
) -> DeletionInput {
    let own =
        [Step::StopListening, Step::DrainRunners, Step::RemoveRunnerSets, Step::RemoveScaleSet, Step::RemoveListener];
    let remaining = own.into_iter().chain(held.iter().cloned().map(Step::Release)).collect();
    let steps = Steps { remaining, started: Timestamp::UNIX_EPOCH };
    policy_input::deletion(set, &steps, &|object| metadata(object).cloned())
}
