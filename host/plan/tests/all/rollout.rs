use jiff::{SignedDuration, Timestamp};
use paddock_api::Kind;
use paddock_plan::{Rollout, RolloutAction};
use serde_json::json;

use crate::world::World;

fn change_image(world: &mut World, action: RolloutAction, wait_until: Option<Timestamp>) {
    world.decisions.rollout = Some(Rollout { action, reconnect: false, wait_until, reason: "a test".into() });
    world.scale_set()["spec"]["template"]["spec"]["containers"][0]["image"] = json!("new");
    world.settle();
}

fn images(world: &World) -> (usize, usize) {
    (world.pods_with_image("old"), world.pods_with_image("new"))
}

#[test]
fn idle_runners_are_replaced_and_a_busy_one_finishes_within_the_maximum() {
    let mut world = World::new(3, 3);
    let busy = world.names(Kind::Pod).remove(0);
    world.message(1, 1, &[&busy], &[]);
    change_image(&mut world, RolloutAction::Replace { batch: None }, None);
    assert_eq!((images(&world), world.names(Kind::RunnerSet).len()), ((1, 2), 2));

    world.message(0, 0, &[], &[&busy]);
    world.exit(&busy);
    assert_eq!((images(&world), world.names(Kind::RunnerSet).len()), ((0, 3), 1));
}

#[test]
fn a_batch_waits_for_its_replacements_to_start() {
    let mut world = World::new(5, 5);
    change_image(&mut world, RolloutAction::Replace { batch: Some(2) }, None);
    assert_eq!(images(&world), (3, 2));
    world.start_pods();
    assert_eq!(images(&world), (1, 4));
}

#[test]
fn a_patch_reaches_new_runners_only() {
    let mut world = World::new(2, 5);
    change_image(&mut world, RolloutAction::Patch, None);
    world.message(1, 0, &[], &[]);
    assert_eq!(images(&world), (2, 1));
}

#[test]
fn a_held_rollout_serves_the_old_template_until_its_time() {
    let mut world = World::new(2, 5);
    let until = world.now + SignedDuration::from_secs(60);
    change_image(&mut world, RolloutAction::Replace { batch: None }, Some(until));
    world.message(1, 0, &[], &[]);
    assert_eq!(images(&world), (3, 0));
    world.wait(60);
    assert_eq!(images(&world), (0, 3));
}

#[test]
fn stored_decisions_serve_while_every_hook_fails() {
    let mut world = World::new(1, 5);
    world.decisions = Default::default();
    world.scale_set()["spec"]["template"]["spec"]["containers"][0]["image"] = json!("new");
    world.settle();
    world.message(2, 0, &[], &[]);
    assert_eq!(images(&world), (3, 0));
    assert!(world.names(Kind::Pod).iter().all(|name| name.starts_with("ci-runner-")));
}
