//! Where two chains answer the controller differently about one scale set.

use std::collections::BTreeSet;

use paddock_api::meta::Marks;
use paddock_api::names;
use paddock_policy::{
    Chain, ChildKind, Failure, LabelsDecision, LabelsInput, NameKind, NamingInput, RolloutAction, RolloutDecision,
    ScaleSet, Timestamp,
};

use super::fleet::Member;
use super::questions;
use crate::report::{Report, grouped};
use crate::trail;

/// Something under the old chain, and under the new one.
type Pair<T> = [T; 2];

/// Stands for the part of a name that the host adds.
const UNIQUE: &str = "xxxxxxxx";

#[derive(Default)]
pub(super) struct Consequences {
    /// Each heading, with its lines for the old chain and the new.
    sections: Vec<(String, Pair<Vec<String>>)>,
    /// Whether the new chain would at once carry out a replacement that the old one has not.
    pub(super) replaces_runners: bool,
}

impl Consequences {
    pub(super) fn of(member: &Member, chains: Pair<&Chain>, now: Timestamp) -> Self {
        let set = questions::scale_set(member);
        let mut consequences = Self::default();
        consequences.labels(member, &set, chains);
        consequences.names(&set, chains);
        consequences.rollouts(member, &set, chains, now);
        consequences.scaling(member, &set, chains, now);
        consequences.deletion(member, &set, chains);
        consequences
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sections.is_empty()
    }

    pub(super) fn describe(&self, report: &mut Report) {
        for (heading, [old, new]) in &self.sections {
            report.line(format_args!("  {heading}"));
            old.iter().for_each(|line| report.line(format_args!("    - {line}")));
            new.iter().for_each(|line| report.line(format_args!("    + {line}")));
        }
    }

    fn add(&mut self, heading: impl Into<String>, answers: Pair<Vec<String>>) {
        self.sections.extend(differences(answers).map(|lines| (heading.into(), lines)));
    }

    /// One section for all the subjects whose answers differ in the same way.
    fn add_grouped(&mut self, heading: &str, answers: impl Iterator<Item = (String, Pair<Vec<String>>)>) {
        let differing = answers.filter_map(|(subject, answers)| Some((subject, differences(answers)?)));
        for (subjects, lines) in grouped(differing) {
            self.sections.push((format!("{heading} {}", subjects.join(", ")), lines));
        }
    }

    fn labels(&mut self, member: &Member, set: &ScaleSet, chains: Pair<&Chain>) {
        let ask = |child, job| {
            let input = LabelsInput { scale_set: set.clone(), child, job };
            chains.map(|chain| lines(chain.labels(&input).result, |decision| marks(member, child, decision)))
        };
        let mut answers = Vec::from(ChildKind::ALL.map(|child| (child.as_str().to_owned(), ask(child, None))));
        let with_job = ask(ChildKind::Pod, Some(questions::job(set)));
        if differences(with_job.clone()) != differences(ask(ChildKind::Pod, None)) {
            answers.push(("pod with a sample job".into(), with_job));
        }
        self.add_grouped("metadata of", answers.into_iter());
    }

    fn names(&mut self, set: &ScaleSet, chains: Pair<&Chain>) {
        for child in NameKind::ALL {
            let input = NamingInput { scale_set: set.clone(), child };
            let answers =
                chains.map(|chain| lines(chain.naming(&input).result, |given| vec![name(child, &given.name)]));
            self.add(format!("name of a new {}", child.as_str()), answers);
        }
    }

    fn rollouts(&mut self, member: &Member, set: &ScaleSet, chains: Pair<&Chain>, now: Timestamp) {
        if let Some(input) = questions::pending_rollout(member, set, now) {
            let results = chains.map(|chain| chain.rollout(&input).result);
            let [old, new] = results.each_ref().map(|result| {
                result.as_ref().is_ok_and(|given| given.action == RolloutAction::Replace && given.wait_until.is_none())
            });
            self.replaces_runners = new && !old;
            let heading = format!("now, for the pending change of {}", trail::changes(&input.changes));
            self.add(heading, results.map(|result| lines(result, rollout)));
        }
        let mut answers = Vec::new();
        for kind in questions::possible_rollouts(set, now) {
            let ask = |(change, input)| (change, chains.map(|chain| lines(chain.rollout(&input).result, rollout)));
            let mut asked = kind.into_iter().map(ask);
            let Some((change, usual)) = asked.next() else { continue };
            let exceptions: Vec<_> = asked.filter(|(_, answer)| *answer != usual).collect();
            answers.push((change, usual));
            answers.extend(exceptions);
        }
        self.add_grouped("on a change of", answers.into_iter());
    }

    fn scaling(&mut self, member: &Member, set: &ScaleSet, chains: Pair<&Chain>, now: Timestamp) {
        let Some(input) = questions::scaling(member, set, now) else { return };
        let answers = chains.map(|chain| {
            lines(chain.scaling(&input).result, |decision| {
                let wanted = decision.spare_runners.saturating_add(input.assigned_jobs).min(input.max_runners);
                let capacity = match decision.capacity {
                    paddock_api::declaration::UNLIMITED => "unlimited".into(),
                    jobs => jobs.to_string(),
                };
                let spare = decision.spare_runners;
                vec![format!("spare runners: {spare}"), format!("runners: {wanted}"), format!("capacity: {capacity}")]
            })
        });
        self.add(format!("scaling at {now:.0}"), answers);
    }

    fn deletion(&mut self, member: &Member, set: &ScaleSet, chains: Pair<&Chain>) {
        let mut input =
            questions::whole_deletion(set.clone(), &member.declaration.held, |object| member.neighbours.get(object));
        input.busy_runners = questions::runner_counts(member).busy;
        let answers = chains.map(|chain| {
            lines(chain.deletion(&input).result, |decision| {
                let jobs = match decision.drain_deadline_seconds {
                    Some(seconds) => format!("running jobs are ENDED after {seconds} s"),
                    None => "running jobs finish".into(),
                };
                let github = if decision.keep_on_github { "stays on" } else { "is removed from" };
                vec![format!("order: {}", decision.order.join(", ")), jobs, format!("the scale set {github} GitHub")]
            })
        });
        self.add("on deletion", answers);
    }
}

fn lines<D>(result: Result<D, Failure>, describe: impl FnOnce(D) -> Vec<String>) -> Vec<String> {
    result.map_or_else(|failure| vec![format!("FAILS: {failure}")], describe)
}

/// The lines that only one side has, if there are any.
fn differences([old, new]: Pair<Vec<String>>) -> Option<Pair<Vec<String>>> {
    let only = |side: &[String], other: &[String]| {
        let other: BTreeSet<_> = other.iter().collect();
        side.iter().filter(|line| !other.contains(line)).cloned().collect::<Vec<_>>()
    };
    (old != new).then(|| [only(&old, &new), only(&new, &old)])
}

/// What the child ends up with: policies win over what the spec declares for it, and a pod's
/// template wins over both.
fn marks(member: &Member, child: ChildKind, decision: LabelsDecision) -> Vec<String> {
    let spec = &member.scale_set.spec;
    let declared = match child {
        ChildKind::Listener => &spec.autoscaling_listener,
        ChildKind::RunnerSet => &spec.ephemeral_runner_set_metadata,
        ChildKind::Runner | ChildKind::Pod => &spec.ephemeral_runner_metadata,
        ChildKind::Secret => &spec.ephemeral_runner_config_secret_metadata,
    };
    let mut marks = declared.clone().overlaid(&Marks { labels: decision.labels, annotations: decision.annotations });
    if let (ChildKind::Pod, Ok(template)) = (child, &member.declaration.template) {
        marks = marks.overlaid(template.marks());
    }
    let labels = marks.labels.iter().map(|(key, value)| format!("label {key}={value}"));
    labels.chain(marks.annotations.iter().map(|(key, value)| format!("annotation {key}={value}"))).collect()
}

/// The name as the host would shorten and complete it.
fn name(child: NameKind, decided: &str) -> String {
    let name = match child {
        NameKind::Listener => return names::object_name(decided),
        NameKind::RunnerSet => names::unique_name(decided, &[]),
        NameKind::Runner => names::runner_name(decided, &[]),
    };
    name.rsplit_once('-').map_or_else(|| UNIQUE.into(), |(stem, _)| format!("{stem}-{UNIQUE}"))
}

fn rollout(decision: RolloutDecision) -> Vec<String> {
    let action = match (decision.action, decision.batch_size) {
        (RolloutAction::Nothing, _) => "do nothing".into(),
        (RolloutAction::Patch, _) => "patch in place".into(),
        (RolloutAction::Replace, None) => "replace idle runners".into(),
        (RolloutAction::Replace, Some(batch)) => format!("replace idle runners, {batch} at a time"),
    };
    let wait = decision.wait_until.map(|time| format!("wait until {time:.0}, then ")).unwrap_or_default();
    vec![format!("{wait}{action}{}", if decision.reconnect { "; reconnect" } else { "" })]
}
