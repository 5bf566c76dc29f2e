//! The questions that are put to the policies, and the subjects under which their records are kept.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use paddock_api::{ObjectName, meta::ObjectMeta, runner::Job};
use paddock_plan::{Changes, Demand, Steps, Survey};
use paddock_policy::{ChildKind, Decision, Input, LabelsInput, NameKind, NamingInput, ScaleSet};

use crate::policy_input;

/// The rollout hook sees the time, so its answer is not kept for long even if nothing changes.
const ROLLOUT_LIFE: SignedDuration = SignedDuration::from_secs(60);
const DELETION_LIFE: SignedDuration = SignedDuration::from_secs(5);

/// What a hook is asked, less the scale set and the time. An equal question has an equal answer.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Question {
    Labels(ChildKind),
    Naming(NameKind),
    JobLabels(Job),
    Rollout(Changes),
    Scaling(Demand),
    Deletion { steps: Steps, busy: u32, namespace_going: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Labels(ChildKind),
    /// By runner, or empty in a record, which is kept of the last job only.
    JobLabels(String),
    Naming(NameKind),
    Rollout,
    Deletion,
    Scaling,
}

impl Subject {
    pub(super) fn of_record(input: &Input) -> Self {
        match input {
            Input::Labels(LabelsInput { job: Some(_), .. }) => Self::JobLabels(String::new()),
            Input::Labels(labels) => Self::Labels(labels.child),
            Input::Naming(naming) => Self::Naming(naming.child),
            Input::Rollout(_) => Self::Rollout,
            Input::Deletion(_) => Self::Deletion,
            Input::Scaling(_) => Self::Scaling,
        }
    }
}

/// All that the planner needs to know now.
pub(super) fn open(survey: &Survey<'_>) -> BTreeMap<Subject, Question> {
    let mut questions = BTreeMap::new();
    if let Some(steps) = survey.steps.clone() {
        let (busy, namespace_going) = (survey.busy_runners(), survey.observed.namespace_going);
        if !steps.remaining.is_empty() {
            questions.insert(Subject::Deletion, Question::Deletion { steps, busy, namespace_going });
        }
        return questions;
    }
    // With an invalid URL the policies would be shown a scope that is not the scale set's.
    if survey.observed.declaration.target.is_ok() {
        questions.extend(ChildKind::ALL.map(|child| (Subject::Labels(child), Question::Labels(child))));
        questions.extend(NameKind::ALL.map(|child| (Subject::Naming(child), Question::Naming(child))));
        let jobs = survey.started_jobs();
        questions
            .extend(jobs.map(|(runner, job)| (Subject::JobLabels(runner.into()), Question::JobLabels(job.clone()))));
    }
    questions.extend(survey.changes.clone().map(|changes| (Subject::Rollout, Question::Rollout(changes))));
    questions.extend(survey.demand.map(|demand| (Subject::Scaling, Question::Scaling(demand))));
    questions
}

impl Question {
    pub(super) fn input(
        &self,
        scale_set: ScaleSet,
        now: Timestamp,
        held: &dyn Fn(&ObjectName) -> Option<ObjectMeta>,
    ) -> Input {
        match self {
            Self::Labels(child) => Input::Labels(LabelsInput { scale_set, child: *child, job: None }),
            Self::JobLabels(job) => {
                Input::Labels(LabelsInput { scale_set, child: ChildKind::Pod, job: Some(policy_input::job(job)) })
            }
            Self::Naming(child) => Input::Naming(NamingInput { scale_set, child: *child }),
            Self::Rollout(changes) => Input::Rollout(policy_input::rollout(scale_set, changes, now)),
            Self::Scaling(demand) => Input::Scaling(policy_input::scaling(scale_set, *demand, now)),
            Self::Deletion { steps, busy, namespace_going } => {
                let mut input = policy_input::deletion(scale_set, steps, held);
                input.busy_runners = *busy;
                input.elapsed_seconds = now.duration_since(steps.started).as_secs().try_into().unwrap_or_default();
                input.namespace_terminating = *namespace_going;
                Input::Deletion(input)
            }
        }
    }

    /// When the same question may get another answer.
    pub(super) fn expiry(&self, decision: Option<&Decision>, now: Timestamp) -> Option<Timestamp> {
        let wanted = match (self, decision) {
            (Self::Labels(_) | Self::Naming(_) | Self::JobLabels(_), _) => None,
            (Self::Deletion { .. }, _) => Some(now + DELETION_LIFE),
            (_, Some(Decision::Scaling(scaling))) => scaling.ask_again_at,
            (_, Some(Decision::Rollout(rollout))) => rollout.wait_until.into_iter().chain([now + ROLLOUT_LIFE]).min(),
            _ => Some(now + ROLLOUT_LIFE),
        };
        // A policy that always wants to be asked again at once must not spin the driver.
        wanted.map(|time| time.max(now + SignedDuration::from_millis(250)))
    }
}
