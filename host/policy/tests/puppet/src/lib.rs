//! A guest that does what its settings say, in whichever hook is asked, however unwise.

#![allow(clippy::panic, reason = "the engine must contain it")]

use std::hint::black_box;

use paddock_sdk::prelude::*;
use paddock_sdk::time::Zone;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Puppet {
    /// Done after the amendments.
    then: Option<Act>,
    while_validating: Option<Act>,
    labels: Vec<(String, String)>,
    annotations: Vec<(String, String)>,
    /// Sets this many large annotations.
    bulk: u32,
    name: Option<String>,
    replace: bool,
    batch_size: Option<u32>,
    wait_until: Option<i64>,
    /// Pairs of positions.
    order: Vec<(usize, usize)>,
    drain_deadline: Option<Duration>,
    keep_on_github: bool,
    spare: Option<u32>,
    capacity: Option<u32>,
    ask_again_at: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Act {
    Loop,
    Allocate,
    Recurse,
    RecurseWithLargeFrames,
    PesterHost,
    Panic(String),
    Fail(String),
    Say(String),
    SayBytes(usize),
    Log {
        lines: u32,
        bytes: usize,
    },
    Pass,
    /// Logs all that the hook can see.
    Echo,
}

impl Act {
    fn perform(&self) -> Verdict {
        match self {
            Self::Loop => loop {
                black_box(());
            },
            Self::Allocate => loop {
                black_box(Vec::<u8>::with_capacity(1 << 20)).leak();
            },
            Self::Recurse => recurse(),
            Self::RecurseWithLargeFrames => recurse_with_large_frames(),
            Self::PesterHost => loop {
                Zone::utc().local(Instant::from_unix(0))?;
            },
            Self::Panic(message) => panic!("{message}"),
            Self::Fail(message) => return Err(message.as_str().into()),
            Self::Say(reason) => return because(reason),
            Self::SayBytes(bytes) => return because("x".repeat(*bytes)),
            Self::Log { lines, bytes } => (0..*lines).for_each(|_| log::warn("x".repeat(*bytes))),
            Self::Pass => return pass(),
            Self::Echo => {}
        }
        because("told to")
    }
}

/// Has no locals in memory, so that it is the native stack that runs out.
#[inline(never)]
fn recurse() {
    static AGAIN: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(true);
    if black_box(&AGAIN).load(std::sync::atomic::Ordering::Relaxed) {
        recurse();
        log::debug("not a tail call");
    }
}

#[inline(never)]
fn recurse_with_large_frames() {
    let frame = [0_u8; 64 << 10];
    if black_box(&frame)[0] == 0 {
        recurse_with_large_frames();
    }
    black_box(&frame);
}

impl Puppet {
    fn finish(&self, set: &ScaleSet, seen: impl FnOnce() -> String) -> Verdict {
        if let Some(Act::Echo) = self.then {
            let names = (set.namespace(), set.name(), set.github_name(), set.github_host());
            let scope = (set.enterprise(), set.organization(), set.repository(), set.runner_group());
            let metadata = (set.labels(), set.annotations(), set.namespace_labels());
            log::info(format!("{names:?} {scope:?} {metadata:?}"));
            log::info(seen());
        }
        self.then.as_ref().map_or_else(|| because("told to"), Act::perform)
    }
}

#[policy]
impl Policy for Puppet {
    fn validate(&self) -> Result<(), Error> {
        self.while_validating.iter().try_for_each(|act| act.perform().map(drop))
    }

    fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
        self.labels.iter().for_each(|(key, value)| decision.set_label(key, value));
        self.annotations.iter().for_each(|(key, value)| decision.set_annotation(key, value));
        (0..self.bulk).for_each(|n| decision.set_annotation(format!("bulk-{n}"), "x".repeat(1000)));
        self.finish(request.scale_set(), || {
            let job = request
                .job()
                .map(|job| (job.repository(), job.workflow_ref(), job.display_name(), job.event(), job.run_id()));
            format!("{:?} {job:?} {:?} {:?}", request.child(), decision.labels(), decision.annotations())
        })
    }

    fn naming(&self, request: &NamingRequest, decision: &mut NamingDecision) -> Verdict {
        self.name.iter().for_each(|name| decision.set_name(name));
        self.finish(request.scale_set(), || format!("{:?} {}", request.child(), decision.name()))
    }

    fn rollout(&self, request: &RolloutRequest, decision: &mut RolloutDecision) -> Verdict {
        if self.replace {
            decision.replace();
        }
        self.batch_size.iter().for_each(|runners| decision.set_batch_size(*runners));
        self.wait_until.iter().for_each(|at| decision.set_wait_until(Instant::from_unix(*at)));
        self.finish(request.scale_set(), || {
            let references: Vec<_> = request.changed_references().iter().map(|to| (to.kind(), to.name())).collect();
            let changes = (request.changes(), request.changed_labels(), request.changed_annotations(), references);
            let so_far = (decision.action(), decision.batch_size(), decision.reconnect(), decision.wait_until());
            format!("{} {changes:?} {so_far:?}", request.now())
        })
    }

    fn deletion(&self, request: &DeletionRequest, decision: &mut DeletionDecision) -> Verdict {
        let steps = request.steps();
        self.order.iter().for_each(|(before, after)| decision.order(&steps[*before], &steps[*after]));
        self.drain_deadline.iter().for_each(|deadline| decision.set_drain_deadline(*deadline));
        decision.set_keep_on_github(self.keep_on_github || decision.keep_on_github());
        self.finish(request.scale_set(), || {
            let object = |step: &Step| step.object().map(|it| (it.kind(), it.name(), it.labels(), it.annotations()));
            let steps: Vec<_> = steps.iter().map(|step| (step.id(), step.kind(), object(step))).collect();
            format!("{steps:?} {} {} {}", request.busy_runners(), request.elapsed(), request.namespace_terminating())
        })
    }

    fn scaling(&self, request: &ScalingRequest, decision: &mut ScalingDecision) -> Verdict {
        self.spare.iter().for_each(|runners| decision.set_spare_runners(*runners));
        self.capacity.iter().for_each(|jobs| decision.set_capacity(*jobs));
        self.ask_again_at.iter().for_each(|at| decision.ask_again_at(Instant::from_unix(*at)));
        self.finish(request.scale_set(), || {
            let jobs = (request.assigned_jobs(), request.running_jobs());
            let limits = (request.min_runners(), request.max_runners());
            let runners = (request.starting_runners(), request.idle_runners(), request.busy_runners());
            let so_far = (decision.spare_runners(), decision.capacity());
            format!("{} {jobs:?} {limits:?} {runners:?} {so_far:?}", request.now())
        })
    }
}
