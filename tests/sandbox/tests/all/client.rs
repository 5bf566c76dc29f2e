//! What the simulator's tests ask it with.

pub(crate) use paddock_sandbox::by_hand::*;
use serde_json::Value;

pub(crate) fn assert_exception((status, body): (u16, Value), expected: u16, name: &str) {
    assert_eq!(status, expected, "{body}");
    assert!(body["typeName"].as_str().is_some_and(|full| full.contains(name)), "{body}");
}
