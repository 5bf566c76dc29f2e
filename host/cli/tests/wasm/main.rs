//! Policies built from source by the built `paddock`. All share one target directory.

#[path = "../all/desk.rs"]
mod desk;

use std::fs;
use std::path::Path;

use desk::{Desk, Ran};

const LIMIT_BYTES: u64 = 150 * 1024;

#[test]
fn a_new_project_passes_both_kinds_of_test_and_fits_a_config_map() {
    let desk = Desk::new();
    desk.policy(&["new", "fresh"]).gives(0, &[]);
    // As after an upgrade of paddock.
    fs::remove_dir_all(desk.path("fresh/.paddock/sdk")).unwrap();
    let ran = desk.policy(&["test", "fresh"]).gives(0, &["4 passed, 0 failed"]);
    assert!(!ran.err.contains("warning"), "{}", ran.err);
    assert!(fs::metadata(desk.path("fresh/policy.wasm")).unwrap().len() < LIMIT_BYTES);

    let mut cargo = desk.command("cargo");
    cargo.arg("test").current_dir(desk.path("fresh")).env("PADDOCK", env!("CARGO_BIN_EXE_paddock"));
    Ran::of(&mut cargo).gives(0, &["every_child_gets_the_default_team ... ok"]);

    desk.write("fresh/src/lib.rs", "fn broken(");
    assert_eq!(desk.policy(&["pack", "fresh"]).gives(2, &["src/lib.rs:1", "does not build"]).out, "");
}

#[test]
fn the_laws_find_a_fault_behind_a_key_that_only_a_case_names() {
    let policy = r#"
        use paddock_sdk::prelude::*;
        #[derive(Deserialize)]
        struct Owner;
        #[policy]
        impl Policy for Owner {
            fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
                let Some(owner) = request.scale_set().annotation("acme.example/owner") else { return pass() };
                decision.set_label("owner", owner);
                because("it has an owner")
            }
        }"#;
    let cases = "
hook: labels
cases:
  - {name: owner, input: {scaleSet: {annotations: {acme.example/owner: ann}}}, expect: {labels: {owner: ann}}}";
    let desk = Desk::new();
    desk.policy(&["new", "careless"]).gives(0, &[]);
    fs::remove_file(desk.path("careless/policies.yaml")).unwrap();
    desk.write("careless/src/lib.rs", policy).write("careless/cases/labels.yaml", cases);
    desk.policy(&["test", "careless"])
        .gives(1, &["ok   labels: owner", "FAIL law: labels are valid", "acme.example/owner: "]);

    desk.write("careless/src/lib.rs", policy.replace(", owner);", ", to_label_value(owner));"));
    desk.policy(&["test", "careless"]).gives(0, &["2 passed"]);
}

#[test]
fn each_example_is_short_and_small_and_passes_its_cases_and_the_laws() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    for (name, hook) in [("cost-centre", "labels"), ("listener-names", "naming"), ("release-freeze", "rollout")] {
        let example = examples.join(name);
        Desk::new().policy(&["test", example.to_str().unwrap()]).gives(0, &[&format!("ok   {hook}: "), "ok   law: "]);
        assert!(fs::metadata(example.join("policy.wasm")).unwrap().len() < LIMIT_BYTES);
        assert!(fs::read_to_string(example.join("src/lib.rs")).unwrap().lines().count() < 30, "{name}");
    }
}
