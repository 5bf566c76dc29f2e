//! Keeps the listener running, and its record current.

use jiff::SignedDuration;
use paddock_api::{
    Kind, ObjectName,
    listener::{ListenerSpec, ListenerStatus},
    names,
};
use serde_json::json;

use super::{revision, status::may_write};
use crate::{
    Action, ListenerGoal,
    manifests::{Manifests, finalizers_off, marks_patch},
    planner::Planner,
};

const RECORD_INTERVAL: SignedDuration = SignedDuration::from_secs(2);

pub(super) fn keep_record(planner: &mut Planner<'_>) {
    let survey = planner.survey;
    let observed = survey.observed;
    let kept = observed.listener();
    // Deleting the record is how ARC's users restart a listener, and it does the same here.
    let restarting = kept.is_none() && !planner.memory.listening.is_stopped();
    for other in observed.children.listeners.values().filter(|_| !restarting) {
        if kept.is_none_or(|kept| kept.metadata.uid != other.metadata.uid) {
            remove_record(planner, &other.metadata);
        }
    }

    let (Some(registration), Some(set), Some(demand)) = (&survey.registration, survey.serving_set(), survey.demand)
    else {
        return;
    };
    let scale_set = &observed.scale_set.metadata;
    let (manifests, decided) = (Manifests::new(observed, registration), &set.spec.revision.decided);
    let spec = ListenerSpec {
        connection: revision::runner_spec(planner, registration).connection,
        autoscaling_runner_set_namespace: scale_set.namespace.clone(),
        autoscaling_runner_set_name: scale_set.name.clone(),
        ephemeral_runner_set_name: set.metadata.name.clone(),
        runner_scale_set_id: registration.id,
        min_runners: demand.limits.min.into(),
        max_runners: demand.limits.max.into(),
    };
    if let Some(listener) = kept {
        let metadata = &listener.metadata;
        if listener.spec != spec {
            let object = ObjectName::new(Kind::Listener, &metadata.name);
            planner.want(
                "its spec is out of date",
                Action::WriteSpec { object, uid: metadata.uid.clone(), spec: json!(spec) },
            );
        }
        if let Some(patch) = marks_patch(metadata, &manifests.listener_marks(&decided.marks)) {
            planner.want("its metadata is out of date", Action::mark(Kind::Listener, metadata, patch));
        }
    } else if !observed.namespace_going
        && observed.children.listeners.values().all(|old| finalizers_off(&old.metadata).is_none())
    {
        let is_free = |name: &String| {
            !observed.children.listeners.contains_key(name)
                && !planner.memory.taken_names.contains(&ObjectName::new(Kind::Listener, name))
        };
        let wanted = &decided.names.listener;
        let others = (0_u32..).map(|nth| names::unique_name(wanted, &[&scale_set.uid, &nth.to_string()]));
        if let Some(name) = [names::object_name(wanted)].into_iter().chain(others).find(is_free) {
            let manifest = manifests.listener(&name, &decided.marks, json!(spec));
            planner.need("the scale set has no listener", Action::Create { kind: Kind::Listener, manifest });
        }
    }
}

pub(super) fn remove_record(planner: &mut Planner<'_>, listener: &paddock_api::meta::ObjectMeta) {
    if !listener.is_terminating() {
        planner.want("it is not needed", Action::delete(Kind::Listener, listener));
    } else if let Some(patch) = finalizers_off(listener) {
        planner.want("it has been deleted", Action::mark(Kind::Listener, listener, patch));
    }
}

pub(super) fn listen(planner: &mut Planner<'_>, capacity: u32) {
    let (survey, listening) = (planner.survey, &planner.memory.listening);
    let (Some(registration), Some(access)) = (&survey.registration, &survey.observed.inputs.access) else { return };
    if let Some(problem) = listening.problem() {
        planner.report(problem);
    }
    // A session is opened only when its id can be stored for a successor.
    let has_record = survey.observed.listener().is_some() || (survey.observed.is_deleting() && !listening.is_stopped());
    if close_abandoned_session(planner) && has_record {
        let identity = format!("{} {} {} {}", registration.url, registration.id, access.identity(), listening.epoch);
        planner.plan.listener = Some(ListenerGoal { identity, registration: registration.clone(), capacity });
    }
}

/// Gives whether there is none, or closing it has been tried.
pub(super) fn close_abandoned_session(planner: &mut Planner<'_>) -> bool {
    let Some(session) = &planner.memory.listening.abandoned else { return true };
    let action = Action::CloseSession(session.clone());
    let tried = planner.memory.attempts.setback(&action.key()).is_some();
    planner.want("no listener uses the session", action);
    tried
}

pub(super) fn write_status(planner: &mut Planner<'_>) {
    let listening = &planner.memory.listening;
    let Some(listener) = planner.survey.observed.children.listeners.values().next() else { return };
    let listener = planner.survey.observed.listener().unwrap_or(listener);
    let blocking = planner.problems.iter().find(|problem| problem.severity != crate::Severity::Degraded);
    let (state, message) = match (listening.problem(), &listening.session) {
        (Some(problem), _) => (ListenerStatus::FAILING, problem.message),
        (None, Some(_)) => (ListenerStatus::LISTENING, String::new()),
        (None, None) if planner.plan.waiting_for.is_some() => {
            (ListenerStatus::STOPPED, "The scale set is being deleted.".into())
        }
        (None, None) => match blocking {
            Some(problem) => (ListenerStatus::STOPPED, problem.message.clone()),
            // Between two sessions. The next one is worth a write; this is not.
            None => return,
        },
    };
    let session = listening.session.clone().or_else(|| listening.abandoned.clone());
    let (stored, decisions) = (&listener.status, &planner.decisions.records);
    let urgent = session != stored.session || state != stored.state;
    let differs = message != stored.message || **decisions != *stored.decisions;
    if urgent || (differs && may_write(planner, Kind::Listener, RECORD_INTERVAL)) {
        let status = ListenerStatus { state: state.into(), message, session, decisions: decisions.to_vec() };
        planner.want("its status changed", Action::write_status(Kind::Listener, &listener.metadata, json!(status)));
    }
}
