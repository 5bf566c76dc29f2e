use jiff::SignedDuration;
use paddock_api::Kind;
use paddock_plan::{Failure, FailureClass, Scaling};
use serde_json::json;

use crate::world::World;

#[test]
fn runners_are_the_spares_plus_the_jobs_up_to_the_maximum() {
    for (min, max, jobs, runners) in
        [(0, 5, 0, 0), (2, 5, 0, 2), (2, 5, 2, 4), (2, 5, 9, 5), (0, 0, 3, 0), (0, 90, 70, 70)]
    {
        let mut world = World::new(min, max);
        world.message(jobs, 0, &[], &[]);
        assert_eq!(world.names(Kind::Pod).len(), runners, "min {min}, max {max}, {jobs} jobs");
    }
}

#[test]
fn a_policy_cannot_ask_for_more_than_the_maximum() {
    let mut world = World::new(0, 3);
    world.decisions.scaling = Some(Scaling { spare: 10, capacity: 10 });
    world.settle();
    assert_eq!(world.names(Kind::Pod).len(), 3);
}

#[test]
fn once_converged_nothing_more_is_planned() {
    let mut world = World::new(2, 5);
    world.wait(5);
    world.wait(5);
    assert_eq!(world.wait(3600), []);
}

#[test]
fn an_exit_and_its_completion_give_no_surplus_runner_in_either_order() {
    for exit_first in [true, false] {
        let mut world = World::new(0, 5);
        world.message(1, 0, &[], &[]);
        world.start_pods();
        let runner = world.names(Kind::Pod).remove(0);
        world.message(1, 1, &[&runner], &[]);
        if exit_first {
            world.exit(&runner);
            assert_eq!(world.names(Kind::Pod), [""; 0]);
            world.message(0, 0, &[], &[&runner]);
        } else {
            world.message(0, 0, &[], &[&runner]);
            world.exit(&runner);
        }
        assert_eq!(world.names(Kind::Runner), [""; 0]);
    }
}

#[test]
fn a_runner_that_took_a_job_unheard_of_survives_scaling_down() {
    let mut world = World::new(3, 3);
    let busy = world.names(Kind::Pod).remove(1);
    world.busy.push(busy.clone());
    world.scale_set()["spec"]["minRunners"] = json!(0);
    world.settle();
    world.wait(2);
    assert_eq!(world.names(Kind::Pod), [busy]);
}

#[test]
fn a_runner_that_github_calls_busy_lives_on_whatever_a_message_said() {
    let mut world = World::new(1, 1);
    let runner = world.names(Kind::Pod).remove(0);
    world.message(0, 0, &[], &[&runner]);
    world.busy.push(runner.clone());
    for _ in 0..3 {
        world.wait(3600);
    }
    assert_eq!(world.names(Kind::Pod), [runner]);
}

#[test]
fn invalid_limits_leave_the_last_good_ones_in_force() {
    let mut world = World::new(1, 2);
    world.scale_set()["spec"]["minRunners"] = json!(9);
    world.message(5, 0, &[], &[]);
    assert_eq!(world.names(Kind::Pod).len(), 2);
    assert_eq!(world.scale_set()["status"]["conditions"][0]["reason"], "InvalidSpec");
}

#[test]
fn the_longest_pause_that_a_server_asks_for_outlasts_launches_that_succeed() {
    for class in [FailureClass::ApiThrottled, FailureClass::RateLimited] {
        let mut world = World::new(0, 10);
        world.held_launches = Some(Vec::new());
        world.message(10, 0, &[], &[]);
        world.fail_a_launch(Failure::new(FailureClass::GitHubUnavailable, "no answer"));
        for seconds in [2, 8, 1] {
            let retry_after = Some(SignedDuration::from_secs(seconds));
            world.fail_a_launch(Failure { retry_after, ..Failure::new(class, "too many") });
        }
        world.release_launches();
        world.wait(7);
        assert_eq!(world.names(Kind::Pod).len(), 6, "{class:?}");
        world.wait(1);
        assert_eq!(world.names(Kind::Pod).len(), 10, "{class:?}");
    }
}

#[test]
fn a_launch_that_succeeds_ends_the_back_off_of_one_that_failed() {
    let mut world = World::new(0, 10);
    world.held_launches = Some(Vec::new());
    world.message(10, 0, &[], &[]);
    world.fail_a_launch(Failure::new(FailureClass::GitHubUnavailable, "no answer"));
    world.release_launches();
    assert_eq!(world.names(Kind::Pod).len(), 10);
}
