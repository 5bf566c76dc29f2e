//! Runs the rules in order, and holds their actions to what is in flight and to the back-offs.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use paddock_api::scale_set::Registration;

use crate::{Action, ActionKey, Decisions, Memory, Notice, Planned, Problem, Severity, Survey, Verb, rules};

#[derive(Debug, Default)]
pub struct Plan {
    /// To be started now, all at once.
    pub actions: Vec<Planned>,
    /// `None` if no listener should run.
    pub listener: Option<ListenerGoal>,
    /// When to plan again if nothing happens before.
    pub wake_at: Option<Timestamp>,
    /// What a deletion is waiting for.
    pub waiting_for: Option<String>,
    /// Actions that are wanted, but in flight, backing off or outside their window.
    pub(crate) deferred: BTreeSet<ActionKey>,
    pub(crate) surplus: bool,
    /// The change for which a policy wants the listener to reconnect.
    pub(crate) reconnect: Option<String>,
    pub(crate) jobs_marked: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListenerGoal {
    /// A listener that was started under another identity has to stop before a new one starts.
    pub identity: String,
    pub registration: Registration,
    pub capacity: u32,
}

pub fn plan(survey: &Survey<'_>, decisions: &Decisions, memory: &Memory) -> Plan {
    let mut planner = Planner {
        survey,
        decisions,
        memory,
        plan: Plan::default(),
        started: BTreeMap::new(),
        problems: Vec::new(),
        remark: None,
        desired: 0,
    };
    rules::apply(&mut planner);
    planner.plan
}

pub(crate) struct Planner<'a> {
    pub(crate) survey: &'a Survey<'a>,
    pub(crate) decisions: &'a Decisions,
    pub(crate) memory: &'a Memory,
    pub(crate) plan: Plan,
    /// In flight or planned, by verb.
    started: BTreeMap<Verb, usize>,
    pub(crate) problems: Vec<Problem>,
    /// Worth telling although nothing is wrong, such as a held rollout.
    pub(crate) remark: Option<String>,
    pub(crate) desired: u32,
}

impl Planner<'_> {
    /// Plans an action that the scale set can do without for a while.
    pub(crate) fn want(&mut self, reason: &'static str, action: Action) -> Option<&mut Planned> {
        self.schedule(reason, action, Severity::Degraded)
    }

    /// Plans an action without which the scale set is not ready.
    pub(crate) fn need(&mut self, reason: &'static str, action: Action) -> Option<&mut Planned> {
        self.schedule(reason, action, Severity::Stalled)
    }

    fn schedule(&mut self, reason: &'static str, action: Action, worst: Severity) -> Option<&mut Planned> {
        let (key, attempts) = (action.key(), &self.memory.attempts);
        let setback = attempts.setback(&key);
        if let Some(problem) = setback.and_then(|setback| setback.problem()) {
            self.report(Problem { severity: problem.severity.max(worst), ..problem });
        }
        let backing_off = setback.is_some_and(|setback| !self.is_due(setback.retry_at));
        if backing_off || attempts.is_in_flight(&key) || self.room(key.verb) == 0 {
            self.plan.deferred.insert(key);
            return None;
        }
        *self.started.entry(key.verb).or_default() += 1;
        self.plan.actions.push(Planned { action, reason, notices: Vec::new() });
        self.plan.actions.last_mut()
    }

    /// How many more actions of this verb may start.
    pub(crate) fn room(&mut self, verb: Verb) -> usize {
        let started = self.started.entry(verb).or_insert_with(|| self.memory.attempts.in_flight(verb));
        verb.window().saturating_sub(*started)
    }

    /// Whether `time` has come. If not, the planner runs again then.
    pub(crate) fn is_due(&mut self, time: Timestamp) -> bool {
        if time > self.survey.now {
            self.plan.wake_at = Some(self.plan.wake_at.map_or(time, |earlier| earlier.min(time)));
        }
        time <= self.survey.now
    }

    /// Keeps the first problem of each reason and severity.
    pub(crate) fn report(&mut self, problem: Problem) {
        if !self.problems.iter().any(|known| (known.reason, known.severity) == (problem.reason, problem.severity)) {
            self.problems.push(problem);
        }
    }
}

/// Attaches an Event to an action, if it was planned.
pub(crate) fn announce(planned: Option<&mut Planned>, notice: Notice) {
    if let Some(planned) = planned {
        planned.notices.push(notice);
    }
}
