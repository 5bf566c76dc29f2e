//! One scale set, condensed. The fields are those of `-o json`, and so are public.

use paddock_api::{
    declaration::Declaration,
    listener::ListenerStatus,
    runner::Runner,
    scale_set::{Condition, RunnerFailure},
};
use paddock_policy::{Hook, Mode, Record, ScalingDecision};
use serde::{Deserialize, Serialize};

use super::{
    liveness::Liveness,
    objects::Family,
    why::{self, Finding},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Summary {
    pub(super) namespace: String,
    pub(super) name: String,
    /// Ready, Degraded, Paused, NotReady, Stalled, Deleting, NoController or ARC.
    pub(super) state: &'static str,
    /// As it was registered. The spec's is never shown, since a mistaken one can hold a token.
    pub(super) url: Option<String>,
    pub(super) runs_on: Vec<String>,
    pub(super) min_runners: i64,
    pub(super) max_runners: Option<i64>,
    pub(super) listener: Option<ListenerSummary>,
    /// `None` while no listener reports it.
    pub(super) queue: Option<Queue>,
    pub(super) runners: Runners,
    pub(super) policies: Vec<PolicySummary>,
    /// Why jobs wait, or new ones would. The most pressing is first.
    pub(super) why: Vec<Finding>,
    /// What holds up no job.
    pub(super) notes: Vec<Finding>,
    pub(super) recent_failures: Vec<RunnerFailure>,
}

#[derive(Serialize)]
pub(super) struct ListenerSummary {
    name: String,
    pub(super) state: String,
    pub(super) message: String,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Queue {
    pub(super) assigned: i64,
    pub(super) waiting: i64,
    pub(super) running: i64,
}

#[derive(Serialize)]
pub(super) struct Runners {
    pub(super) total: i64,
    pub(super) starting: i64,
    pub(super) idle: i64,
    pub(super) busy: i64,
    pub(super) items: Vec<RunnerSummary>,
}

#[derive(Serialize)]
pub(super) struct RunnerSummary {
    pub(super) name: String,
    /// Starting, Idle, Busy, or a phase in which ARC has left it.
    pub(super) state: String,
    pub(super) reason: Option<String>,
    pub(super) message: Option<String>,
    pub(super) job: Option<JobSummary>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct JobSummary {
    pub(super) name: String,
    pub(super) repository: String,
    workflow: String,
    pub(super) run_id: i64,
}

#[derive(Serialize)]
pub(super) struct PolicySummary {
    pub(super) name: String,
    pub(super) mode: Mode,
    /// From its latest call in any hook.
    pub(super) failure: Option<String>,
}

/// A capacity below `maxRunners`.
pub(super) struct Cap {
    pub(super) jobs: i64,
    pub(super) policy: String,
    pub(super) reason: String,
}

impl Summary {
    pub(super) fn of(family: &Family<'_>, liveness: &Liveness) -> Self {
        let Family { scale_set, listener, .. } = family;
        let (spec, status, declaration) = (&scale_set.spec, &scale_set.status, Declaration::of(scale_set));
        let stopped = matches!(liveness, Liveness::Stopped(_));
        let stored = listener.iter().flat_map(|listener| &listener.status.decisions);
        let records: Vec<Record> = stored.filter_map(|record| Record::deserialize(record.unpack()).ok()).collect();
        let listening = !stopped && listener.is_some_and(|found| found.status.state == ListenerStatus::LISTENING);
        let mut summary = Self {
            namespace: scale_set.metadata.namespace.clone(),
            name: scale_set.metadata.name.clone(),
            state: state(family, liveness, declaration.tuning.paused),
            url: status.scale_set.as_ref().map(|registration| registration.url.clone()),
            runs_on: declaration.target.map(|target| target.labels).unwrap_or_default(),
            min_runners: spec.min_runners.unwrap_or_default(),
            max_runners: spec.max_runners,
            listener: listener.map(|listener| ListenerSummary {
                name: listener.metadata.name.clone(),
                state: match listener.status.state.as_str() {
                    _ if stopped => ListenerStatus::STOPPED,
                    "" | ListenerStatus::UNATTENDED => "Connecting",
                    state => state,
                }
                .into(),
                message: listener.status.message.clone(),
            }),
            queue: listening.then_some(Queue {
                assigned: status.assigned_jobs,
                waiting: status.waiting_jobs,
                running: status.busy_runners,
            }),
            runners: Runners::of(family, liveness),
            policies: policies(&records),
            why: Vec::new(),
            notes: why::notes(scale_set, liveness),
            recent_failures: status.recent_failures.clone(),
        };
        summary.why = why::jobs_wait(&summary, scale_set, liveness, declaration.tuning.paused, cap(&records));
        summary
    }
}

fn state(family: &Family<'_>, liveness: &Liveness, paused: bool) -> &'static str {
    let holds = |kind| family.scale_set.status.condition(kind).is_some_and(Condition::is_true);
    match liveness {
        Liveness::Arc => "ARC",
        Liveness::Stopped(_) | Liveness::Unclaimed => "NoController",
        _ if family.scale_set.metadata.is_terminating() => "Deleting",
        _ if holds(Condition::STALLED) => "Stalled",
        _ if !holds(Condition::READY) => "NotReady",
        _ if paused => "Paused",
        _ if holds(Condition::DEGRADED) => "Degraded",
        _ => "Ready",
    }
}

impl Runners {
    fn of(family: &Family<'_>, liveness: &Liveness) -> Self {
        let status = &family.scale_set.status;
        let items: Vec<RunnerSummary> = family.runners.iter().map(|runner| RunnerSummary::of(runner)).collect();
        // Paddock writes its counts sooner than it does each runner's status. ARC's counts lag.
        let (starting, idle, busy) = if *liveness == Liveness::Arc {
            let count = |state: &str| items.iter().filter(|runner| runner.state == state).count() as i64;
            (count("Starting"), count("Idle"), count("Busy"))
        } else {
            let idle = (status.counts.running_ephemeral_runners - status.busy_runners).max(0);
            (status.counts.pending_ephemeral_runners, idle, status.busy_runners)
        };
        Self { total: starting + idle + busy, starting, idle, busy, items }
    }
}

impl RunnerSummary {
    pub(super) fn of(runner: &Runner) -> Self {
        let status = &runner.status;
        let job = status.job().map(|job| JobSummary {
            name: job.display_name,
            repository: job.repository,
            workflow: job.workflow_ref,
            run_id: job.workflow_run_id,
        });
        let state = match status.phase.as_str() {
            "" | "Pending" | "Running" if job.is_some() => "Busy",
            "" | "Pending" => "Starting",
            "Running" => "Idle",
            phase => phase,
        };
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let (reason, message) = (given(&status.reason), given(&status.message));
        Self { name: runner.metadata.name.clone(), state: state.into(), reason, message, job }
    }
}

/// Those that have been asked about this scale set.
fn policies(records: &[Record]) -> Vec<PolicySummary> {
    let mut policies: Vec<PolicySummary> = Vec::new();
    for asked in records.iter().flat_map(|record| &record.policies) {
        let failure = asked.failure.as_ref().map(ToString::to_string);
        match policies.iter_mut().find(|known| known.name == asked.name) {
            Some(known) => known.failure = known.failure.take().or(failure),
            None => policies.push(PolicySummary { name: asked.name.clone(), mode: asked.mode, failure }),
        }
    }
    policies
}

fn cap(records: &[Record]) -> Option<Cap> {
    let record = records.iter().find(|record| record.hook == Hook::Scaling)?;
    let decision = ScalingDecision::deserialize(record.decision.as_ref()?).ok()?;
    let mut enforced = record.policies.iter().filter(|policy| policy.mode == Mode::Enforce);
    let policy = enforced.rfind(|policy| policy.changes.iter().any(|change| change.starts_with("capacity:")))?;
    (record.input["maxRunners"].as_u64() > Some(decision.capacity.into())).then(|| Cap {
        jobs: decision.capacity.into(),
        policy: policy.name.clone(),
        reason: policy.reason.clone().unwrap_or_default(),
    })
}
