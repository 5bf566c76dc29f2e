//! Orders of events that take too many coincidences for a storm to meet them often.

use std::time::Duration;

use paddock_api::Kind;
use tokio::time::sleep;

use crate::{
    faults::Rig,
    run::{Run, simulate},
    tenant::Step,
};

/// Runs `script` on a scale set that has come up with these limits, and then lifts all faults.
fn survives(min: u32, max: u32, script: impl AsyncFnOnce(&Run)) {
    let report = simulate(0, async |run| {
        run.sim.world().install("red", min, max, true);
        sleep(Duration::from_secs(10)).await;
        script(run).await;
        run.sim.world().weather = Default::default();
        run.settle().await;
    });
    assert_eq!(report.failure(""), None, "{}", report.trace.join("\n"));
}

impl Run {
    async fn step(&self, step: Step, seconds_after: u64) {
        self.sim.world().take_step(0, step);
        sleep(Duration::from_secs(seconds_after)).await;
    }

    fn rig(&self, calls: &[(&'static str, Rig)]) {
        self.sim.world().weather.rigged = calls.iter().copied().collect();
    }

    /// Leaves one failed removal in the controller's past.
    async fn fail_to_scale_down_for_a_moment(&self) {
        self.rig(&[("remove runner", Rig::Refused)]);
        self.step(Step::Limit { min: 0, max: 1 }, 3).await;
        self.step(Step::Limit { min: 1, max: 1 }, 1).await;
        self.rig(&[]);
        sleep(Duration::from_mins(5)).await;
    }
}

#[test]
fn a_pod_that_comes_and_goes_while_its_watch_is_down_is_replaced() {
    survives(0, 1, async |run| {
        run.sim.world().black_out(Kind::Pod);
        run.step(Step::Limit { min: 1, max: 1 }, 6).await;
        run.step(Step::Evict, 5).await;
        let mut world = run.sim.world();
        let pod = world.objects.of(Kind::Pod, "red").map(|(key, _)| key.clone()).next();
        pod.inspect(|pod| world.erase(pod));
    });
}

#[test]
fn a_pod_that_may_exist_counts_toward_the_maximum() {
    survives(0, 1, async |run| {
        run.sim.world().black_out(Kind::Pod);
        run.rig(&[("create Pod", Rig::ReplyLost), ("get Pod", Rig::Refused), ("remove runner", Rig::Refused)]);
        run.step(Step::Limit { min: 1, max: 1 }, 20).await;
    });
}

#[test]
fn a_runner_that_hangs_after_its_job_does_not_hold_up_deletion() {
    survives(1, 1, async |run| {
        run.sim.world().weather.hanging_runners = 100;
        run.step(Step::Job { seconds: 20 }, 5).await;
        run.step(Step::Uninstall { foreground: false }, 30).await;
    });
}

#[test]
fn a_runner_that_hangs_in_a_former_organisation_gives_up_its_place() {
    survives(1, 1, async |run| {
        run.sim.world().weather.hanging_runners = 100;
        run.step(Step::Job { seconds: 20 }, 5).await;
        run.step(Step::MoveToAnotherOrganisation, 30).await;
    });
}

#[test]
fn an_old_failure_is_no_reason_to_delete_a_pod_without_asking_github() {
    survives(1, 1, async |run| {
        run.fail_to_scale_down_for_a_moment().await;
        run.rig(&[("poll", Rig::Refused), ("poll ends", Rig::Refused)]);
        run.step(Step::Job { seconds: 60 }, 3).await;
        run.step(Step::MoveToAnotherOrganisation, 10).await;
    });
}

#[test]
fn an_old_failure_is_no_reason_to_leave_a_scale_set_on_github() {
    survives(0, 1, async |run| {
        run.rig(&[("close session", Rig::ReplyLost)]);
        run.step(Step::RotateToken { revoke_after: Duration::from_secs(5) }, 300).await;
        run.rig(&[("delete scale set", Rig::Refused)]);
        run.step(Step::MoveToAnotherOrganisation, 10).await;
    });
}

#[test]
fn a_new_token_also_cleans_up_in_a_former_organisation() {
    survives(1, 2, async |run| {
        run.step(Step::Job { seconds: 60 }, 5).await;
        run.step(Step::MoveToAnotherOrganisation, 10).await;
        run.step(Step::RotateToken { revoke_after: Duration::from_secs(5) }, 10).await;
    });
}

#[test]
fn a_status_that_lands_late_does_not_replace_a_later_one() {
    survives(0, 1, async |run| {
        for max in 2..8 {
            run.rig(&[("status AutoscalingRunnerSet", Rig::Late)]);
            run.step(Step::Limit { min: 0, max }, 1).await;
            run.rig(&[]);
            run.step(Step::Limit { min: 0, max: 1 }, 6).await;
        }
    });
}
