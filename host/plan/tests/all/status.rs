use jiff::SignedDuration;
use paddock_api::Kind;
use serde_json::Value;

use crate::world::World;

#[test]
fn a_starting_runners_status_waits_while_launches_queue() {
    let mut world = World::new(0, 100);
    world.message(1, 0, &[], &[]);
    let first = world.names(Kind::Runner).remove(0);
    world.held_launches = Some(Vec::new());
    world.message(100, 0, &[], &[]);
    world.wait(5);
    assert_eq!(world.runner_phase(&first), Value::Null);
    world.release_launches();
    assert_eq!(world.runner_phase(&first), "Pending");
}

#[test]
fn a_runner_that_is_about_to_take_a_job_is_not_first_written_as_idle() {
    let mut world = World::new(0, 5);
    world.message(2, 0, &[], &[]);
    world.wait(5);
    world.start_pods();
    let [quick, slow] = world.names(Kind::Runner).try_into().unwrap();
    world.message(2, 1, &[&quick], &[]);
    assert_eq!([world.runner_phase(&quick), world.runner_phase(&slow)], ["Running", "Pending"]);
    world.wait(30);
    assert_eq!(world.runner_phase(&slow), "Running");
}

#[test]
fn counts_are_written_less_often_while_the_api_server_is_slow() {
    for (lag, seconds) in [(0, 1), (500, 10), (5000, 30)] {
        let mut world = World::new(0, 0);
        world.wait(60);
        world.status_lag = SignedDuration::from_millis(lag);
        world.message(1, 0, &[], &[]);
        world.message(2, 0, &[], &[]);
        world.wait(seconds - 1);
        assert_eq!(world.scale_set()["status"]["assignedJobs"], 1, "a lag of {lag} ms");
        world.wait(1);
        assert_eq!(world.scale_set()["status"]["assignedJobs"], 2, "a lag of {lag} ms");
    }
}
