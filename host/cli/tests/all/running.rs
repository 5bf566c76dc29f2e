//! `paddock policy run`.

use serde_json::{Value, json};

use crate::PUPPET;
use crate::desk::Desk;

#[test]
fn a_bundled_policy_is_asked_with_an_input_and_settings() {
    let desk = Desk::new();
    desk.write("in.yaml", "scaleSet: {labels: {kustomize.toolkit.fluxcd.io/name: apps}}");
    let arguments = ["run", "flux", "deletion", "-f", "in.yaml", "--settings", "{drainDeadline: 2m}", "-o", "json"];
    let record: Value = serde_json::from_str(&desk.policy(&arguments).gives(0, &[]).out).unwrap();
    assert_eq!(
        (&record["decision"]["drainDeadlineSeconds"], &record["policies"][1]["name"]),
        (&json!(120), &json!("flux"))
    );
}

#[test]
fn each_policys_changes_and_log_are_shown() {
    let arguments = ["run", "site.wasm", "scaling", "--settings", "{spare: 2, then: {log: {lines: 1, bytes: 3}}}"];
    let phrases = ["default (", "site (", "spareRunners: 0 -> 2", "log of site, warn: xxx", "  spareRunners: 2"];
    Desk::new().write("site.wasm", PUPPET).policy(&arguments).gives(0, &phrases);
}

#[test]
fn a_failure_exits_with_1_and_a_mistake_with_2() {
    let desk = Desk::new();
    desk.write("site.wasm", PUPPET).write("in.yaml", "\nchild: job");
    desk.policy(&["run", "site.wasm", "labels", "--settings", "then: allocate"])
        .gives(1, &["failed (memory)", "16 MiB"]);
    desk.policy(&["run", "site.wasm", "labels", "-f", "in.yaml"]).gives(2, &["in.yaml:2:8", "`job`"]);
    desk.policy(&["run", "argo", "labels"]).gives(2, &["argo does not exist", "argocd"]);
    desk.policy(&["run", "schedule", "scaling"]).gives(2, &["needs settings", "timeZone"]);
}
