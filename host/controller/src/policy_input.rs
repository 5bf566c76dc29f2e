//! What the policies are shown of a scale set.

use jiff::Timestamp;
use paddock_api::{
    ObjectName,
    declaration::Declaration,
    meta::{ObjectMeta, StringMap},
    runner::Job,
    scale_set::ScaleSet,
};
use paddock_plan::{Changes, Demand, Step, Steps};
use paddock_policy::{self as policy, step_kind};

/// The context of every hook.
pub fn scale_set(scale_set: &ScaleSet, namespace_labels: Option<&StringMap>) -> policy::ScaleSet {
    declared(&scale_set.metadata, &Declaration::of(scale_set), namespace_labels)
}

pub(crate) fn declared(
    metadata: &ObjectMeta,
    declaration: &Declaration,
    namespace_labels: Option<&StringMap>,
) -> policy::ScaleSet {
    let target = declaration.target.as_ref().ok();
    let scope = target.map(|target| policy::Scope {
        host: target.url.url().host_str().unwrap_or_default().into(),
        enterprise: target.url.enterprise().map(Into::into),
        organization: target.url.organization().map(Into::into),
        repository: target.url.repository().map(Into::into),
        runner_group: target.group.clone(),
    });
    policy::ScaleSet {
        name: metadata.name.clone(),
        namespace: metadata.namespace.clone(),
        labels: declaration.marks.labels.clone(),
        annotations: declaration.marks.annotations.clone(),
        github_name: target.map(|target| target.name.clone()).unwrap_or_default(),
        scope: scope.unwrap_or_default(),
        namespace_labels: namespace_labels.cloned(),
    }
}

pub fn job(job: &Job) -> policy::Job {
    policy::Job {
        repository: job.repository.clone(),
        workflow_ref: job.workflow_ref.clone(),
        display_name: job.display_name.clone(),
        event: job.event.clone(),
        run_id: job.workflow_run_id.try_into().unwrap_or_default(),
    }
}

pub fn rollout(scale_set: policy::ScaleSet, changes: &Changes, now: Timestamp) -> policy::RolloutInput {
    let references = changes.references.iter().filter_map(|reference| reference.split_once('/'));
    let changes = policy::Changes {
        template: changes.template,
        labels: changes.labels.iter().cloned().collect(),
        annotations: changes.annotations.iter().cloned().collect(),
        limits: changes.limits,
        credentials: changes.credentials,
        proxy: changes.proxy,
        ca: changes.ca,
        references: references.map(|(kind, name)| policy::Reference { kind: kind.into(), name: name.into() }).collect(),
    };
    policy::RolloutInput { scale_set, changes, now }
}

pub fn scaling(scale_set: policy::ScaleSet, demand: Demand, now: Timestamp) -> policy::ScalingInput {
    policy::ScalingInput {
        scale_set,
        assigned_jobs: demand.assigned,
        running_jobs: demand.running,
        min_runners: demand.limits.min,
        max_runners: demand.limits.max,
        runners: policy::RunnerCounts { starting: demand.starting, idle: demand.idle, busy: demand.busy },
        now,
    }
}

/// With no busy runner and no time spent. `metadata` gives that of a held object, where it is known.
pub fn deletion(
    scale_set: policy::ScaleSet,
    steps: &Steps,
    metadata: &dyn Fn(&ObjectName) -> Option<ObjectMeta>,
) -> policy::DeletionInput {
    let describe = |step: &Step| {
        let (kind, object) = match step {
            Step::Release(held) => {
                let ObjectMeta { labels, annotations, .. } = metadata(&held.object).unwrap_or_default();
                let (kind, name) = (held.object.kind.name().into(), held.object.name.clone());
                (step_kind::RELEASE.into(), Some(policy::ObjectMetadata { kind, name, labels, annotations }))
            }
            other => (step_id(other), None),
        };
        policy::DeletionStep { id: step_id(step), kind, object }
    };
    let pairs = steps.remaining.iter().flat_map(|first| steps.remaining.iter().map(move |second| (first, second)));
    policy::DeletionInput {
        scale_set,
        steps: steps.remaining.iter().map(describe).collect(),
        constraints: pairs
            .filter(|(first, second)| first.must_precede(second))
            .map(|(first, second)| (step_id(first), step_id(second)))
            .collect(),
        ..policy::DeletionInput::default()
    }
}

pub fn step_id(step: &Step) -> String {
    match step {
        Step::StopListening => step_kind::STOP_LISTENING.into(),
        Step::DrainRunners => step_kind::DRAIN_RUNNERS.into(),
        Step::RemoveRunnerSets => step_kind::REMOVE_RUNNER_SETS.into(),
        Step::RemoveScaleSet => step_kind::REMOVE_SCALE_SET.into(),
        Step::RemoveListener => step_kind::REMOVE_LISTENER.into(),
        Step::Release(held) => format!("{}/{}", step_kind::RELEASE, held.object),
    }
}
