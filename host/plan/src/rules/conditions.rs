//! The four conditions, in the form that kstatus reads.

use jiff::Timestamp;
use paddock_api::{remedy, scale_set::Condition};

use crate::{ActionKey, Notice, Problem, Severity, Verb, planner::Planner};

const MAX_MESSAGE: usize = 4000;
/// Leaves room in an Event for the remedy.
const MAX_CAUSE: usize = 800;

pub(super) struct Conditions {
    pub(super) list: Vec<Condition>,
    /// Events for what has changed.
    pub(super) notices: Vec<Notice>,
}

/// `None` while the controller is picking up where it, or a predecessor, left off with this generation:
/// the stored conditions are then the best answer, and a restart or a reconnection writes nothing.
pub(super) fn of(planner: &Planner<'_>) -> Option<Conditions> {
    let scale_set = &planner.survey.observed.scale_set;
    let mut problems: Vec<&Problem> = planner.problems.iter().collect();
    // A condition has one reason, which should not be that of a problem that holds up no job.
    problems.sort_by_key(|problem| (problem.severity, Condition::is_advisory(problem.reason)));
    let (blocking, degrading): (Vec<&Problem>, Vec<&Problem>) =
        problems.into_iter().partition(|problem| problem.severity != Severity::Degraded);

    let unready = match (&planner.plan.waiting_for, blocking.first()) {
        (Some(what), _) => Some(Problem::waiting("Deleting", format!("Waiting for {what}."))),
        (None, Some(worst)) => Some(Problem { message: joined(&blocking), ..(*worst).clone() }),
        (None, None) if is_settled(planner) => None,
        (None, None) if scale_set.status.observed_generation == scale_set.metadata.generation => return None,
        (None, None) => Some(Problem::waiting("Progressing", "Applying the spec and connecting to GitHub.")),
    };
    let degraded = degrading.first().map(|worst| Problem { message: joined(&degrading), ..(*worst).clone() });

    let mut builder = Builder { planner, conditions: Conditions { list: Vec::new(), notices: Vec::new() } };
    let of_severity = |severity: Severity| unready.as_ref().filter(|problem| problem.severity == severity);
    match &unready {
        Some(problem) => builder.set(Condition::READY, false, problem.reason, &problem.message),
        None => {
            let paused = planner.survey.observed.declaration.tuning.paused;
            let (reason, message) =
                if paused { ("Paused", "Taking no new jobs.") } else { ("Listening", "Listening for jobs.") };
            let remark = planner.remark.as_ref().map(|remark| format!(" {remark}")).unwrap_or_default();
            builder.set(Condition::READY, true, reason, &format!("{message}{remark}"));
        }
    }
    builder.abnormal(Condition::RECONCILING, of_severity(Severity::Waiting));
    builder.abnormal(Condition::STALLED, of_severity(Severity::Stalled));
    builder.abnormal(Condition::DEGRADED, degraded.as_ref());
    Some(builder.conditions)
}

/// Whether the listener is connected and nothing that the spec calls for is under way.
fn is_settled(planner: &Planner<'_>) -> bool {
    let under_way =
        |key: &ActionKey| matches!(key.verb, Verb::Register | Verb::CheckTemplate | Verb::Create | Verb::WriteSpec);
    let planned = planner.plan.actions.iter().any(|planned| under_way(&planned.action.key()));
    planner.survey.observed.inputs.settled
        && planner.survey.serving_set().is_some()
        && planner.memory.listening.session.is_some()
        && !planned
        && !planner.plan.deferred.iter().any(under_way)
}

fn joined(problems: &[&Problem]) -> String {
    let sentences = problems.iter().map(|problem| format!("{}.", problem.message.trim_end_matches('.')));
    sentences.collect::<Vec<_>>().join(" ")
}

struct Builder<'a> {
    planner: &'a Planner<'a>,
    conditions: Conditions,
}

impl Builder<'_> {
    fn abnormal(&mut self, kind: &str, problem: Option<&Problem>) {
        match problem {
            Some(problem) => self.set(kind, true, problem.reason, &problem.message),
            None => self.set(kind, false, "AsExpected", ""),
        }
    }

    fn set(&mut self, kind: &str, holds: bool, reason: &'static str, message: &str) {
        let survey = self.planner.survey;
        let scale_set = &survey.observed.scale_set;
        let stored = scale_set.status.condition(kind);
        let now = Timestamp::from_second(survey.now.as_second()).unwrap_or(survey.now);
        let message: String = message.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_MESSAGE).collect();

        let newsworthy = match kind {
            Condition::READY => reason != "Progressing",
            Condition::DEGRADED => holds,
            _ => false,
        };
        if newsworthy && stored.is_none_or(|stored| stored.reason != reason) {
            let warning = kind == Condition::DEGRADED || !(holds || reason == "Deleting");
            let message = match remedy::unsaid(reason) {
                Some(remedy) => format!("{} {remedy}", &message[..message.floor_char_boundary(MAX_CAUSE)]),
                None => message.clone(),
            };
            self.conditions.notices.push(Notice { warning, reason, message });
        }
        if let Some(over) = stored.filter(|stored| kind == Condition::DEGRADED && stored.is_true() && !holds) {
            self.conditions.notices.push(Notice::normal("Recovered", format!("{} no longer applies.", over.reason)));
        }
        self.conditions.list.push(Condition {
            r#type: kind.into(),
            status: if holds { "True" } else { "False" }.into(),
            reason: reason.into(),
            message,
            observed_generation: scale_set.metadata.generation,
            last_transition_time: stored
                .filter(|stored| stored.is_true() == holds)
                .map_or(now, |stored| stored.last_transition_time),
        });
    }
}
