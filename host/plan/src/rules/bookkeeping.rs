//! Writes down what is known of each runner. None of it is on the path from a job to its pod.

use jiff::SignedDuration;
use paddock_api::{Kind, pod::PodState, runner::RunnerStatus};
use serde_json::json;

use super::status::stretched;
use crate::{
    Action, Verb,
    manifests::marks_patch,
    planner::Planner,
    survey::member::{Member, State},
};

/// A new runner's first states pass quickly, and are written as one.
const SETTLING: SignedDuration = SignedDuration::from_secs(2);
/// Beside waiting jobs, a runner that has started is busy as soon as it has connected.
const PICKUP: SignedDuration = SignedDuration::from_secs(30);

pub(super) fn plan(planner: &mut Planner<'_>) {
    let survey = planner.survey;
    // A job is written first: after a restart it is all that tells a busy runner from an idle one.
    let (busy, others): (Vec<&Member<'_>>, Vec<&Member<'_>>) =
        survey.members.iter().partition(|member| member.state == State::Busy);
    // While launches queue, they have the API server to themselves.
    let bursting = planner.room(Verb::Launch) == 0;
    for member in busy.into_iter().chain(others.into_iter().filter(|_| !bursting)) {
        if member.state == State::Busy
            || (member.state.is_dispensable() && !member.leaving && has_settled(planner, member))
        {
            write_status(planner, member);
        }
        if member.state == State::Busy && !member.notes.job_marked {
            mark_pod(planner, member);
        }
    }
}

/// Whether a runner without a job has been as it is for long enough to be worth a write.
fn has_settled(planner: &mut Planner<'_>, member: &Member<'_>) -> bool {
    let jobs_wait = planner.survey.demand.is_some_and(|demand| demand.assigned > demand.busy);
    let blamed = member.runner.is_some_and(|runner| runner.status.reason.is_some());
    match member.pod.map(|pod| &pod.state) {
        Some(PodState::Running { since, .. }) if jobs_wait && !blamed => {
            planner.is_due(member.notes.first_seen.max(*since) + PICKUP)
        }
        _ => planner.is_due(member.notes.first_seen + stretched(planner, SETTLING)),
    }
}

fn write_status(planner: &mut Planner<'_>, member: &Member<'_>) {
    // Three places are kept for the scale set, its listener and its runner set.
    let Some(runner) = member.runner.filter(|_| planner.room(Verb::WriteStatus) > 3) else { return };
    let running = member.state == State::Busy || member.state == State::Idle;
    let mut status = RunnerStatus {
        phase: if running { "Running" } else { "Pending" }.into(),
        ready: running,
        runner_id: member.notes.id,
        runner_name: Some(member.name.clone()),
        ..RunnerStatus::default()
    };
    match member.pod.map(|pod| &pod.state) {
        Some(PodState::Waiting(Some(cause))) => {
            (status.reason, status.message) = (Some(cause.reason.clone()), Some(cause.message.clone()));
        }
        None => status.reason = Some("PodRefused".into()),
        Some(_) => {}
    }
    if let Some(job) = &member.notes.job {
        status.set_job(job);
    }
    if status != runner.status {
        planner.want("its status changed", Action::write_status(Kind::Runner, &runner.metadata, json!(status)));
    }
}

/// Adds to a busy pod what the labels hook gives for its job, beyond what it gives for any pod.
fn mark_pod(planner: &mut Planner<'_>, member: &Member<'_>) {
    let decisions = planner.decisions;
    let (Some(with_job), Some(without)) = (decisions.job_marks.get(&member.name), &decisions.marks) else { return };
    let mut added = with_job.clone();
    added.labels.retain(|key, value| without.pod.labels.get(key) != Some(value));
    added.annotations.retain(|key, value| without.pod.annotations.get(key) != Some(value));

    match member.pod.and_then(|pod| Some((pod, marks_patch(&pod.metadata, &added)?))) {
        Some((pod, patch)) => {
            planner.want("its job has started", Action::mark(Kind::Pod, &pod.metadata, patch));
        }
        None => planner.plan.jobs_marked.push(member.name.clone()),
    }
}
