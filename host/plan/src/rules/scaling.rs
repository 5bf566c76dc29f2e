//! Keeps `min(spare + assigned jobs, max)` runners, and replaces those of earlier revisions.

use jiff::SignedDuration;
use paddock_api::{names, runner_set::RunnerSet, scale_set::Registration, template::Template};
use serde_json::json;

use super::{removal, revision};
use crate::{
    Action, Demand, Launch, RunnerRef, Scaling, Verb,
    manifests::{Manifests, owned_pod},
    planner::Planner,
    survey::member::{Member, State},
};

/// A message's counts can be newer than its events, which for an instant looks like a surplus.
const SURPLUS_DELAY: SignedDuration = SignedDuration::from_secs(1);

/// Gives the capacity to advertise.
pub(super) fn plan(planner: &mut Planner<'_>) -> u32 {
    let survey = planner.survey;
    let Some(demand) = survey.demand else { return 0 };
    let Scaling { spare, capacity } = wanted(planner, demand);
    planner.desired = spare.saturating_add(demand.assigned).min(demand.limits.max);

    let (Some(registration), Some(set)) = (&survey.registration, survey.serving_set()) else { return 0 };
    let is_stale = |member: &Member<'_>| member.notes.runner_set_uid != set.metadata.uid;
    let mut dispensable: Vec<&Member<'_>> =
        survey.members.iter().filter(|member| member.is_capacity() && member.state.is_dispensable()).collect();
    dispensable.sort_by_key(|member| (!is_stale(member), member.state, member.notes.first_seen));

    let serving = survey.count(Member::is_capacity);
    let surplus = surplus(planner, serving, demand).min(dispensable.len());
    let (retired, kept) = dispensable.split_at(surplus);
    for member in retired {
        removal::retire(planner, member, "there are more runners than needed");
    }
    let (stale, current): (Vec<&Member<'_>>, Vec<&Member<'_>>) = kept.iter().partition(|member| is_stale(member));
    replace(planner, set, &stale, planner.desired.saturating_sub(serving));

    if !survey.observed.namespace_going
        && revision::proxy_secret_is_current(planner)
        && let Some(parked) = current.iter().find(|member| member.state == State::Parked)
    {
        start_pod(planner, registration, set, parked);
    } else {
        let free_slots = demand.limits.max.saturating_sub(survey.count(Member::holds_slot));
        launch(planner, registration, set, planner.desired.saturating_sub(serving).min(free_slots) as usize);
    }
    capacity
}

fn wanted(planner: &Planner<'_>, demand: Demand) -> Scaling {
    let observed = planner.survey.observed;
    let limits = demand.limits;
    if observed.declaration.tuning.paused || observed.namespace_going {
        return Scaling { spare: 0, capacity: 0 };
    }
    let Scaling { spare, capacity } =
        planner.decisions.scaling.unwrap_or(Scaling { spare: limits.min, capacity: limits.max });
    Scaling { spare: spare.min(limits.max), capacity: capacity.min(limits.max) }
}

/// How many runners to retire now.
fn surplus(planner: &mut Planner<'_>, serving: u32, demand: Demand) -> usize {
    let above_max = serving.saturating_sub(demand.limits.max);
    // Without a session there is no telling which runners have jobs waiting for them.
    planner.plan.surplus = planner.survey.statistics.is_some() && serving > planner.desired;
    let since = planner.memory.surplus_since.unwrap_or(planner.survey.now);
    let lasting = planner.plan.surplus && planner.is_due(since + SURPLUS_DELAY);
    (if lasting { serving - planner.desired } else { above_max }) as usize
}

/// Retires runners of earlier revisions. The shortfall that this leaves is then filled from the current one.
fn replace(planner: &mut Planner<'_>, set: &RunnerSet, stale: &[&Member<'_>], shortfall: u32) {
    let starting =
        planner.survey.count(|member| member.state.is_starting() && member.notes.runner_set_uid == set.metadata.uid);
    let mut allowance =
        set.spec.revision.replace_batch.map_or(i64::MAX, |batch| batch.max(1) - i64::from(starting + shortfall));
    for member in stale {
        // One that has not started serves no one, and may be what the new revision is meant to mend.
        if member.state != State::Idle || allowance > 0 {
            allowance -= 1;
            removal::retire(planner, member, "it is of an earlier revision");
        }
    }
}

fn start_pod(planner: &mut Planner<'_>, registration: &Registration, set: &RunnerSet, parked: &Member<'_>) {
    let (Some(runner), Some(id)) = (parked.runner, parked.notes.id) else { return };
    let Ok(template) = Template::stored(&set.spec.ephemeral_runner_spec) else { return };
    let pod = Manifests::new(planner.survey.observed, registration).pod(
        &parked.name,
        &set.spec.revision.decided.marks,
        &template,
    );
    let action = Action::StartPod { runner: parked.name.clone(), pod: owned_pod(pod, &runner.metadata, id) };
    planner.want("its pod was refused", action);
}

fn launch(planner: &mut Planner<'_>, registration: &Registration, set: &RunnerSet, shortfall: usize) {
    let count = shortfall.min(allowance(planner));
    if count == 0 {
        return;
    }
    let Ok(template) = Template::stored(&set.spec.ephemeral_runner_spec) else { return };
    let (observed, memory) = (planner.survey.observed, planner.memory);
    let manifests = Manifests::new(observed, registration);
    let decided = &set.spec.revision.decided;
    let spec = json!(revision::runner_spec(planner, registration));
    for serial in (memory.launches..).take(count) {
        let identity = [&observed.scale_set.metadata.uid, &memory.seed, &serial.to_string()];
        let name = names::runner_name(&decided.names.runner, &identity.map(String::as_str));
        let launch = Launch {
            runner_set_uid: set.metadata.uid.clone(),
            work_folder: template.work_folder().into(),
            manifest: manifests.runner(&name, &decided.marks, &set.metadata, spec.clone()).into(),
            secret: manifests.runner_secret(&name, &decided.marks).into(),
            pod: manifests.pod(&name, &decided.marks, &template).into(),
            runner: RunnerRef { name, id: None, url: registration.url.clone(), scale_set_id: registration.id },
        };
        planner.want("there are fewer runners than needed", Action::Launch(Box::new(launch)));
    }
}

/// How many launches may start now.
fn allowance(planner: &mut Planner<'_>) -> usize {
    let (survey, memory) = (planner.survey, planner.memory);
    let brake = &memory.brake;
    let braking =
        brake.released_at(survey.observed.declaration.tuning.outdated_retry).is_some_and(|time| !planner.is_due(time));
    // While pods are refused, or the template is about to change, more registrations would go unused.
    let refused = survey.members.iter().any(|member| member.notes.parked && member.is_capacity());
    let changing = [Verb::Create, Verb::WriteSpec].into_iter().any(|verb| planner.room(verb) < verb.window());
    if braking || refused || changing || survey.observed.namespace_going || !revision::proxy_secret_is_current(planner)
    {
        return 0;
    }
    // A clean exit with no word of a job takes seconds to judge. Replacing such runners at once would
    // use up registrations as fast as pods start.
    let notes = memory.runners.notes.values();
    let unexplained = notes.filter(|notes| notes.job.is_none() && notes.completion_due().is_some()).count() as u32;
    if unexplained >= planner.desired.max(1) {
        return 0;
    }
    let probes = if brake.is_probing() {
        unexplained + survey.count(|member| member.notes.round == brake.round() && member.holds_slot())
    } else if brake.launch.is_some() {
        survey.count(|member| member.state == State::Launching)
    } else {
        return planner.room(Verb::Launch);
    };
    usize::from(probes == 0)
}
