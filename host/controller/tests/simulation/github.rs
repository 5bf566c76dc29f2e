//! GitHub: scale sets with one session each, queues that redeliver, registrations and jobs.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use paddock_github::{self as wire, Event, JobRunner, Message, Statistics};
use tokio::{sync::Notify, time::Instant};

use crate::world::World;

/// GitHub does not say how long a session outlives its last poll.
const SESSION_LIFE: Duration = Duration::from_secs(90);

#[derive(Default)]
pub(crate) struct Service {
    pub(crate) scale_sets: BTreeMap<i64, ScaleSet>,
    pub(crate) runners: BTreeMap<i64, Registration>,
    /// By request id.
    pub(crate) jobs: BTreeMap<i64, Job>,
    /// Jobs have to be acquired first, as on Enterprise Server.
    pub(crate) offers_jobs: bool,
    last_id: i64,
}

#[derive(Default)]
pub(crate) struct ScaleSet {
    pub(crate) namespace: String,
    pub(crate) url: String,
    pub(crate) name: String,
    pub(crate) session: Option<OpenSession>,
    pub(crate) capacity: u32,
    pub(crate) unacknowledged: Option<Message>,
    pub(crate) unsent: Vec<Event>,
    pub(crate) news: Arc<Notify>,
}

pub(crate) struct OpenSession {
    pub(crate) id: String,
    pub(crate) credentials: [u8; 32],
    pub(crate) used_at: Instant,
}

pub(crate) struct Registration {
    pub(crate) namespace: String,
    pub(crate) url: String,
    pub(crate) name: String,
    pub(crate) scale_set: i64,
    pub(crate) online: bool,
    pub(crate) job: Option<i64>,
}

#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) namespace: String,
    pub(crate) duration: Duration,
    pub(crate) stage: Stage,
    pub(crate) scale_set: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Queued,
    Offered,
    Assigned,
    Running,
    Completed,
    /// Its runner died. Whether the controller is to blame is settled then.
    Interrupted,
}

impl ScaleSet {
    pub(crate) fn live_session(&mut self) -> Option<&mut OpenSession> {
        self.session.take_if(|session| session.used_at.elapsed() > SESSION_LIFE);
        self.session.as_mut()
    }
}

fn described(id: i64) -> wire::Job {
    wire::Job { runner_request_id: id, job_id: format!("job-{id}"), ..wire::Job::default() }
}

impl Service {
    pub(crate) fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    fn count(&self, scale_set: i64, stages: &[Stage]) -> u32 {
        self.jobs.values().filter(|job| job.scale_set == Some(scale_set) && stages.contains(&job.stage)).count() as u32
    }

    pub(crate) fn statistics(&self, scale_set: i64) -> Statistics {
        Statistics {
            assigned_jobs: self.count(scale_set, &[Stage::Assigned, Stage::Running]),
            running_jobs: self.count(scale_set, &[Stage::Running]),
            ..Statistics::default()
        }
    }

    fn advance(&mut self, id: i64, stage: Stage, event: Event) {
        let job = self.jobs.get_mut(&id).unwrap();
        job.stage = stage;
        if let Some(scale_set) = job.scale_set.and_then(|id| self.scale_sets.get_mut(&id)) {
            scale_set.unsent.push(event);
            scale_set.news.notify_waiters();
        }
    }

    pub(crate) fn acquire(&mut self, scale_set: i64, id: i64) {
        if self.jobs.get(&id).is_some_and(|job| job.stage == Stage::Offered && job.scale_set == Some(scale_set)) {
            self.advance(id, Stage::Assigned, Event::Assigned(described(id)));
        }
    }

    /// The same message comes until it is acknowledged.
    pub(crate) fn message(&mut self, id: i64) -> Option<Message> {
        let (statistics, next) = (Some(self.statistics(id)), self.last_id + 1);
        let scale_set = self.scale_sets.get_mut(&id)?;
        if scale_set.unacknowledged.is_none() && !scale_set.unsent.is_empty() {
            let events = std::mem::take(&mut scale_set.unsent);
            scale_set.unacknowledged = Some(Message { id: next, statistics, events, skipped: 0 });
            self.last_id = next;
        }
        scale_set.unacknowledged.clone()
    }

    /// Takes back the jobs that the scale set has not started.
    pub(crate) fn requeue(&mut self, scale_set: i64) {
        for id in self
            .jobs_where(|job| job.scale_set == Some(scale_set) && matches!(job.stage, Stage::Offered | Stage::Assigned))
        {
            self.advance(
                id,
                Stage::Queued,
                Event::Completed { job: described(id), runner: None, result: "canceled".into() },
            );
            self.jobs.get_mut(&id).unwrap().scale_set = None;
        }
    }

    /// Refuses while a job runs. Registrations stay, so that a leak shows.
    pub(crate) fn delete_scale_set(&mut self, id: i64) -> bool {
        let idle = self.count(id, &[Stage::Running]) == 0;
        if idle {
            self.requeue(id);
            self.scale_sets.remove(&id).inspect(|removed| removed.news.notify_waiters());
        }
        idle
    }

    fn jobs_where(&self, wanted: impl Fn(&Job) -> bool) -> Vec<i64> {
        self.jobs.iter().filter(|(_, job)| wanted(job)).map(|(id, _)| *id).collect()
    }
}

impl World {
    pub(crate) fn queue_job(&mut self, namespace: &str, duration: Duration) {
        let id = self.github.next_id();
        self.github
            .jobs
            .insert(id, Job { namespace: namespace.into(), duration, stage: Stage::Queued, scale_set: None });
        self.stir();
    }

    pub(crate) fn dispatch_jobs(&mut self) {
        for id in self.github.jobs_where(|job| job.stage == Stage::Queued) {
            let url = self.tenant(&self.github.jobs[&id].namespace).url();
            let github = &mut self.github;
            let taken = |scale_set| github.count(scale_set, &[Stage::Offered, Stage::Assigned, Stage::Running]);
            let open = github.scale_sets.iter().find(|(id, set)| set.url == url && taken(**id) < set.capacity);
            let Some((&scale_set, _)) = open else { continue };
            github.jobs.get_mut(&id).unwrap().scale_set = Some(scale_set);
            if github.offers_jobs {
                github.advance(id, Stage::Offered, Event::Available(described(id)));
            } else {
                github.advance(id, Stage::Assigned, Event::Assigned(described(id)));
            }
            self.note(format_args!("job {id} goes to scale set {scale_set}"));
        }
        for id in self.github.jobs_where(|job| job.stage == Stage::Assigned) {
            let Job { scale_set, duration, .. } = self.github.jobs[&id];
            let mut runners = self.github.runners.iter_mut();
            let idle = runners
                .find(|(_, runner)| Some(runner.scale_set) == scale_set && runner.online && runner.job.is_none());
            let Some((&runner_id, runner)) = idle else { continue };
            runner.job = Some(id);
            let runner = JobRunner { id: runner_id, name: runner.name.clone() };
            self.note(format_args!("job {id} starts on {}, for {duration:?}", runner.name));
            self.github.advance(id, Stage::Running, Event::Started { job: described(id), runner });
            self.after(duration, move |world| world.finish_job(runner_id));
        }
    }

    /// GitHub may hear of the job's end before or after the node sees the runner exit.
    fn finish_job(&mut self, runner_id: i64) {
        if self.github.runners.get(&runner_id).is_some_and(|runner| runner.online) {
            self.job_done_on(runner_id);
            let delay = self.millis(0..1_500);
            self.after(delay, move |world| world.report_job(runner_id, Stage::Completed));
        }
    }

    /// Gives whether the runner had a job, which GitHub takes a while to give up on.
    pub(crate) fn runner_died(&mut self, runner_id: i64) -> bool {
        let Some(runner) = self.github.runners.get_mut(&runner_id) else { return false };
        runner.online = false;
        let busy = runner.job.is_some();
        if busy {
            let delay = self.millis(5_000..30_000);
            self.after(delay, move |world| world.report_job(runner_id, Stage::Interrupted));
        }
        busy
    }

    fn report_job(&mut self, runner_id: i64, stage: Stage) {
        let runner = self.github.runners.get_mut(&runner_id).unwrap();
        let (id, on) = (runner.job.take().unwrap(), JobRunner { id: runner_id, name: runner.name.clone() });
        if stage == Stage::Completed {
            self.github.runners.remove(&runner_id);
        }
        self.note(format_args!("job {id} is {stage:?} on {}", on.name));
        self.github.advance(
            id,
            stage,
            Event::Completed { job: described(id), runner: Some(on), result: String::new() },
        );
    }
}
