//! `paddock policy test` on generated inputs.

use crate::PUPPET;
use crate::desk::{Desk, Ran};

fn laws(settings: &str, only: &str) -> Ran {
    let desk = Desk::new();
    desk.write("policies.yaml", format!("policies: [{{name: site, module: policy.wasm, settings: {settings}}}]"));
    desk.write("policy.wasm", PUPPET).policy(&["test", "--inputs", "32", "--only", only])
}

#[test]
fn the_bundled_policies_keep_every_law() {
    let config = "
policies:
  - builtin: argocd
  - {builtin: flux, settings: {drainDeadline: 4m, replaceOnReconcile: true}}
  - builtin: schedule
    settings:
      timeZone: Europe/Berlin
      spare: [{from: '08:00', to: '18:00', runners: 5}]
      maintenance: [{days: [sat]}]
";
    Desk::new().write("policies.yaml", config).policy(&["test", "--inputs", "64"]).gives(0, &["5 passed"]);
    Desk::new().write("policies.yaml", "").policy(&["test", "--inputs", "64"]).gives(0, &["7 passed"]);
}

#[test]
fn each_law_catches_a_policy_that_breaks_it() {
    for (settings, law, evidence) in [
        ("{labels: [[team, not valid]]}", "labels are valid", "(invalid-label)"),
        ("{name: Not_Valid}", "names are valid", "(invalid-name)"),
        ("{name: same}", "names are distinct", "are both `same`"),
        ("{replace: true}", "no rollout when nothing changed", "the decision is to replace"),
        ("{batchSize: 0}", "every change is decided", "(invalid-decision)"),
        ("{order: [[0, 0]]}", "deletion can finish", "(deadlock)"),
        ("{then: {panic: boom}}", "every demand is decided", "boom"),
    ] {
        laws(settings, law).gives(1, &[&format!("FAIL law: {law}"), evidence, "0 passed, 1 failed"]);
    }
}

#[test]
fn a_failing_input_is_shrunk_and_the_same_on_each_run() {
    let run = || laws("{labels: [[team, not valid]]}", "labels").gives(1, &["child: listener"]).out;
    let report = run();
    assert!(!report.contains("labels:") && !report.contains("annotations:"), "{report}");
    assert_eq!(report, run());
}

#[test]
fn an_error_that_the_policy_chose_is_counted_but_breaks_no_law() {
    laws("{then: {fail: no cost centre}}", "labels").gives(0, &["(32 inputs; 32 got an error)"]);
}
