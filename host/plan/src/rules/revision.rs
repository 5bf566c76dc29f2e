//! Keeps one current runner set, and carries out what the rollout hook decides.

use paddock_api::{
    Kind, ObjectName,
    connection::Connection,
    digest,
    meta::Marks,
    names,
    runner::RunnerSpec,
    runner_set::{Applied, ChildMarks, Decided, Revision, RunnerSet, RunnerSetSpec},
    scale_set::Registration,
    template::Template,
};
use serde_json::json;

use crate::{
    Action, ActionKey, Notice, Problem, RolloutAction, Verb,
    manifests::{Manifests, marks_patch, proxy_secret_name},
    memory::ProxySecret,
    planner::{Planner, announce},
};

/// What a runner set should hold.
struct Candidate {
    template: Template,
    applied: Applied,
    decided: Decided,
}

pub(super) fn plan(planner: &mut Planner<'_>) {
    let survey = planner.survey;
    let observed = survey.observed;
    let Some(registration) = &survey.registration else { return };
    if observed.namespace_going {
        return;
    }
    let manifests = Manifests::new(observed, registration);
    tidy(planner, &manifests);

    let (Some(applied), Some(decided)) = (survey.present(), decided(planner)) else { return };
    let current =
        observed.current_set().and_then(|set| Some((set, Template::stored(&set.spec.ephemeral_runner_spec).ok()?)));
    let declared = observed.declaration.template.as_ref().ok();
    let Some(template) = declared.or(current.as_ref().map(|(_, template)| template)).cloned() else { return };
    let mut candidate = Candidate { template, applied, decided };
    keep_proxy_secret(planner, &manifests, &candidate.decided.marks);

    let Some((current, serving)) = current else {
        if check(planner, &manifests, &candidate) == Some(true) {
            create(planner, &manifests, registration, candidate, None, "the scale set has no runner set");
        }
        return;
    };
    let stored = &current.spec.revision;
    let untried = candidate.template != serving || candidate.decided.marks.pod != stored.decided.marks.pod;
    let verdict = if untried { check(planner, &manifests, &candidate) } else { Some(true) };
    let Some(accepted) = verdict else { return };
    if !accepted {
        candidate.keep_template(&serving);
        candidate.decided.marks = stored.decided.marks.clone();
    }

    if survey.serving_set().is_none() {
        // The old runners cannot take this scale set's jobs, so no policy is asked.
        return create(planner, &manifests, registration, candidate, None, "the scale set on GitHub is another");
    }
    // A decision about a template that turned out to be unusable must not replace runners with their equals.
    let moot = !accepted && survey.changes.as_ref().is_some_and(|changes| changes.template);
    match if moot { None } else { decide(planner, &candidate.applied) } {
        Some(RolloutAction::Replace { batch }) => {
            return create(planner, &manifests, registration, candidate, batch, "a policy replaces the runners");
        }
        Some(RolloutAction::Patch) => {}
        Some(RolloutAction::Nothing) => candidate.keep_template(&serving),
        None => {
            candidate.keep_template(&serving);
            candidate.applied = stored.applied.clone();
        }
    }
    let spec = candidate.spec(planner, registration, stored.number, stored.replace_batch);
    if spec != current.spec {
        let object = ObjectName::new(Kind::RunnerSet, &current.metadata.name);
        let action = Action::WriteSpec { object, uid: current.metadata.uid.clone(), spec: json!(spec) };
        planner.need("the runner set changes in place", action);
    }
}

/// What the policies decided for children or, where a hook failed, what was stored.
pub(super) fn decided(planner: &Planner<'_>) -> Option<Decided> {
    let observed = planner.survey.observed;
    let stored = observed.current_set().map(|set| &set.spec.revision.decided);
    let spec = &observed.scale_set.spec;
    let under = |declared: &Marks, decided: &Marks| declared.clone().overlaid(decided);
    let marks = planner.decisions.marks.as_ref().map(|marks| ChildMarks {
        listener: under(&spec.autoscaling_listener, &marks.listener),
        runner_set: under(&spec.ephemeral_runner_set_metadata, &marks.runner_set),
        runner: under(&spec.ephemeral_runner_metadata, &marks.runner),
        pod: under(&spec.ephemeral_runner_metadata, &marks.pod),
        secret: under(&spec.ephemeral_runner_config_secret_metadata, &marks.secret),
    });
    Some(Decided {
        names: planner.decisions.names.clone().or_else(|| Some(stored?.names.clone()))?,
        marks: marks.or_else(|| Some(stored?.marks.clone()))?,
    })
}

/// The action to take now; `None` leaves the changes pending.
fn decide(planner: &mut Planner<'_>, present: &Applied) -> Option<RolloutAction> {
    if planner.survey.changes.is_none() {
        return Some(RolloutAction::Patch);
    }
    let rollout = planner.decisions.rollout.as_ref()?;
    if rollout.reconnect {
        planner.plan.reconnect = Some(digest([json!(present).to_string()]));
    }
    if let Some(time) = rollout.wait_until.filter(|time| !planner.is_due(*time)) {
        planner.remark = Some(format!("A rollout is held until {time:.0}: {}", rollout.reason));
        return None;
    }
    if rollout.action == RolloutAction::Nothing
        && planner.survey.changes.as_ref().is_some_and(|changes| changes.template)
    {
        planner.remark = Some(format!("The changed template is not in use: {}", rollout.reason));
    }
    Some(rollout.action)
}

/// Whether the API server accepts the candidate's pod; `None` until it has answered.
fn check(planner: &mut Planner<'_>, manifests: &Manifests<'_>, candidate: &Candidate) -> Option<bool> {
    let name = names::runner_name(&candidate.decided.names.runner, &["dry run"]);
    let pod = manifests.pod(&name, &candidate.decided.marks, &candidate.template);
    let digest = digest([pod.to_string()]);
    match planner.memory.checked.as_ref().filter(|checked| checked.digest == digest) {
        Some(checked) => {
            if let Some(refusal) = &checked.refusal {
                let message = format!("spec.template is refused by the API server: {refusal}. Correct that field.");
                planner.report(Problem::stalled("InvalidTemplate", message));
            }
            Some(checked.refusal.is_none())
        }
        None => {
            let action = Action::CheckTemplate { digest, pod };
            let refused = planner.memory.attempts.setback(&action.key()).is_some();
            planner.need("the template is untried", action);
            refused.then_some(false)
        }
    }
}

fn create(
    planner: &mut Planner<'_>,
    manifests: &Manifests<'_>,
    registration: &Registration,
    candidate: Candidate,
    batch: Option<u32>,
    reason: &'static str,
) {
    let observed = planner.survey.observed;
    let last = observed.children.runner_sets.values().map(|set| set.spec.revision.number).max();
    // The name follows from the number, so creating the same revision twice gives one runner set.
    let name_of = |number: i64| {
        names::unique_name(
            &candidate.decided.names.runner_set,
            &[&observed.scale_set.metadata.uid, &number.to_string()],
        )
    };
    let mut number = last.unwrap_or(0).saturating_add(1);
    while planner.memory.taken_names.contains(&ObjectName::new(Kind::RunnerSet, name_of(number))) {
        number = number.wrapping_add(1);
    }
    let name = name_of(number);
    let spec = candidate.spec(planner, registration, number, batch.map(i64::from));
    let manifest = manifests.runner_set(&name, &candidate.decided.marks, json!(spec));
    let why = planner.decisions.rollout.as_ref().map_or(reason, |rollout| &rollout.reason);
    let notice = Notice::normal("NewRevision", format!("Runners now come from {name}, revision {number}: {why}"));
    announce(planner.need(reason, Action::Create { kind: Kind::RunnerSet, manifest }), notice);
}

impl Candidate {
    fn keep_template(&mut self, serving: &Template) {
        self.template = serving.clone();
        self.applied.template = serving.digest().into();
    }

    fn spec(
        &self,
        planner: &Planner<'_>,
        held: &Registration,
        number: i64,
        replace_batch: Option<i64>,
    ) -> RunnerSetSpec {
        let mut ephemeral_runner_spec = runner_spec(planner, held);
        self.template.store_in(&mut ephemeral_runner_spec);
        let revision = Revision { number, replace_batch, applied: self.applied.clone(), decided: self.decided.clone() };
        RunnerSetSpec { ephemeral_runner_spec, revision, patch_id: 0 }
    }
}

/// Enough to clean up after a runner even if its scale set's object is lost. The proxy is left out, as its
/// URL may hold a password.
pub(super) fn runner_spec(planner: &Planner<'_>, held: &Registration) -> RunnerSpec {
    let access = planner.survey.observed.inputs.access.as_ref();
    let connection = Connection {
        github_config_url: held.url.clone(),
        github_config_secret: access.map(|access| access.secret_name.clone()).unwrap_or_default(),
        ..planner.survey.observed.scale_set.spec.connection.without_proxies()
    };
    RunnerSpec { connection, runner_scale_set_id: held.id, ..RunnerSpec::default() }
}

/// Keeps each runner set anchored and marked, and removes earlier ones once their runners are gone.
fn tidy(planner: &mut Planner<'_>, manifests: &Manifests<'_>) {
    let survey = planner.survey;
    let current = survey.observed.current_set().map(|set| &set.metadata.uid);
    for set in survey.observed.children.runner_sets.values().filter(|set| !set.metadata.is_terminating()) {
        let metadata = &set.metadata;
        let in_use = survey.members.iter().any(|member| member.notes.runner_set_uid == metadata.uid);
        if current.is_some_and(|current| *current != metadata.uid) && !in_use {
            planner.want("its runners are gone", Action::delete(Kind::RunnerSet, metadata));
        } else if let Some(patch) = metadata_patch(planner, manifests, set) {
            planner.want("its metadata is out of date", Action::mark(Kind::RunnerSet, metadata, patch));
        }
    }
}

fn metadata_patch(planner: &Planner<'_>, manifests: &Manifests<'_>, set: &RunnerSet) -> Option<serde_json::Value> {
    let anchor = planner.survey.observed.anchor.as_ref();
    match anchor.filter(|anchor| !set.metadata.is_owned_by(&anchor.uid)) {
        Some(anchor) => {
            let others = set.metadata.owner_references.iter().filter(|owner| owner.kind != anchor.kind);
            Some(json!({"ownerReferences": others.chain([anchor]).collect::<Vec<_>>()}))
        }
        None => marks_patch(&set.metadata, &manifests.runner_set_marks(&set.spec.revision.decided.marks)),
    }
}

fn keep_proxy_secret(planner: &mut Planner<'_>, manifests: &Manifests<'_>, marks: &ChildMarks) {
    let observed = planner.survey.observed;
    let Some(access) = &observed.inputs.access else { return };
    if access.proxy_variables.is_empty() {
        // A pod that has not started may still refer to it.
        if planner.survey.count(|member| member.state.is_starting()) == 0 {
            remove_proxy_secret(planner);
        }
    } else if !proxy_secret_is_current(planner) {
        let action = Action::WriteProxySecret { digest: access.proxy.clone(), manifest: manifests.proxy_secret(marks) };
        planner.need("the proxy changed", action);
    }
}

pub(super) fn proxy_secret_is_current(planner: &Planner<'_>) -> bool {
    planner.survey.observed.inputs.access.as_ref().is_some_and(|access| {
        let writing = planner.memory.attempts.is_in_flight(&ActionKey::single(Verb::ProxySecret, Kind::Secret));
        access.proxy_variables.is_empty()
            || (!writing && matches!(&planner.memory.proxy_secret, ProxySecret::Holds(held) if *held == access.proxy))
    })
}

pub(super) fn proxy_secret(planner: &Planner<'_>) -> Option<String> {
    match planner.memory.proxy_secret {
        ProxySecret::Unknown => planner.survey.observed.scale_set.status.proxy_secret.clone(),
        ProxySecret::Holds(_) => Some(proxy_secret_name(planner.survey.observed)),
        ProxySecret::Removed => None,
    }
}

pub(super) fn remove_proxy_secret(planner: &mut Planner<'_>) {
    if proxy_secret(planner).is_some() {
        let name = proxy_secret_name(planner.survey.observed);
        planner.want("no runner needs the proxy", Action::RemoveProxySecret { name });
    }
}
