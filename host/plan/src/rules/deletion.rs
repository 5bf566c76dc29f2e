//! Takes a deleted scale set apart, one step at a time, in the order that the policies gave.

use jiff::SignedDuration;
use paddock_api::Kind;

use super::{
    listener, registration,
    removal::{self, Drain},
    revision,
};
use crate::{
    Action, ActionKey, Deletion, Notice, Step, Steps, Verb,
    manifests::finalizers_off,
    planner::{Planner, announce},
    survey::member::State,
};

/// How long a failing deletion hook holds a deletion up, in case it is mended.
const POLICY_PATIENCE: SignedDuration = SignedDuration::from_secs(30);

pub(super) fn plan(planner: &mut Planner<'_>, steps: &Steps) {
    for problem in &planner.decisions.problems {
        planner.report(problem.clone());
    }
    let own = Deletion { order: steps.remaining.clone(), ..Deletion::default() };
    let decision = match planner.decisions.deletion.as_ref().filter(|decided| steps.accept(&decided.order).is_some()) {
        Some(decided) => decided,
        None if own.order.is_empty() || planner.is_due(steps.started + POLICY_PATIENCE) => &own,
        None => {
            removal::reap(planner, None);
            let until = steps.started + POLICY_PATIENCE;
            planner.plan.waiting_for = Some(format!("the deletion hook to work, until {until:.0}"));
            return;
        }
    };
    let Some(step) = decision.order.first() else { return finish(planner) };

    if *step != Step::StopListening && decision.order.contains(&Step::StopListening) {
        listener::listen(planner, 0);
    } else if planner.survey.observed.inputs.settled && !is_waiting_out_an_outage(planner, step) {
        listener::close_abandoned_session(planner);
    }
    let deadline = decision.drain_deadline.and_then(|deadline| steps.started.checked_add(deadline).ok());
    removal::reap(planner, (*step == Step::DrainRunners).then_some(Drain { deadline }));

    let children = &planner.survey.observed.children;
    match step {
        Step::StopListening | Step::DrainRunners => {}
        Step::RemoveRunnerSets => {
            revision::remove_proxy_secret(planner);
            for set in children.runner_sets.values().filter(|set| !set.metadata.is_terminating()) {
                planner.want("its scale set is going", Action::delete(Kind::RunnerSet, &set.metadata));
            }
        }
        Step::RemoveScaleSet => remove_scale_sets(planner, decision.keep_on_github),
        Step::RemoveListener => {
            children.listeners.values().for_each(|record| listener::remove_record(planner, &record.metadata));
        }
        Step::Release(held) => {
            planner.want("its scale set is going", Action::Release(held.object.clone()));
        }
    }
    planner.plan.waiting_for = Some(describe(planner, step, deadline));
}

/// A drain can last for hours. Past the cleanup timeout, the session gets its next try when the drain is over.
fn is_waiting_out_an_outage(planner: &mut Planner<'_>, step: &Step) -> bool {
    *step == Step::DrainRunners && removal::is_past_cleanup_timeout(planner)
}

fn remove_scale_sets(planner: &mut Planner<'_>, keep: bool) {
    let (memory, closing) = (planner.memory, ActionKey::single(Verb::CloseSession, Kind::Listener));
    for registration in memory.standing.held.iter().chain(&memory.standing.former) {
        if keep {
            let message = format!("A policy keeps the scale set {:?} on {}.", registration.name, registration.url);
            let planned = planner.want("a policy keeps it", Action::LeaveScaleSet(registration.clone()));
            announce(planned, Notice::normal("LeftOnGitHub", message));
        } else if memory.listening.abandoned.is_none() || removal::has_given_up(planner, &closing) {
            // An open session of our own would be taken for another controller's.
            registration::remove(planner, registration, "its object is deleted");
        }
    }
}

fn finish(planner: &mut Planner<'_>) {
    let observed = planner.survey.observed;
    planner.plan.waiting_for = Some("its finalizer to be removed".into());
    if let Some(patch) = finalizers_off(&observed.scale_set.metadata).filter(|_| !observed.vanished) {
        planner.want("cleanup is done", Action::mark(Kind::ScaleSet, &observed.scale_set.metadata, patch));
    }
}

fn describe(planner: &Planner<'_>, step: &Step, deadline: Option<jiff::Timestamp>) -> String {
    let survey = planner.survey;
    let busy: Vec<&str> =
        survey.members.iter().filter(|member| member.state == State::Busy).map(|member| member.name.as_str()).collect();
    let mut waiting_for = match (step, busy.as_slice()) {
        (Step::DrainRunners, [only]) => format!("1 running job to end, on {only}"),
        (Step::DrainRunners, [first, ..]) => format!("{} running jobs to end, on {first} and others", busy.len()),
        (step, _) => format!("Paddock to {step}"),
    };
    if let Some(deadline) = deadline.filter(|_| !busy.is_empty()) {
        waiting_for += &format!(", until {deadline:.0} at the latest");
    }
    if let Some(since) =
        planner.memory.unreachable_since.filter(|_| matches!(step, Step::DrainRunners | Step::RemoveScaleSet))
    {
        let until = since + survey.observed.declaration.tuning.cleanup_timeout;
        let cause = survey.observed.inputs.problem.iter().filter(|_| survey.observed.inputs.access.is_none());
        let cause = cause.chain(&planner.problems).find(|problem| !planner.decisions.problems.contains(problem));
        waiting_for += &format!(", and for GitHub to be reachable, until {until:.0}");
        waiting_for.extend(cause.map(|problem| format!(" ({})", problem.message.trim_end_matches('.'))));
    }
    waiting_for
}
