//! What the listener has reported.

use jiff::Timestamp;
use paddock_api::{listener::SessionRecord, runner::Job};

use crate::{Failure, Memory, Problem};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListenerEvent {
    Started,
    Connected {
        session: SessionRecord,
        statistics: Statistics,
    },
    /// The counts and the events of one message, which must be taken in together.
    Message {
        statistics: Option<Statistics>,
        started: Vec<(JobRunner, Job)>,
        completed: Vec<JobRunner>,
    },
    /// A poll ended well with nothing to tell.
    Quiet,
    /// The listener will try again by itself.
    Failed(Failure),
    SessionLost,
    /// `left_open` is a session that it could not close.
    Stopped {
        left_open: Option<SessionRecord>,
    },
}

/// The runner of a job's event. GitHub may give only one of the two.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobRunner {
    pub name: String,
    pub id: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Waiting and running.
    pub assigned: u32,
    pub running: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Listening {
    running: bool,
    pub(crate) session: Option<SessionRecord>,
    /// A session that no listener uses, and that keeps a new one out until it is closed.
    pub(crate) abandoned: Option<SessionRecord>,
    /// Known only while a session is open.
    pub(crate) statistics: Option<Statistics>,
    failure: Option<(Failure, u32)>,
    /// Counts the reconnections that policies have asked for.
    pub(crate) epoch: u64,
    reconnected_for: Option<String>,
}

impl Listening {
    pub(crate) fn is_stopped(&self) -> bool {
        !self.running
    }

    pub(crate) fn problem(&self) -> Option<Problem> {
        self.failure.as_ref().and_then(|(failure, count)| failure.problem(*count))
    }

    /// A held rollout asks again and again for the same change, which needs one reconnection.
    pub(crate) fn reconnect_for(&mut self, change: Option<&str>) {
        if change.is_some() && change != self.reconnected_for.as_deref() {
            self.reconnected_for = change.map(Into::into);
            self.epoch += 1;
        }
    }
}

impl Memory {
    pub fn hear(&mut self, event: ListenerEvent, now: Timestamp) {
        let listening = &mut self.listening;
        match event {
            ListenerEvent::Started => listening.running = true,
            ListenerEvent::Connected { session, statistics } => {
                listening.session = Some(session);
                listening.abandoned = None;
                listening.statistics = Some(statistics);
                listening.failure = None;
                self.runners.counts_are_fresh();
            }
            ListenerEvent::Message { statistics, started, completed } => {
                listening.statistics = statistics.or(listening.statistics);
                listening.failure = None;
                self.standing.confirmed();
                if !started.is_empty() {
                    self.brake.proven();
                }
                for (runner, job) in started {
                    if let Some(notes) = self.runners.of_event(&runner) {
                        // A job that was withdrawn before the runner took it has left the runner free for another.
                        notes.job_ended_at.take_if(|_| notes.job.as_ref().is_none_or(|known| known.id != job.id));
                        (notes.job, notes.job_marked) = (Some(job), false);
                    }
                }
                for runner in completed {
                    if let Some(notes) = self.runners.of_event(&runner) {
                        notes.job_ended_at.get_or_insert(now);
                    }
                }
            }
            ListenerEvent::Quiet => {
                listening.failure = None;
                self.standing.confirmed();
            }
            ListenerEvent::Failed(failure) => {
                self.standing.consider(&failure, now);
                let count = listening.failure.as_ref().map_or(0, |(_, count)| *count).saturating_add(1);
                listening.failure = Some((failure, count));
            }
            ListenerEvent::SessionLost => (listening.session, listening.statistics) = (None, None),
            ListenerEvent::Stopped { left_open } => {
                listening.running = false;
                listening.abandoned = left_open.or(listening.abandoned.take());
                (listening.session, listening.statistics, listening.failure) = (None, None, None);
            }
        }
    }
}
