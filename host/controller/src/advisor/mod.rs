//! Asks the policies what one scale set's planner needs to know, and only when the question has changed.

mod question;
mod records;

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use paddock_api::{
    ObjectName, Packed,
    meta::{Marks, ObjectMeta, StringMap},
    runner_set::{ChildMarks, ChildNames},
};
use paddock_plan::{Decisions, Deletion, Problem, Rollout, RolloutAction, Scaling, Survey};
use paddock_policy::{self as policy, ChildKind, Decision, NameKind, Snapshot};
use tracing::Span;

use self::{
    question::{Question, Subject},
    records::Records,
};
use crate::{Context, Policies, metrics::Metrics, policy_input};

/// A hook that has failed is not asked again sooner, so that an endless loop cannot slow its scale set.
const REST_AFTER_FAILURE: SignedDuration = SignedDuration::from_secs(2);

pub(crate) struct Advisor {
    policies: Policies,
    metrics: Arc<Metrics>,
    /// What all of `answers` were given by and for.
    basis: Option<(Arc<Snapshot>, policy::ScaleSet)>,
    answers: BTreeMap<Subject, Answer>,
    records: Option<Records>,
}

struct Answer {
    question: Question,
    result: Result<Decision, policy::Failure>,
    is_of_the_moment: bool,
    reason: String,
    given_at: Timestamp,
    expires_at: Option<Timestamp>,
}

impl Advisor {
    pub(crate) fn new(context: &Context) -> Self {
        let (policies, metrics) = (context.policies.clone(), Arc::clone(&context.metrics));
        Self { policies, metrics, basis: None, answers: BTreeMap::new(), records: None }
    }

    pub(crate) fn next_expiry(&self) -> Option<Timestamp> {
        self.answers.values().filter_map(|answer| answer.expires_at).min()
    }

    pub(crate) async fn ask(
        &mut self,
        survey: &Survey<'_>,
        namespace_labels: Option<&StringMap>,
        held: &(dyn Fn(&ObjectName) -> Option<ObjectMeta> + Sync),
    ) -> Decisions {
        let (observed, now) = (survey.observed, survey.now);
        let policies = Arc::clone(&self.policies.current.borrow());
        let scale_set = policy_input::declared(&observed.scale_set.metadata, &observed.declaration, namespace_labels);
        if !self.basis.as_ref().is_some_and(|(by, about)| Arc::ptr_eq(by, &policies) && *about == scale_set) {
            self.answers.clear();
            self.basis = Some((Arc::clone(&policies), scale_set.clone()));
        }

        let mut questions = question::open(survey);
        self.answers
            .retain(|subject, answer| questions.get(subject).is_some_and(|question| answer.stands_for(question, now)));
        questions.retain(|subject, _| !self.answers.contains_key(subject));
        if !questions.is_empty() {
            let inputs: Vec<policy::Input> =
                questions.values().map(|question| question.input(scale_set.clone(), now, held)).collect();
            let (chain, metrics, span) = (Arc::clone(&policies), Arc::clone(&self.metrics), Span::current());
            let asking = move || {
                let (_entered, began) = (span.enter(), std::time::Instant::now());
                let outcomes = inputs.into_iter().map(|input| (chain.decide(&input), input)).collect();
                metrics.policies_ran(began.elapsed());
                outcomes
            };
            let outcomes: Vec<(policy::Answer, policy::Input)> = self.policies.run(asking).await.unwrap_or_default();
            for ((subject, question), (policy::Answer { outcome, is_of_the_moment }, input)) in
                questions.into_iter().zip(outcomes)
            {
                self.note(survey, Subject::of_record(&input), &outcome.record);
                let expires_at = question.expiry(outcome.result.as_ref().ok(), now);
                let reason = outcome.record.reason().unwrap_or_default().into();
                let answer =
                    Answer { question, result: outcome.result, is_of_the_moment, reason, given_at: now, expires_at };
                self.answers.insert(subject, answer);
            }
        }
        self.decisions(survey, &policies)
    }

    fn records(&mut self, survey: &Survey<'_>) -> &mut Records {
        self.records.get_or_insert_with(|| Records::recall(records_in_status(survey)))
    }

    fn note(&mut self, survey: &Survey<'_>, subject: Subject, record: &policy::Record) {
        self.metrics.policy_asked(record);
        if !self.records(survey).note(subject, record) {
            return;
        }
        for failure in record.tolerated_failures() {
            tracing::warn!("{failure}; the chain went on without it");
        }
        for shadow in
            record.policies.iter().filter(|policy| policy.mode == policy::Mode::Shadow && !policy.changes.is_empty())
        {
            tracing::info!(policy = shadow.name, hook = %record.hook, "in shadow mode, it would change: {}", shadow.changes.join("; "));
        }
    }

    fn decision(&self, subject: &Subject) -> Option<&Decision> {
        self.answers.get(subject)?.result.as_ref().ok()
    }

    fn marks(&self, subject: &Subject) -> Option<Marks> {
        let Decision::Labels(decided) = self.decision(subject)? else { return None };
        Some(Marks { labels: decided.labels.clone(), annotations: decided.annotations.clone() })
    }

    fn child_marks(&self) -> Option<ChildMarks> {
        let of = |child: ChildKind| self.marks(&Subject::Labels(child));
        Some(ChildMarks {
            listener: of(ChildKind::Listener)?,
            runner_set: of(ChildKind::RunnerSet)?,
            runner: of(ChildKind::Runner)?,
            pod: of(ChildKind::Pod)?,
            secret: of(ChildKind::Secret)?,
        })
    }

    fn child_names(&self) -> Option<ChildNames> {
        let of = |child: NameKind| match self.decision(&Subject::Naming(child))? {
            Decision::Naming(decided) => Some(decided.name.clone()),
            _ => None,
        };
        Some(ChildNames {
            listener: of(NameKind::Listener)?,
            runner_set: of(NameKind::RunnerSet)?,
            runner: of(NameKind::Runner)?,
        })
    }

    fn decisions(&mut self, survey: &Survey<'_>, policies: &Snapshot) -> Decisions {
        let records = self.records(survey).stored(records_in_status(survey));
        let mut decisions =
            Decisions { names: self.child_names(), marks: self.child_marks(), records, ..Decisions::default() };
        if let Some(refusal) = &policies.refusal {
            let active = policies.digest().unwrap_or("none");
            let message =
                format!("The policies are refused (refused {}, active {active}): {}", refusal.digest, refusal.message);
            decisions.problems.push(Problem::degraded("PolicyRefused", message));
        }
        for (subject, answer) in &self.answers {
            match (subject, &answer.result) {
                (_, Err(failure)) if policies.chain.is_some() => {
                    decisions.problems.push(Problem::degraded("PolicyFailed", failure.to_string()));
                }
                (Subject::JobLabels(runner), _) => {
                    decisions.job_marks.extend(self.marks(subject).map(|marks| (runner.clone(), marks)))
                }
                (_, Ok(Decision::Rollout(decided))) => decisions.rollout = Some(rollout(decided, &answer.reason)),
                (_, Ok(Decision::Deletion(decided))) => decisions.deletion = deletion(decided, survey),
                (_, Ok(Decision::Scaling(decided))) => {
                    decisions.scaling = Some(Scaling { spare: decided.spare_runners, capacity: decided.capacity });
                }
                _ => {}
            }
        }
        decisions
    }
}

impl Answer {
    fn stands_for(&mut self, question: &Question, now: Timestamp) -> bool {
        let is_same = match (&self.question, question) {
            (Question::Scaling(before), Question::Scaling(now)) if !self.is_of_the_moment => {
                before.limits == now.limits
            }
            (before, now) => before == now,
        };
        if !is_same {
            let rested_at = self.given_at + REST_AFTER_FAILURE;
            if self.result.is_ok() || rested_at <= now {
                return false;
            }
            self.expires_at = Some(rested_at);
        }
        self.expires_at.is_none_or(|expiry| expiry > now)
    }
}

fn records_in_status<'a>(survey: &Survey<'a>) -> &'a [Packed] {
    survey.observed.children.listeners.values().next().map_or(&[], |listener| &listener.status.decisions)
}

fn rollout(decided: &policy::RolloutDecision, reason: &str) -> Rollout {
    let action = match decided.action {
        policy::RolloutAction::Nothing => RolloutAction::Nothing,
        policy::RolloutAction::Patch => RolloutAction::Patch,
        policy::RolloutAction::Replace => RolloutAction::Replace { batch: decided.batch_size },
    };
    Rollout { action, reconnect: decided.reconnect, wait_until: decided.wait_until, reason: reason.into() }
}

fn deletion(decided: &policy::DeletionDecision, survey: &Survey<'_>) -> Option<Deletion> {
    let remaining = &survey.steps.as_ref()?.remaining;
    let step = |id: &String| remaining.iter().find(|step| policy_input::step_id(step) == *id).cloned();
    let seconds = decided.drain_deadline_seconds.and_then(|seconds| i64::try_from(seconds).ok());
    Some(Deletion {
        order: decided.order.iter().map(step).collect::<Option<_>>()?,
        drain_deadline: seconds.map(SignedDuration::from_secs),
        keep_on_github: decided.keep_on_github,
    })
}
