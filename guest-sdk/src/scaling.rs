use crate::ScaleSet;
use crate::bindings::wit::scaling_types as host;
use crate::time::Instant;

/// Says how much demand there is, and how many runners.
#[derive(Debug)]
pub struct ScalingRequest<'a> {
    pub(crate) host: &'a host::Request,
    pub(crate) scale_set: ScaleSet,
}

impl ScalingRequest<'_> {
    /// The scale set that the decision is for.
    pub fn scale_set(&self) -> &ScaleSet {
        &self.scale_set
    }

    /// The time of the request.
    pub fn now(&self) -> Instant {
        Instant::from_unix(self.host.now())
    }

    /// Jobs that GitHub has given to this scale set, running ones included.
    pub fn assigned_jobs(&self) -> u32 {
        self.host.assigned_jobs()
    }

    /// Jobs that a runner has started.
    pub fn running_jobs(&self) -> u32 {
        self.host.running_jobs()
    }

    /// The declared `minRunners`.
    pub fn min_runners(&self) -> u32 {
        self.host.min_runners()
    }

    /// The declared `maxRunners`, or `i32::MAX` if there is none.
    pub fn max_runners(&self) -> u32 {
        self.host.max_runners()
    }

    /// Runners that cannot take a job yet.
    pub fn starting_runners(&self) -> u32 {
        self.host.starting_runners()
    }

    /// Runners that wait for a job.
    pub fn idle_runners(&self) -> u32 {
        self.host.idle_runners()
    }

    /// Runners that have a job.
    pub fn busy_runners(&self) -> u32 {
        self.host.busy_runners()
    }
}

/// The host keeps `min(spare runners + assigned jobs, maxRunners)` runners.
#[derive(Debug)]
pub struct ScalingDecision<'a>(pub(crate) &'a host::Decision);

impl ScalingDecision<'_> {
    /// Runners kept beyond the assigned jobs. `default` gives `minRunners`.
    pub fn spare_runners(&self) -> u32 {
        self.0.spare_runners()
    }

    /// May be below `minRunners`. The host clamps it to `maxRunners`.
    pub fn set_spare_runners(&mut self, runners: u32) {
        self.0.set_spare_runners(runners);
    }

    /// How many jobs GitHub is told that the scale set can hold. `default` gives `maxRunners`.
    pub fn capacity(&self) -> u32 {
        self.0.capacity()
    }

    /// Zero takes no new jobs. The host clamps it to `maxRunners`.
    pub fn set_capacity(&mut self, jobs: u32) {
        self.0.set_capacity(jobs);
    }

    /// Has the hook asked again at this time even if nothing changes, as a decision that depends
    /// on the time needs. The earliest time in the chain wins. It can go with [`pass`](crate::pass).
    pub fn ask_again_at(&mut self, time: Instant) {
        self.0.ask_again_at(time.unix());
    }
}
