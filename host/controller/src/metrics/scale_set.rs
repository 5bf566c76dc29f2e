//! One scale set's metrics, fed by its driver, its listener and its requests to GitHub.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jiff::Timestamp;
use paddock_api::{
    declaration::UNLIMITED,
    scale_set::{Condition, ScaleSet},
};
use paddock_github::{Event, Exchange, Message, Observer, Statistics};
use paddock_plan::{Demand, Survey};

use super::{
    arc, catalog,
    exposition::{Labels, Page},
    fingerprint,
    jobs::Jobs,
    queue::Queue,
    requests::Requests,
    selection::{Selection, Subject},
};
use crate::Clock;

/// Only what has not been acknowledged comes again, and a message holds up to 50 events.
const EVENTS_REMEMBERED: usize = 1000;

pub(crate) struct ScaleSetMetrics {
    clock: Clock,
    state: Mutex<State>,
}

struct State {
    /// `None` before the first pass, and once the object is gone.
    scale_set: Option<Arc<ScaleSet>>,
    subject: Subject,
    selection: Selection,
    demand: Option<Demand>,
    runner_failures: u64,
    listener_name: Option<String>,
    listening: bool,
    last_good_poll: Option<Timestamp>,
    /// The last that GitHub gave.
    statistics: Option<Statistics>,
    heard: Heard,
    jobs: Jobs,
    queue: Queue,
    requests: Requests,
}

impl ScaleSetMetrics {
    pub(super) fn new(clock: Clock, max_label_sets: usize) -> Self {
        let state = State {
            scale_set: None,
            subject: Subject::default(),
            selection: Selection::default(),
            demand: None,
            runner_failures: 0,
            listener_name: None,
            listening: false,
            last_good_poll: None,
            statistics: None,
            heard: Heard::default(),
            jobs: Jobs::new(max_label_sets),
            queue: Queue::default(),
            requests: Requests::default(),
        };
        Self { clock, state: Mutex::new(state) }
    }

    /// Gives what is wrong with `spec.listenerMetrics`, once for each change of it.
    pub(crate) fn surveyed(&self, survey: &Survey<'_>, runner_failures: u64) -> Option<String> {
        let (observed, state) = (survey.observed, &mut *self.state());
        let scale_set = &observed.scale_set;
        if observed.vanished {
            state.scale_set = None;
            return None;
        }
        let Subject { namespace, name, enterprise, organization, repository } = &mut state.subject;
        namespace.clone_from(&scale_set.metadata.namespace);
        name.clone_from(&scale_set.metadata.name);
        if let Ok(target) = &observed.declaration.target {
            let scope = [target.url.enterprise(), target.url.organization(), target.url.repository()];
            [*enterprise, *organization, *repository] = scope.map(|part| part.unwrap_or_default().to_owned());
        }
        (state.demand, state.runner_failures) = (survey.demand, runner_failures);
        state.listener_name = observed.listener().map(|listener| listener.metadata.name.clone());
        state.queue.see_pods(observed.children.pods.values().map(|pod| &pod.metadata), survey.now);

        let declared = &scale_set.spec.listener_metrics;
        let before = state.scale_set.replace(Arc::clone(scale_set));
        if before.is_some_and(|before| before.spec.listener_metrics == *declared) {
            return None;
        }
        state.selection = Selection::of(declared.as_ref());
        state.jobs.select(&state.selection);
        state.selection.complaint.take()
    }

    pub(crate) fn connected(&self, statistics: Option<Statistics>) {
        self.state().answered(statistics, (self.clock)());
    }

    pub(crate) fn polled(&self, message: Option<&Message>) {
        let (now, state) = ((self.clock)(), &mut *self.state());
        for event in message.iter().flat_map(|message| &message.events) {
            if state.scale_set.is_some() && state.heard.is_new(event) {
                state.jobs.count(event, &state.subject, now);
                state.queue.hear(event, now);
            }
        }
        state.answered(message.and_then(|message| message.statistics), now);
        state.last_good_poll = Some(now);
    }

    pub(crate) fn not_listening(&self) {
        self.state().listening = false;
    }

    /// Namespace and name, unless it has no series.
    pub(super) fn identity(&self) -> Option<(String, String)> {
        let state = self.state();
        state.scale_set.as_ref().map(|set| (set.metadata.namespace.clone(), set.metadata.name.clone()))
    }

    pub(super) fn write(&self, page: &mut Page) {
        let state = self.state();
        if let Some(scale_set) = &state.scale_set {
            state.write_own(page, scale_set);
            state.write_arcs(page, scale_set);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for ScaleSetMetrics {
    fn exchanged(&self, exchange: Exchange) {
        self.state().requests.count(exchange);
    }
}

impl State {
    fn answered(&mut self, statistics: Option<Statistics>, now: Timestamp) {
        self.listening = true;
        if let Some(counts) = statistics {
            self.queue.set_depth(counts.assigned_jobs.saturating_sub(counts.running_jobs) as usize, now);
            self.statistics = statistics;
        }
    }

    /// A scale set's author cannot switch these off, so alerts can rest on them.
    fn write_own(&self, page: &mut Page, scale_set: &ScaleSet) {
        let labels = Labels::of(["namespace", "name"].map(|label| (label, self.subject.value(label))));
        let holding = |kind: &str| scale_set.status.condition(kind).filter(|condition| condition.is_true());
        page.value(catalog::READY, &labels, u8::from(holding(Condition::READY).is_some()));
        for problem in [Condition::RECONCILING, Condition::STALLED, Condition::DEGRADED].into_iter().filter_map(holding)
        {
            let labels = labels.with([("condition", problem.r#type.as_str()), ("reason", problem.reason.as_str())]);
            page.value(catalog::PROBLEM, &labels, 1);
        }
        if let Some(Demand { limits, starting, idle, busy, .. }) = self.demand {
            for (state, count) in [("starting", starting), ("idle", idle), ("busy", busy)] {
                page.value(catalog::RUNNERS, &labels.with([("state", state)]), count);
            }
            if limits.max < UNLIMITED {
                page.value(catalog::MAX_RUNNERS, &labels, limits.max);
            }
        }
        if let Some(time) = self.last_good_poll {
            page.value(catalog::LAST_GOOD_POLL, &labels, time.as_second());
        }
        page.value(catalog::RUNNER_FAILURES, &labels, self.runner_failures);
        page.value(catalog::OVERFLOWS, &labels, self.jobs.overflows);
        self.queue.write(page, &labels);
        self.requests.write(page, &labels);
    }

    fn write_arcs(&self, page: &mut Page, scale_set: &ScaleSet) {
        let (subject, status) = (&self.subject, &scale_set.status);
        let named = |name: &str| {
            let labels = ["enterprise", "name", "namespace", "organization", "repository"];
            Labels::of(labels.map(|label| (label, if label == "name" { name } else { subject.value(label) })))
        };
        let labels = named(&subject.name);
        page.value(arc::PENDING, &labels, status.counts.pending_ephemeral_runners);
        page.value(arc::RUNNING, &labels, status.counts.running_ephemeral_runners);
        page.value(arc::FAILED, &labels, status.counts.failed_ephemeral_runners);
        if let Some(listener) = &self.listener_name {
            page.value(arc::LISTENERS, &named(listener), u8::from(self.listening));
        }

        let (counts, limits) = (self.statistics, self.demand.map(|demand| demand.limits));
        for (metric, value) in [
            (arc::ASSIGNED_JOBS, counts.map(|counts| counts.assigned_jobs)),
            (arc::RUNNING_JOBS, counts.map(|counts| counts.running_jobs)),
            (arc::REGISTERED_RUNNERS, counts.map(|counts| counts.registered_runners)),
            (arc::BUSY_RUNNERS, counts.map(|counts| counts.busy_runners)),
            (arc::IDLE_RUNNERS, counts.map(|counts| counts.idle_runners)),
            (arc::MIN_RUNNERS, limits.map(|limits| limits.min)),
            (arc::MAX_RUNNERS, limits.map(|limits| limits.max)),
            (arc::DESIRED_RUNNERS, status.desired_runners.try_into().ok()),
        ] {
            if let Some((shape, value)) = self.selection.shapes.get(metric.name).zip(value) {
                page.value(metric, &shape.labels(|label| subject.value(label)), value);
            }
        }
        self.jobs.write(page);
    }
}

/// The latest events. A message's id would not do: a new session may deliver the same events under another.
#[derive(Default)]
struct Heard {
    known: BTreeSet<u64>,
    order: VecDeque<u64>,
}

impl Heard {
    fn is_new(&mut self, event: &Event) -> bool {
        let key = fingerprint(event);
        if !self.known.insert(key) {
            return false;
        }
        self.order.push_back(key);
        if self.order.len() > EVENTS_REMEMBERED {
            self.order.pop_front().inspect(|oldest| _ = self.known.remove(oldest));
        }
        true
    }
}
