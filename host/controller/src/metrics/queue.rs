//! The jobs that wait for a runner, and how long those that got one had waited.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use paddock_api::meta::ObjectMeta;
use paddock_github::{Event, Job};

use super::{
    catalog,
    exposition::{Histogram, Labels, Page},
    fingerprint,
};

const MAX_WAITING: usize = 10_000;
/// Word of a short job can come after its pod has gone.
const POD_MEMORY: SignedDuration = SignedDuration::from_mins(2);

pub(super) struct Queue {
    /// By GitHub's counts, which are always complete. Its events are not, and only tell since when.
    depth: Option<usize>,
    waiting: BTreeMap<u64, Timestamp>,
    /// Since when the counts have held jobs that no event told of, as they do after a restart.
    unnamed_since: Option<Timestamp>,
    /// When each was created, and last seen.
    pods: BTreeMap<String, (Timestamp, Timestamp)>,
    /// Runners' names, with when their jobs were assigned. The listener can hear of a job before the driver sees its pod.
    started: Vec<(String, Timestamp)>,
    wait: Histogram,
    to_pod: Histogram,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            depth: None,
            waiting: BTreeMap::new(),
            unnamed_since: None,
            pods: BTreeMap::new(),
            started: Vec::new(),
            wait: Histogram::new(catalog::WAIT_BUCKETS),
            to_pod: Histogram::new(catalog::WAIT_BUCKETS),
        }
    }
}

impl Queue {
    pub(super) fn see_pods<'a>(&mut self, pods: impl Iterator<Item = &'a ObjectMeta>, now: Timestamp) {
        for pod in pods {
            if let Some((_, seen)) = self.pods.get_mut(&pod.name) {
                *seen = now;
            } else {
                // The API server drops the fraction of a second, and a new pod is seen at once.
                let latest = pod.creation_timestamp.saturating_add(SignedDuration::from_secs(1)).unwrap_or(now);
                self.pods.insert(pod.name.clone(), (latest.min(now), now));
            }
        }
        for (runner, assigned) in self.started.drain(..) {
            if let Some((created, _)) = self.pods.get(&runner) {
                self.to_pod.observe(created.duration_since(assigned).as_secs_f64());
            }
        }
        self.pods.retain(|_, (_, seen)| now.duration_since(*seen) < POD_MEMORY);
    }

    pub(super) fn hear(&mut self, event: &Event, now: Timestamp) {
        let Job { job_id, runner_request_id, queue_time, scale_set_assign_time, runner_assign_time, .. } = event.job();
        let key = fingerprint((job_id, runner_request_id));
        match event {
            Event::Assigned(_) if self.waiting.len() < MAX_WAITING => {
                self.waiting.insert(key, scale_set_assign_time.map_or(now, |assigned| assigned.min(now)));
            }
            Event::Available(_) | Event::Assigned(_) => {}
            Event::Started { runner, .. } => {
                self.waiting.remove(&key);
                if let Some((queued, started)) = queue_time.or(*scale_set_assign_time).zip(*runner_assign_time) {
                    self.wait.observe(started.duration_since(queued).as_secs_f64());
                }
                self.started.extend(scale_set_assign_time.map(|assigned| (runner.name.clone(), assigned)));
            }
            Event::Completed { .. } => {
                self.waiting.remove(&key);
            }
        }
    }

    /// After the events that came with the counts.
    pub(super) fn set_depth(&mut self, depth: usize, now: Timestamp) {
        if self.waiting.len() > depth {
            // Some have left without a word, and GitHub serves the oldest first.
            let mut by_age: Vec<_> = std::mem::take(&mut self.waiting).into_iter().collect();
            by_age.sort_by_key(|(_, since)| *since);
            self.waiting = by_age.into_iter().rev().take(depth).collect();
        }
        self.unnamed_since = (depth > self.waiting.len()).then(|| self.unnamed_since.unwrap_or(now));
        self.depth = Some(depth);
    }

    fn oldest(&self) -> Option<Timestamp> {
        self.waiting.values().copied().chain(self.unnamed_since).min()
    }

    pub(super) fn write(&self, page: &mut Page, labels: &Labels) {
        if let Some(depth) = self.depth {
            page.value(catalog::QUEUED_JOBS, labels, depth);
        }
        if let Some(oldest) = self.oldest() {
            page.value(catalog::OLDEST_QUEUED_JOB, labels, oldest.as_second());
        }
        page.histogram(catalog::JOB_WAIT, labels, &self.wait);
        page.histogram(catalog::JOB_TO_POD, labels, &self.to_pod);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_job_follows_the_counts_where_events_are_missing() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let job = |runner_request_id| Job { runner_request_id, ..Job::default() };
        let mut queue = Queue::default();
        let mut step = |second, event: Option<Event>, depth| {
            event.inspect(|event| queue.hear(event, at(second)));
            queue.set_depth(depth, at(second));
            queue.oldest().map(Timestamp::as_second)
        };
        assert_eq!(step(1, None, 1), Some(1), "assigned before this process listened");
        assert_eq!(step(2, Some(Event::Assigned(job(2))), 2), Some(1));
        assert_eq!(step(3, Some(Event::Assigned(job(3))), 2), Some(2));
        assert_eq!(step(4, Some(Event::Assigned(job(4))), 3), Some(2));
        let cancelled = Event::Completed { job: job(4), runner: None, result: String::new() };
        assert_eq!(step(5, Some(cancelled), 2), Some(2));
        assert_eq!(step(6, None, 1), Some(3), "one has left without a word");
        assert_eq!(step(7, None, 0), None);
    }
}
