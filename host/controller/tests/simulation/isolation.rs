//! A panic or a stall in one scale set's tasks stays there, and is restarted and counted.

use std::time::Duration;

use paddock_api::{Kind, keys};
use serde_json::json;
use tokio::time::sleep;

use crate::{faults::Sabotage, objects::Key, run::simulate, tenant::Step, world::World};

fn contained(call: &'static str, panics: bool) {
    let report = simulate(0, async |run| {
        {
            let mut world = run.sim.world();
            world.sabotage = Some(Sabotage { namespace: "red", call, panics });
            for (index, namespace) in ["red", "blue"].into_iter().enumerate() {
                world.install(namespace, 0, 2, true);
                world.take_step(index, Step::Job { seconds: 5 });
            }
            // The pass for a child whose scale set is gone asks the API server, so it can be made to hang.
            let marks = json!({"labels": {keys::SCALE_SET_UID: "lost"}, "annotations": {keys::OWNER_NAME: "lost"}});
            world.create(&Key::new(Kind::RunnerSet, "red", "orphan"), json!({"metadata": marks})).unwrap();
        }
        let of_blue =
            |world: &World| world.unsettled(true).into_iter().filter(|what| what.starts_with("blue")).collect();
        run.until(Duration::from_secs(40), of_blue).await;
        assert!(!run.sim.world().unsettled(true).is_empty(), "red does not notice the sabotage");

        run.sim.world().sabotage = None;
        if !panics {
            assert_eq!(run.restarts(), 0);
            sleep(Duration::from_mins(11)).await;
        }
        assert!(run.restarts() > 0);
        assert!(run.pulse.is_alive());
        run.settle().await;
    });
    assert_eq!(report.failure(""), None, "{}", report.trace.join("\n"));
    assert_eq!(report.trace.iter().filter(|line| line.contains("blue open session")).count(), 1);
}

#[test]
fn a_panic_in_a_pass_is_contained() {
    contained("get AutoscalingRunnerSet", true);
}

#[test]
fn a_panic_in_an_action_is_contained() {
    contained("find scale set", true);
}

#[test]
fn a_panic_in_a_listener_is_contained() {
    contained("open session", true);
}

#[test]
fn a_panic_while_following_a_secret_is_contained() {
    contained("watch Secret", true);
}

#[test]
fn a_stalled_pass_is_contained() {
    contained("get AutoscalingRunnerSet", false);
}

#[test]
fn a_stalled_action_is_contained() {
    contained("register runner", false);
}
