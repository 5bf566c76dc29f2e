//! The state to plan from, and what there is to ask the policies about.

pub(crate) mod changes;
pub(crate) mod member;
pub(crate) mod steps;

use jiff::Timestamp;
use paddock_api::{declaration::Limits, runner::Job, runner_set::RunnerSet, scale_set::Registration};

use self::member::{Member, State};
use crate::{Changes, Memory, Observed, Statistics, Steps};

#[derive(Debug)]
pub struct Survey<'a> {
    pub observed: &'a Observed,
    pub now: Timestamp,
    pub(crate) members: Vec<Member<'a>>,
    /// The scale set on GitHub, if it has been confirmed with the access in force.
    pub(crate) registration: Option<Registration>,
    pub(crate) statistics: Option<Statistics>,
    /// `None` until valid limits have been declared.
    pub demand: Option<Demand>,
    /// What the rollout hook is to be asked about.
    pub changes: Option<Changes>,
    /// What the deletion hook is to be asked about.
    pub steps: Option<Steps>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    pub limits: Limits,
    /// Jobs that need a runner, waiting or running.
    pub assigned: u32,
    pub running: u32,
    pub starting: u32,
    pub idle: u32,
    pub busy: u32,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(observed: &'a Observed, memory: &Memory, now: Timestamp) -> Self {
        let access = observed.inputs.access.as_ref().map(|access| access.identity());
        let confirmed = access.is_some() && memory.standing.confirmed_with == access;
        let notes = memory.runners.notes.iter();
        let mut survey = Self {
            observed,
            now,
            members: notes.filter_map(|(name, notes)| Member::new(name, notes, observed, memory, now)).collect(),
            registration: memory.standing.held.clone().filter(|_| confirmed),
            statistics: memory.listening.statistics,
            demand: None,
            changes: None,
            steps: None,
        };
        survey.demand = survey.limits().map(|limits| survey.count_demand(limits, memory));
        if observed.is_deleting() {
            survey.steps = Some(Steps::remaining(&survey, memory));
        } else {
            survey.changes = Changes::pending(&survey);
        }
        survey
    }

    /// The declared limits or, while those are invalid, the last good ones.
    fn limits(&self) -> Option<Limits> {
        self.observed.declaration.limits.clone().ok().or_else(|| {
            let applied = &self.observed.current_set()?.spec.revision.applied;
            Limits::new(Some(applied.min_runners), Some(applied.max_runners)).ok()
        })
    }

    fn count_demand(&self, limits: Limits, memory: &Memory) -> Demand {
        let busy = self.count(|member| member.state == State::Busy && !member.foreign);
        let Statistics { assigned, running } = self.statistics.unwrap_or_default();

        // A pod's exit can be seen before GitHub reports the end of its job. Until then the job is still in
        // GitHub's count, and would call for a runner that nothing needs.
        let exited = |started: bool| {
            let notes = memory.runners.notes.values();
            notes.filter(|notes| notes.completion_due().is_some() && notes.job.is_some() == started).count() as u32
        };
        let finished = exited(true).min(running.saturating_sub(busy)) + exited(false);
        Demand {
            limits,
            assigned: assigned.saturating_sub(finished).max(busy),
            running: running.saturating_sub(finished).max(busy),
            starting: self.count(|member| member.state.is_starting()),
            idle: self.count(|member| member.state == State::Idle),
            busy,
        }
    }

    pub(crate) fn count(&self, counts: impl Fn(&Member<'a>) -> bool) -> u32 {
        self.members.iter().filter(|member| counts(member)).count() as u32
    }

    pub fn busy_runners(&self) -> u32 {
        self.count(|member| member.state == State::Busy)
    }

    /// Whether there are runners, and each has a job.
    pub fn all_runners_are_busy(&self) -> bool {
        !self.members.is_empty() && self.members.iter().all(|member| member.state == State::Busy)
    }

    /// The runner set that can be launched from: the current one, if it belongs to the confirmed scale set.
    pub(crate) fn serving_set(&self) -> Option<&'a RunnerSet> {
        let registration = self.registration.as_ref()?;
        self.observed.current_set().filter(|set| {
            let spec = &set.spec.ephemeral_runner_spec;
            registration.is(&spec.connection.github_config_url, spec.runner_scale_set_id)
        })
    }

    /// Jobs wait beside idle runners, or runners are busy with jobs that GitHub does not count.
    pub(crate) fn disagrees_with_github(&self) -> bool {
        let (Some(statistics), Some(demand)) = (self.statistics, self.demand) else { return false };
        (statistics.assigned > statistics.running && demand.idle > 0) || demand.busy > statistics.running
    }

    /// The jobs, by runner, that the labels hook has yet to be asked about.
    pub fn started_jobs(&self) -> impl Iterator<Item = (&str, &Job)> {
        let unmarked = self.members.iter().filter(|member| member.state == State::Busy && !member.notes.job_marked);
        unmarked.filter_map(|member| Some((member.name.as_str(), member.notes.job.as_ref()?)))
    }
}
