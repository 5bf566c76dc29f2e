//! Keeps GitHub's record in step with the spec.

use paddock_api::{Kind, declaration::Target, keys, meta::Marks, scale_set::Registration};

use super::removal;
use crate::{
    Action, Notice, Problem,
    manifests::marks_patch,
    planner::{Planner, announce},
};

pub(super) fn plan(planner: &mut Planner<'_>) {
    register(planner);
    annotate(planner);
    let memory = planner.memory;
    for former in &memory.standing.former {
        let in_use = planner
            .survey
            .members
            .iter()
            .filter_map(|member| member.reference())
            .any(|runner| former.is(&runner.url, runner.scale_set_id));
        // The listener may still hold the former scale set's session, which would look like someone else's.
        let moved_on = memory.listening.session.as_ref().is_some_and(|open| !former.is(&open.url, open.scale_set_id));
        if !in_use && moved_on {
            remove(planner, former, "the scale set has moved");
        }
    }
}

fn register(planner: &mut Planner<'_>) {
    let (observed, standing) = (planner.survey.observed, &planner.memory.standing);
    let Some(access) = &observed.inputs.access else { return };
    let declared = observed.declaration.target.clone().ok();
    let Some(target) = declared.or_else(|| last_good_target(planner)) else { return };

    let identity = access.identity();
    let answered = standing.answered.as_ref().filter(|answered| {
        answered.target == target && answered.access == identity && answered.secret_version == access.secret_version
    });
    if let Some(holder) = answered.and_then(|answered| answered.held_by.as_ref()) {
        let message = format!(
            "The scale set {:?} on {} is held by AutoscalingRunnerSet {holder}. \
             Give this one another spec.runnerScaleSetName or spec.runnerGroup, or delete one of the two.",
            target.name, target.url
        );
        planner.report(Problem::stalled("ScaleSetInUse", message));
    }
    let settled = answered.is_some_and(|answered| {
        !answered.stale && (answered.held_by.is_some() || planner.survey.registration.is_some())
    });
    if !settled && standing.not_before.is_none_or(|time| planner.is_due(time)) {
        let (previous, secret_version) = (standing.held.clone(), access.secret_version.clone());
        let action = Action::Register { target: Box::new(target), previous, access: identity, secret_version };
        planner.need("the registration is unconfirmed", action);
    }
}

/// What to stay registered as while the spec's URL is invalid. Without labels, GitHub's are left alone.
fn last_good_target(planner: &Planner<'_>) -> Option<Target> {
    let held = planner.memory.standing.held.as_ref()?;
    let group = Some(held.runner_group.clone()).filter(|group| !group.is_empty());
    Some(Target { url: held.url.parse().ok()?, group, name: held.name.clone(), labels: Vec::new() })
}

/// Sets the annotations by which ARC, and tools made for it, find the scale set on GitHub.
fn annotate(planner: &mut Planner<'_>) {
    let Some(held) = &planner.survey.registration else { return };
    let scale_set = &planner.survey.observed.scale_set.metadata;
    let annotations = [
        (keys::GITHUB_ID, held.id.to_string()),
        (keys::GITHUB_GROUP, held.runner_group.clone()),
        (keys::GITHUB_NAME, held.name.clone()),
    ];
    let annotations = annotations.into_iter().map(|(key, value)| (key.into(), value)).collect();
    // Only keys are added here: an annotation of this name on the scale set would be its author's.
    let mut unmanaged = scale_set.clone();
    unmanaged.annotations.remove(keys::MANAGED_KEYS);
    if let Some(patch) = marks_patch(&unmanaged, &Marks { annotations, ..Marks::default() }) {
        let message = format!("Registered as {:?}, id {}, on {}.", held.name, held.id, held.url);
        let planned = planner.want("the registration changed", Action::mark(Kind::ScaleSet, scale_set, patch));
        announce(planned, Notice::normal("Registered", message));
    }
}

pub(super) fn remove(planner: &mut Planner<'_>, registration: &Registration, reason: &'static str) {
    let action = Action::RemoveScaleSet(registration.clone());
    if removal::has_given_up(planner, &action.key()) {
        let message = format!(
            "GitHub could not be reached, so the scale set {:?} (id {}) stays on {}. \
             Remove it there, or declare it again to adopt it.",
            registration.name, registration.id, registration.url
        );
        let planned = planner.want("GitHub cannot be reached", Action::LeaveScaleSet(registration.clone()));
        announce(planned, Notice::warning("LeftOnGitHub", message));
    } else if planner.survey.observed.inputs.settled {
        planner.want(reason, action);
    }
}
