//! Decides when a runner may be stopped.
//!
//! Only GitHub knows for certain that a runner has no job, and it refuses to remove one that has. So a pod
//! whose runner may be alive is deleted only after GitHub has removed the runner. The exceptions are a drain
//! deadline, and giving up on GitHub for a runner that is not known to be busy.

use jiff::{SignedDuration, Timestamp};
use paddock_api::Kind;

use crate::{
    Action, ActionKey, Notice, Verb,
    planner::{Planner, announce},
    survey::member::{Member, State},
};

/// GitHub takes about ten minutes to notice a runner that died mid-job, and refuses its removal until then.
const PATIENCE_WHILE_SERVING: SignedDuration = SignedDuration::from_mins(30);
/// After a drain deadline, whoever set it is waiting.
const PATIENCE_AFTER_DEADLINE: SignedDuration = SignedDuration::from_secs(10);

const FRESH_FAILURE: SignedDuration = SignedDuration::from_secs(10);

/// A deletion has reached the step that removes all runners.
#[derive(Clone, Copy)]
pub(super) struct Drain {
    pub(super) deadline: Option<Timestamp>,
}

/// Asks GitHub to remove a runner that is not known to have a job.
pub(super) fn retire(planner: &mut Planner<'_>, member: &Member<'_>, reason: &'static str) {
    let can_ask = planner.survey.observed.inputs.settled;
    if let Some(runner) = member.reference().filter(|_| can_ask && !member.notes.deregistered) {
        planner.want(reason, Action::Deregister(runner));
    }
}

/// Takes each runner that is finished or unwanted one step further out.
pub(super) fn reap(planner: &mut Planner<'_>, drain: Option<Drain>) {
    let survey = planner.survey;
    let tuning = &survey.observed.declaration.tuning;
    let overdue = drain.and_then(|drain| drain.deadline).is_some_and(|deadline| planner.is_due(deadline));
    // A runner can count as foreign only once it is known which scale set this object holds.
    let standing_known = planner.memory.standing.answered.is_some();

    for member in &survey.members {
        let foreign = member.foreign && standing_known;
        let patience = match drain {
            _ if overdue => PATIENCE_AFTER_DEADLINE.min(tuning.cleanup_timeout),
            None if !foreign => PATIENCE_WHILE_SERVING,
            _ => tuning.cleanup_timeout,
        };
        match member.state {
            State::Launching => {}
            State::Dead => {
                if let Some(until) = member.notes.pod_in_doubt_until {
                    planner.is_due(until);
                }
                delete_pod(planner, member, "its runner has ended");
                if is_released(planner, member, patience, "its runner has ended") {
                    remove(planner, member);
                }
            }
            _ if overdue && member.pod.is_some() => {
                let planned = member.pod.and_then(|pod| {
                    planner.want("the drain deadline has passed", Action::delete(Kind::Pod, &pod.metadata))
                });
                let message = format!("The drain deadline has passed, so the job on {} is ended.", member.name);
                announce(planned.filter(|_| member.state == State::Busy), Notice::warning("DrainDeadline", message));
            }
            // No listener will hear of its job's end, after which its process may hang.
            State::Busy if foreign || survey.observed.is_deleting() => verify_now_and_then(planner, member),
            State::Busy => {}
            State::Spent => {
                let lingering = member.notes.job_ended_at.is_none_or(|ended| planner.is_due(ended + tuning.exit_grace));
                if lingering && is_released(planner, member, patience, "its job has ended") {
                    delete_pod(planner, member, "it will take no job");
                }
            }
            State::Parked | State::Pending | State::Idle if drain.is_some() || foreign => {
                if is_released(planner, member, patience, "its scale set is going") {
                    delete_pod(planner, member, "GitHub cannot be reached");
                    remove(planner, member);
                }
            }
            State::Parked | State::Pending | State::Idle if member.unfit => {
                retire(planner, member, "it cannot take a job");
            }
            State::Parked | State::Pending | State::Idle => {
                if let Some(deadline) = member.notes.startup_deadline(member.pod, tuning) {
                    planner.is_due(deadline);
                }
            }
        }
    }
}

fn verify_now_and_then(planner: &mut Planner<'_>, member: &Member<'_>) {
    let observed = planner.survey.observed;
    let last = member.notes.verified_at.unwrap_or(member.notes.first_seen);
    if planner.is_due(last + observed.declaration.tuning.registration_check)
        && let Some(runner) = member.reference().filter(|_| observed.inputs.settled)
    {
        planner.want("its job may have ended unheard", Action::Verify(runner));
    }
}

/// Whether GitHub has removed the runner, or has been asked for long enough. If not, asks.
fn is_released(planner: &mut Planner<'_>, member: &Member<'_>, patience: SignedDuration, reason: &'static str) -> bool {
    let exhausted = member.notes.undeletable_since.is_some_and(|since| planner.is_due(since + patience));
    let deleting = planner.survey.observed.is_deleting();
    let asking = ActionKey::new(Verb::Deregister, Kind::Runner, &member.name);
    let released = member.notes.deregistered || exhausted || (deleting && has_given_up(planner, &asking));
    if !released {
        retire(planner, member, reason);
    }
    released
}

/// Whether cleanup has failed to reach GitHub for its whole timeout, so that `call` is not worth making.
pub(super) fn has_given_up(planner: &mut Planner<'_>, call: &ActionKey) -> bool {
    let memory = planner.memory;
    // A job can outlast an outage by hours, and what it held up then deserves a try.
    let still_failing =
        memory.attempts.setback(call).is_some() || planner.survey.now < memory.last_cleanup_call + FRESH_FAILURE;
    is_past_cleanup_timeout(planner) && still_failing
}

pub(super) fn is_past_cleanup_timeout(planner: &mut Planner<'_>) -> bool {
    let timeout = planner.survey.observed.declaration.tuning.cleanup_timeout;
    planner.memory.unreachable_since.is_some_and(|since| planner.is_due(since + timeout))
}

fn delete_pod(planner: &mut Planner<'_>, member: &Member<'_>, reason: &'static str) {
    if let Some(pod) = member.pod.filter(|pod| !pod.metadata.is_terminating()) {
        planner.want(reason, Action::delete(Kind::Pod, &pod.metadata));
    }
}

/// A pod that went while no controller ran can no longer say so itself.
fn any_template_uses_hooks(planner: &Planner<'_>) -> bool {
    let sets = planner.survey.observed.children.runner_sets.values();
    sets.filter_map(|set| set.spec.ephemeral_runner_spec.spec.0.get("containers")).any(paddock_api::pod::uses_hooks)
}

/// The garbage collector then deletes the pod, even where the controller has lost the right to.
fn remove(planner: &mut Planner<'_>, member: &Member<'_>) {
    let Some(runner) = member.runner else { return };
    let deregistered = member.notes.deregistered;
    let action = Action::RemoveRunner {
        name: member.name.clone(),
        uid: runner.metadata.uid.clone(),
        // GitHub has not vouched for it, and the cache may not show a pod that a predecessor created.
        confirm_no_pod: !deregistered && member.pod.is_none(),
        sweep_hooks: member.notes.uses_hooks || (member.pod.is_none() && any_template_uses_hooks(planner)),
    };
    let message =
        format!("The runner {} could not be removed from GitHub, which drops it once it is offline.", member.name);
    let planned = planner.want("it is finished", action);
    announce(planned.filter(|_| !deregistered), Notice::warning("LeftOnGitHub", message));
}
