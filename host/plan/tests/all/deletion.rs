use jiff::{SignedDuration, Timestamp};
use paddock_api::{
    Kind, ObjectName,
    declaration::{Held, ReleaseRank},
};
use paddock_plan::{Action, Deletion, Steps};
use serde_json::json;

use crate::world::World;

/// Deletes a scale set that has one idle runner and one busy one, whose name it gives.
fn delete(decision: Option<Deletion>, github_is_down: bool) -> (World, String) {
    let mut world = World::new(2, 2);
    let busy = world.names(Kind::Pod).remove(0);
    world.message(1, 1, &[&busy], &[]);
    (world.decisions.deletion, world.github_is_down) = (decision, github_is_down);
    world.scale_set()["metadata"]["deletionTimestamp"] = json!(world.now);
    world.settle();
    (world, busy)
}

fn is_finished(world: &mut World) -> bool {
    world.scale_set()["metadata"]["finalizers"] == json!([])
}

#[test]
fn giving_up_on_github_removes_idle_runners_but_never_a_busy_one() {
    let (mut world, busy) = delete(Some(Deletion::default()), true);
    world.wait(119);
    assert_eq!(world.names(Kind::Pod).len(), 2);
    world.wait(1);
    world.wait(86_400);
    assert_eq!(world.names(Kind::Pod), [busy.as_str()]);
    world.exit(&busy);
    assert!(is_finished(&mut world));
}

#[test]
fn a_job_that_outlasts_an_outage_leaves_nothing_on_github() {
    let (mut world, busy) = delete(Some(Deletion::default()), true);
    world.wait(120);
    world.github_is_down = false;
    world.wait(3600);
    let done = world.exit(&busy);
    assert!(done.iter().any(|action| matches!(action, Action::Deregister(runner) if runner.name == busy)));
    assert!(done.iter().any(|action| matches!(action, Action::RemoveScaleSet(_))));
}

#[test]
fn a_session_that_cannot_be_closed_is_left_alone_until_the_drain_is_over() {
    let (mut world, busy) = delete(Some(Deletion::default()), true);
    let closes = |done: Vec<Action>| done.iter().any(|action| matches!(action, Action::CloseSession(_)));
    assert!(closes(world.wait(119)));
    assert!(!closes(world.wait(3600)));
    world.github_is_down = false;
    assert!(closes(world.exit(&busy)));
}

#[test]
fn a_runner_that_was_refused_as_busy_long_ago_is_still_removed_from_github() {
    let mut world = World::new(1, 1);
    let busy = world.names(Kind::Pod).remove(0);
    world.busy.push(busy.clone());
    world.decisions.deletion = Some(Deletion::default());
    world.scale_set()["metadata"]["deletionTimestamp"] = json!(world.now);
    world.settle();
    world.wait(3600);
    assert!(world.exit(&busy).iter().any(|action| matches!(action, Action::Deregister(_))));
}

#[test]
fn a_drain_deadline_ends_a_job() {
    let deadline = Deletion { drain_deadline: Some(SignedDuration::from_secs(60)), ..Deletion::default() };
    let (mut world, busy) = delete(Some(deadline), false);
    world.wait(59);
    assert_eq!(world.names(Kind::Pod), [busy]);
    world.wait(1);
    assert_eq!(world.names(Kind::Pod), [""; 0]);
    world.wait(10);
    assert!(is_finished(&mut world));
}

#[test]
fn a_failing_hook_holds_deletion_up_only_for_a_while() {
    let (mut world, busy) = delete(None, false);
    world.exit(&busy);
    assert_eq!(world.names(Kind::Pod).len(), 1);
    world.wait(30);
    assert!(is_finished(&mut world));
}

#[test]
fn the_hosts_own_order_keeps_its_constraints_whichever_steps_are_done() {
    let held = [
        (ReleaseRank::Ordinary, Kind::Secret),
        (ReleaseRank::Ordinary, Kind::ServiceAccount),
        (ReleaseRank::ManagerBinding, Kind::RoleBinding),
        (ReleaseRank::ManagerRole, Kind::Role),
    ];
    let held = held.map(|(rank, kind)| Held { rank, object: ObjectName::new(kind, "held") });
    let steps = Steps::all(&held, Timestamp::UNIX_EPOCH).remaining;
    for (at, first) in steps.iter().enumerate() {
        assert!(!steps[at..].iter().any(|later| later.must_precede(first)), "{first}");
        for second in steps.iter().filter(|second| first.must_precede(second)) {
            for third in steps.iter().filter(|third| second.must_precede(third)) {
                assert!(first.must_precede(third), "{first}, {second}, {third}");
            }
        }
    }
}
