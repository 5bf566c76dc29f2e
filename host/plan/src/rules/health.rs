//! Finds what keeps a scale set from running jobs, and checks registrations that GitHub may have lost.

use jiff::SignedDuration;
use paddock_api::{pod::PodState, remedy, scale_set::EXPIRY_WARNING};

use crate::{
    Action, Problem, Severity,
    memory::runners::PROOF,
    planner::Planner,
    survey::member::{Member, State},
};

/// Waiting this long for a node is routine where nodes are added on demand.
const SCHEDULING_GRACE: SignedDuration = SignedDuration::from_mins(2);

pub(super) fn report_inputs(planner: &mut Planner<'_>) {
    let observed = planner.survey.observed;
    let mistakes = observed.declaration.mistakes();
    if !mistakes.is_empty() {
        planner.report(Problem::stalled("InvalidSpec", mistakes.join(" ")));
    }
    if let Some(problem) = &observed.inputs.problem {
        planner.report(problem.clone());
    }
    let decisions = planner.decisions;
    let undecided = decisions.names.is_none() || decisions.marks.is_none();
    for problem in &decisions.problems {
        if undecided && observed.current_set().is_none() {
            planner.report(Problem { severity: Severity::Waiting, ..problem.clone() });
        }
        planner.report(problem.clone());
    }
    if !observed.declaration.tuning.mistakes.is_empty() {
        planner.report(Problem::degraded("InvalidAnnotation", observed.declaration.tuning.mistakes.join(" ")));
    }
    if let Some(access) = &observed.inputs.access
        && let Some(expiry) = access.expires_at
        && planner.is_due(expiry.saturating_sub(EXPIRY_WARNING).unwrap_or(expiry))
    {
        let (noun, name) = (observed.scale_set.spec.connection.secret_noun(), &access.secret_name);
        let message = format!("The token in {noun} {name} expires at {expiry:.0}. Put a new one in it.");
        planner.report(Problem::degraded("CredentialsExpiring", message));
    }
}

pub(super) fn check_runners(planner: &mut Planner<'_>) {
    let (survey, memory) = (planner.survey, planner.memory);
    let brake = &memory.brake;
    if brake.is_outdated() {
        let message = "GitHub no longer accepts this version of the runner. Set a newer image in spec.template.";
        planner.report(Problem::stalled("RunnerOutdated", message));
    } else if let Some(cause) = brake.cause() {
        let message = format!(
            "Runners keep failing before they take a job, so they are created more slowly. {}: {}. \
             See status.recentFailures.",
            cause.reason, cause.message
        );
        planner.report(Problem::degraded("RunnersFailing", message));
    }
    let wanting = survey.count(Member::is_capacity) < planner.desired
        || survey.count(|member| member.state == State::Launching) > 0;
    if let Some(problem) = brake.launch.as_ref().filter(|_| wanting).and_then(|setback| setback.problem()) {
        planner.report(Problem { severity: Severity::Degraded, ..problem });
    }

    for member in &survey.members {
        match member.pod.filter(|_| member.holds_slot()).map(|pod| (pod, &pod.state)) {
            Some((pod, PodState::Waiting(Some(cause))))
                if cause.reason != "Unschedulable"
                    || planner.is_due(pod.metadata.creation_timestamp + SCHEDULING_GRACE) =>
            {
                let (reason, detail) = (&cause.reason, cause.message.trim_end_matches('.'));
                let message = format!("Runner pods do not start. {reason}: {detail}. {}", remedy::of_pod(reason));
                planner.report(Problem::degraded("PodsNotStarting", message));
            }
            Some((_, PodState::Running { since, .. })) if brake.released_at(SignedDuration::ZERO).is_some() => {
                planner.is_due(member.notes.first_seen.max(*since) + PROOF);
            }
            _ => {}
        }
    }
    for due in memory.runners.notes.values().filter_map(|notes| notes.completion_due()) {
        planner.is_due(due);
    }
    verify_registrations(planner);
}

/// A runner that GitHub has forgotten lives on and looks healthy, but never gets a job or ends.
fn verify_registrations(planner: &mut Planner<'_>) {
    let survey = planner.survey;
    let period = survey.observed.declaration.tuning.registration_check;
    let (Some(since), Some(statistics), Some(demand)) =
        (planner.memory.mismatch_since, survey.statistics, survey.demand)
    else {
        return;
    };
    for member in survey.members.iter().filter(|member| member.is_capacity()) {
        let suspect = match member.state {
            State::Idle => statistics.assigned > statistics.running,
            State::Busy => demand.busy > statistics.running,
            _ => false,
        };
        let trusted_from = member.notes.verified_at.unwrap_or(member.notes.first_seen).max(since);
        if suspect
            && planner.is_due(trusted_from + period)
            && let Some(runner) = member.reference()
        {
            planner.want("runners and GitHub's counts disagree", Action::Verify(runner));
        }
    }
}
