//! The host settles what policies ask for into a decision that is safe to act on.

use paddock_policy::*;
use proptest::prelude::*;
use serde_json::json;

use crate::guests::*;

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap()
}

#[test]
fn scaling_is_clamped_to_the_maximum() {
    let input = ScalingInput { max_runners: 5, ..Default::default() };
    let decision = site(json!({"spare": u32::MAX, "capacity": 6})).scaling(&input).result.unwrap();
    assert_eq!((decision.spare_runners, decision.capacity), (5, 5));
}

#[test]
fn the_earliest_time_to_ask_again_wins_and_is_never_in_the_past() {
    let ask = |one: i64, two: i64| {
        let policy = |name, time| puppet(name, json!({"askAgainAt": time, "then": "pass"}));
        let input = ScalingInput { now: at(100), ..Default::default() };
        chain([policy("one", one), policy("two", two)]).scaling(&input).result.unwrap().ask_again_at
    };
    assert_eq!(ask(200, 300), Some(at(200)));
    assert_eq!(ask(300, 200), Some(at(200)));
    assert_eq!(ask(100, 300), Some(at(101)));
}

#[test]
fn a_rollout_keeps_only_the_parts_that_have_an_effect() {
    let input = RolloutInput { now: at(100), ..Default::default() };
    assert_eq!(
        site(json!({"batchSize": 2, "waitUntil": 100})).rollout(&input).result.unwrap(),
        RolloutDecision::default()
    );
    let chain =
        chain([puppet("one", json!({"batchSize": 2, "waitUntil": 101})), puppet("two", json!({"replace": true}))]);
    let expected = RolloutDecision {
        action: RolloutAction::Replace,
        batch_size: Some(2),
        reconnect: false,
        wait_until: Some(at(101)),
    };
    assert_eq!(chain.rollout(&input).result.unwrap(), expected);
}

#[test]
fn a_constraint_moves_only_the_steps_that_it_must() {
    let input = deletion(&["a", "b", "c", "d"], &[("done-already", "a")]);
    let outcome = site(json!({"order": [[2, 1]], "drainDeadline": "2m", "keepOnGithub": true})).deletion(&input);
    assert_eq!(
        json!(outcome.result.unwrap()),
        json!({"order": ["a", "c", "b", "d"], "drainDeadlineSeconds": 120, "keepOnGithub": true})
    );
    assert!(outcome.record.policies[1].changes.contains(&"order: a, c, b, d".into()));
}

#[test]
fn a_deletion_input_that_contradicts_itself_reaches_no_policy() {
    let many: Vec<String> = (0..=limits::DELETION_STEPS).map(|n| n.to_string()).collect();
    let many: Vec<&str> = many.iter().map(String::as_str).collect();
    for input in [deletion(&["a", "a"], &[]), deletion(&["a", "b"], &[("a", "b"), ("b", "a")]), deletion(&many, &[])] {
        let outcome = chain([]).deletion(&input);
        assert_eq!(outcome.result.unwrap_err().kind, FailureKind::InvalidInput);
        assert!(outcome.record.policies.is_empty());
    }
    assert_eq!(chain([]).deletion(&deletion(&many[1..], &[])).result.unwrap().order, many[1..]);
}

/// Removes steps that wait for nothing, until none is left or none can go.
fn can_finish(mut pairs: Vec<(usize, usize)>) -> bool {
    while let Some(&(free, _)) = pairs.iter().find(|(first, _)| pairs.iter().all(|(_, second)| second != first)) {
        pairs.retain(|(first, _)| *first != free);
    }
    pairs.is_empty()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_constraints_give_an_order_that_keeps_them_or_a_deadlock(
        pairs in prop::collection::vec((0..6_usize, 0..6_usize), 0..7),
    ) {
        let ids = ["0", "1", "2", "3", "4", "5"];
        let result = site(json!({"order": pairs})).deletion(&deletion(&ids, &[("1", "4")])).result;
        let all = [pairs, vec![(1, 4)]].concat();
        prop_assert_eq!(result.is_ok(), can_finish(all.clone()));
        if let Ok(DeletionDecision { order, .. }) = result {
            let places = ids.map(|id| order.iter().position(|step| step == id).unwrap());
            prop_assert_eq!(order.len(), ids.len());
            prop_assert!(all.iter().all(|(before, after)| places[*before] < places[*after]));
        }
    }
}
