//! Whatever a guest does in a call, the host gets a failure that explains it.

use paddock_policy::*;
use serde_json::{Value, json};

use crate::guests::*;

fn failure(settings: Value) -> Failure {
    site(settings).labels(&LabelsInput::default()).result.unwrap_err()
}

#[test]
fn an_endless_loop_runs_out_of_fuel_in_every_hook() {
    let chain = site(json!({"then": "loop"}));
    for input in default_inputs() {
        let outcome = chain.decide(&input);
        let failure = outcome.result.unwrap_err();
        assert_eq!((failure.kind, failure.hook), (FailureKind::Fuel, input.hook()));
        assert_eq!(failure.limit.as_deref(), Some("50000000 fuel"));
        assert_says(&failure.to_string(), &["policy site", input.hook().as_str(), "look for a loop"]);
        assert_eq!(outcome.record.policies[1].usage.fuel, limits::FUEL);
    }
}

#[test]
fn bulk_memory_work_costs_fuel_by_its_size() {
    let fill = "(memory.fill (i32.const 0) (i32.const 0) (i32.const 8000000))".repeat(10);
    let body = format!("(drop (memory.grow (i32.const 200))) {fill}");
    let failure = Handmade { body: &body, ..Default::default() }.ask().result.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Fuel);
}

#[test]
fn a_memory_bomb_stops_at_the_limit() {
    let outcome = site(json!({"then": "allocate"})).labels(&LabelsInput::default());
    let failure = outcome.result.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Memory);
    assert_eq!(failure.limit.as_deref(), Some("16 MiB of memory"));
    let used = outcome.record.policies[1].usage.memory_bytes as usize;
    assert!((limits::MEMORY_BYTES / 2..=limits::MEMORY_BYTES).contains(&used), "{used}");
}

#[test]
fn the_memory_limit_is_for_all_memories_together() {
    let grow = |pages| {
        let body = format!("(drop (memory.grow (i32.const 127))) (drop (memory.grow $b (i32.const {pages})))");
        Handmade { items: "(memory $b 0)", body: &body, ..Default::default() }.ask().result
    };
    assert!(grow(128).is_ok());
    assert_eq!(grow(129).unwrap_err().kind, FailureKind::Memory);
}

#[test]
fn a_table_bomb_is_a_memory_failure() {
    let body = "(drop (table.grow $t (ref.null func) (i32.const 1000000)))";
    let outcome = Handmade { items: "(table $t 0 funcref)", body, ..Default::default() }.ask();
    assert_eq!(outcome.result.unwrap_err().kind, FailureKind::Memory);
}

#[test]
fn a_stack_bomb_is_stopped_on_either_stack() {
    let native = Handmade { items: "(func $down call $down)", body: "call $down", ..Default::default() };
    let native = native.ask().result.unwrap_err();
    assert_eq!((native.kind, native.limit.as_deref()), (FailureKind::Stack, Some("256 KiB of stack")));
    assert_eq!(failure(json!({"then": "recurse"})).kind, FailureKind::Stack);
    assert_says(&failure(json!({"then": "recurseWithLargeFrames"})).message, &["stack overflow", "recursion"]);
}

#[test]
fn a_panic_keeps_its_message_and_place() {
    let failure = failure(json!({"then": {"panic": "no cost centre"}}));
    assert_eq!(failure.kind, FailureKind::Panic);
    assert_says(&failure.message, &["no cost centre", "puppet/src/lib.rs:"]);
}

#[test]
fn a_returned_error_and_a_bare_trap_are_told_apart() {
    let returned = failure(json!({"then": {"fail": "set a team"}}));
    assert_eq!(returned.kind, FailureKind::Error);
    assert_says(&returned.message, &["set a team"]);
    let trapped = Handmade { body: "unreachable", ..Default::default() }.ask().result.unwrap_err();
    assert_eq!(trapped.kind, FailureKind::Trap);
    assert_says(&trapped.message, &["unreachable", "paddock policy run"]);
}

#[test]
fn a_result_that_points_nowhere_is_a_trap() {
    let outcome = Handmade { body: "(return (i32.const -4))", ..Default::default() }.ask();
    assert_eq!(outcome.result.unwrap_err().kind, FailureKind::Trap);
}

#[test]
fn a_huge_result_is_refused() {
    for settings in [json!({"then": {"sayBytes": 4 << 20}}), json!({"bulk": 70})] {
        let failure = failure(settings);
        assert_eq!(failure.kind, FailureKind::ResultSize);
        assert_eq!(failure.limit.as_deref(), Some("64 KiB for a result"));
    }
    assert!(site(json!({"bulk": 60})).labels(&LabelsInput::default()).result.is_ok());
}

#[test]
fn a_log_flood_is_cut_off() {
    let log =
        |lines, bytes| site(json!({"then": {"log": {"lines": lines, "bytes": bytes}}})).labels(&LabelsInput::default());
    let within = log(64, 256);
    assert!(within.result.is_ok());
    assert_eq!((within.logs[0].policy.as_str(), within.logs[0].level.as_str()), ("site", "warn"));
    for (flood, kept) in [(log(1_000_000, 1), 64), (log(10, 10_000), 1)] {
        assert_eq!(flood.result.unwrap_err().kind, FailureKind::LogSize);
        assert_eq!(flood.logs.len(), kept);
    }
}

#[test]
fn work_pushed_onto_the_host_is_bounded_too() {
    assert_eq!(failure(json!({"then": "pesterHost"})).kind, FailureKind::HostCalls);
}

#[test]
fn a_guests_text_cannot_drive_a_terminal() {
    let text = "a\u{1b}[2J\nb\u{202e}";
    let shown = r"a\u{1b}[2J b\u{202e}";
    for settings in [json!({"then": {"panic": text}}), json!({"then": {"fail": text}}), json!({"labels": [[text, ""]]})]
    {
        assert_says(&failure(settings).message, &[shown]);
    }
    let record =
        site(json!({"annotations": [["note", text]], "then": {"say": text}})).labels(&LabelsInput::default()).record;
    assert_eq!(record.reason(), Some(shown));
    assert_says(&record.policies[1].changes[0], &[shown]);
}

#[test]
fn labels_that_kubernetes_would_refuse_are_failures() {
    let long = "x".repeat(64);
    for (key, value) in [
        ("", "a"),
        ("a b", "a"),
        ("Example.com/a", "a"),
        ("a/b/c", "a"),
        (&long, "a"),
        ("a", "“b”"),
        ("a", "-b"),
        ("a", &long),
    ] {
        assert_eq!(failure(json!({"labels": [[key, value]]})).kind, FailureKind::InvalidLabel, "{key}={value}");
    }
    assert_eq!(failure(json!({"annotations": [["a b", "c"]]})).kind, FailureKind::InvalidLabel);
    let valid = json!({"labels": [["a.b/C_d.e", ""], ["a", &long[1..]]], "annotations": [["a", "“any” text"]]});
    assert_eq!(site(valid).labels(&LabelsInput::default()).result.unwrap().labels.len(), 2);
}

#[test]
fn reserved_keys_are_out_of_reach() {
    for key in [
        "paddock/owner",
        "actions.github.com/scale-set-name",
        "actions-ephemeral-runner",
        "pod-template-hash",
        "runner-pod",
        "runner-scale-set-id",
        "app.kubernetes.io/component",
        "app.kubernetes.io/part-of",
    ] {
        for map in ["labels", "annotations"] {
            let failure = failure(json!({map: [[key, "x"]]}));
            assert_eq!(failure.kind, FailureKind::ReservedKey);
            assert_says(&failure.message, &[key]);
        }
    }
}

#[test]
fn an_invalid_name_is_a_failure_and_a_long_one_is_not() {
    let name = |name: &str| site(json!({"name": name})).naming(&NamingInput::default()).result;
    for invalid in ["", "Acme", "x86_64", "-a", "a-", "a..b", "a.-b", &"a".repeat(254)] {
        assert_eq!(name(invalid).unwrap_err().kind, FailureKind::InvalidName, "{invalid}");
    }
    assert_eq!(name(&"a".repeat(253)).unwrap().name.len(), 253);
}

#[test]
fn an_order_that_would_deadlock_is_a_failure() {
    let input = deletion(&["a", "b", "c"], &[("a", "b")]);
    for order in [json!([[1, 0]]), json!([[2, 2]]), json!([[1, 2], [2, 0]])] {
        let failure = site(json!({"order": order})).deletion(&input).result.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Deadlock);
        assert_says(&failure.message, &["cycle", "prefer_order"]);
    }
    let each_fine_alone = chain([puppet("one", json!({"order": [[1, 2]]})), puppet("two", json!({"order": [[2, 0]]}))]);
    assert_eq!(each_fine_alone.deletion(&input).result.unwrap_err().policy, "two");
}

#[test]
fn an_unusable_rollout_is_a_failure() {
    for settings in [json!({"batchSize": 0}), json!({"waitUntil": i64::MAX})] {
        let failure = site(settings).rollout(&RolloutInput::default()).result.unwrap_err();
        assert_eq!(failure.kind, FailureKind::InvalidDecision);
    }
}

#[test]
fn a_change_without_a_reason_is_a_failure() {
    for then in [json!("pass"), json!({"say": " "})] {
        assert_eq!(failure(json!({"labels": [["a", "b"]], "then": then})).kind, FailureKind::InvalidDecision);
    }
}

#[test]
fn each_call_has_a_fresh_instance() {
    let guest = Handmade {
        items: "(global $called (mut i32) (i32.const 0))",
        body: "(if (global.get $called) (then unreachable)) (global.set $called (i32.const 1))",
        ..Default::default()
    };
    let chain = chain([Policy::new("once", load(&guest.build()).unwrap(), Value::Null).unwrap()]);
    for _ in 0..2 {
        assert_eq!(chain.naming(&NamingInput::default()).result.unwrap().name, "example-listener");
    }
}
