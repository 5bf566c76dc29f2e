//! Reports on the scale set and its runner sets. Conditions are written at once, and counts coalesced.

use jiff::SignedDuration;
use paddock_api::{
    Kind, keys,
    runner_set::RunnerSetStatus,
    scale_set::{AcceptedCredentials, Condition, RunnerCounts, ScaleSetStatus},
};
use serde_json::json;

use super::{conditions, listener, revision};
use crate::{
    Action, Notice,
    planner::Planner,
    survey::member::{Member, State},
};

const COUNTS_INTERVAL: SignedDuration = SignedDuration::from_secs(1);
const RUNNER_SET_INTERVAL: SignedDuration = SignedDuration::from_secs(2);
const PAUSE_PER_LAG: i32 = 20;
const LONGEST_INTERVAL: SignedDuration = SignedDuration::from_secs(30);

pub(super) fn plan(planner: &mut Planner<'_>) {
    let observed = planner.survey.observed;
    listener::write_status(planner);
    runner_sets(planner);
    let finished = planner.survey.steps.as_ref().is_some_and(|steps| steps.remaining.is_empty());
    let protected = observed.scale_set.metadata.has_finalizer(keys::SCALE_SET_FINALIZER);
    if !observed.vanished && !finished && (protected || !planner.problems.is_empty()) {
        scale_set(planner);
    }
}

/// `usual`, or longer while the API server is slow, so that what is only news gives way to what runs jobs.
pub(super) fn stretched(planner: &Planner<'_>, usual: SignedDuration) -> SignedDuration {
    planner.memory.status_lag.saturating_mul(PAUSE_PER_LAG).min(LONGEST_INTERVAL).max(usual)
}

/// Whether enough time has passed since a status of this kind was written.
pub(super) fn may_write(planner: &mut Planner<'_>, kind: Kind, usual: SignedDuration) -> bool {
    let interval = stretched(planner, usual);
    planner.memory.status_written.get(&kind).is_none_or(|written| planner.is_due(*written + interval))
}

fn scale_set(planner: &mut Planner<'_>) {
    let (survey, memory) = (planner.survey, planner.memory);
    let scale_set = &survey.observed.scale_set;
    let stored = &scale_set.status;
    let ignored = scale_set.spec.ignored_fields();
    let mut status = ScaleSetStatus {
        scale_set: memory.standing.held.clone(),
        former_scale_sets: memory.standing.former.clone(),
        credentials: accepted_credentials(planner).or_else(|| stored.credentials.clone()),
        proxy_secret: revision::proxy_secret(planner),
        ignored_fields: ignored.iter().map(|field| field.path.clone()).collect(),
        controller_lease: memory.lease.clone(),
        ..stored.clone()
    };
    let mut notices = Vec::new();
    let conditions = conditions::of(planner);
    let resuming = conditions.is_none() && survey.statistics.is_none();
    if let Some(conditions) = conditions {
        (status.conditions, notices) = (conditions.list, conditions.notices);
        status.observed_generation = scale_set.metadata.generation;
    }
    let unannounced = ignored.iter().filter(|field| !stored.ignored_fields.contains(&field.path));
    notices.extend(unannounced.map(|field| Notice::normal("NoEffect", format!("{field} It can be removed."))));
    let ready = status.condition(Condition::READY).is_some_and(Condition::is_true);
    status.phase = phase(planner, if ready { "Running" } else { "Pending" });
    let urgent = status != *stored;

    status.recent_failures = memory.runners.failures.clone();
    status.current_runners = survey.count(Member::holds_slot).into();
    status.busy_runners = survey.busy_runners().into();
    status.counts = counts(planner, |_| true);
    if !resuming {
        status.desired_runners = planner.desired.into();
        status.assigned_jobs = survey.demand.map_or(0, |demand| demand.assigned).into();
    }
    // Derived from the two, so that it costs no write of its own.
    status.waiting_jobs = (status.assigned_jobs - status.busy_runners).max(0);
    if status != *stored && (urgent || may_write(planner, Kind::ScaleSet, COUNTS_INTERVAL)) {
        let action = Action::write_status(Kind::ScaleSet, &scale_set.metadata, json!(status));
        if let Some(planned) = planner.want("its status changed", action) {
            planned.notices = notices;
        }
    }
}

fn accepted_credentials(planner: &Planner<'_>) -> Option<AcceptedCredentials> {
    let access = planner.survey.observed.inputs.access.as_ref()?;
    let answered = planner.memory.standing.answered.as_ref()?;
    (answered.access == access.identity() && answered.secret_version == access.secret_version).then(|| {
        AcceptedCredentials {
            secret_name: access.secret_name.clone(),
            resource_version: access.secret_version.clone(),
            expires_at: access.expires_at,
        }
    })
}

fn runner_sets(planner: &mut Planner<'_>) {
    let observed = planner.survey.observed;
    let current = observed.current_set().map(|set| &set.metadata.uid);
    for set in observed.children.runner_sets.values().filter(|set| !set.metadata.is_terminating()) {
        let belongs = |member: &Member<'_>| member.notes.runner_set_uid == set.metadata.uid;
        let is_current = current == Some(&set.metadata.uid);
        let status = RunnerSetStatus {
            current_replicas: planner.survey.count(|member| belongs(member) && member.holds_slot()).into(),
            counts: counts(planner, belongs),
            phase: if is_current { phase(planner, "Running") } else { "Superseded".into() },
        };
        let going = (!is_current || observed.is_deleting()) && status.current_replicas == 0;
        if status != set.status && !going && may_write(planner, Kind::RunnerSet, RUNNER_SET_INTERVAL) {
            planner.want("its status changed", Action::write_status(Kind::RunnerSet, &set.metadata, json!(status)));
        }
    }
}

fn phase(planner: &Planner<'_>, otherwise: &str) -> String {
    if planner.memory.brake.is_outdated() { "Outdated" } else { otherwise }.into()
}

fn counts(planner: &Planner<'_>, belongs: impl Fn(&Member<'_>) -> bool) -> RunnerCounts {
    let count =
        |counts: fn(State) -> bool| planner.survey.count(|member| belongs(member) && counts(member.state)).into();
    RunnerCounts {
        pending_ephemeral_runners: count(State::is_starting),
        running_ephemeral_runners: count(|state| matches!(state, State::Idle | State::Busy | State::Spent)),
        // A failed runner is replaced, not kept.
        failed_ephemeral_runners: 0,
    }
}
