//! `paddock policy test` on case files.

use crate::PUPPET;
use crate::desk::{Desk, Ran};

const CASES: &str = "\
hook: labels
cases:
  - name: the centre is added
    input:
      scaleSet:
        labels: {team: ci, version: 1.10}
    expect:
      labels: {team: ci, version: 1.10, centre: 4711}
";

/// A built project, whose config entry ends with `extra`.
fn project(extra: &str) -> Desk {
    let desk = Desk::new();
    let settings = "{labels: [[centre, '4711']]}";
    let config = format!("policies:\n- name: site\n  module: policy.wasm\n  settings: {settings}\n{extra}");
    desk.write("policy.wasm", PUPPET).write("policies.yaml", config);
    desk
}

fn test(cases: impl AsRef<[u8]>) -> Ran {
    project("").write("cases/a.yaml", cases).policy(&["test", "--inputs", "0"])
}

#[test]
fn a_case_that_holds_passes_and_shows_its_cost_beside_the_limits() {
    let ran = test(CASES).gives(0, &["ok   labels: the centre is added", "fuel, of 50000000", "1 passed, 0 failed"]);
    let row: Vec<_> = ran.out.lines().find(|line| line.starts_with("site")).unwrap().split_whitespace().collect();
    assert!(row[2].parse::<u64>().unwrap() > 1000 && row[4].parse::<u64>().unwrap() >= 64, "{row:?}");
}

#[test]
fn a_wrong_expectation_gets_its_line_a_diff_and_each_policys_reason() {
    let diff = ["at ./cases/a.yaml:3", "-   centre: \"42\"", "+   centre: \"4711\"", "    team: ci", "): told to"];
    test(CASES.replace("4711", "42")).gives(1, &diff);
}

#[test]
fn a_label_that_the_case_does_not_expect_fails_it() {
    test(CASES.replace(", centre: 4711", "")).gives(1, &["+   centre"]);
}

#[test]
fn only_named_fields_are_checked_and_null_means_unset() {
    let cases = "
hook: rollout
settings: {waitUntil: 3600}
cases:
  - {name: one field, input: {changes: {template: true}}, expect: {action: replace}}
  - {name: another zone, expect: {waitUntil: '1970-01-01T02:00:00+01:00'}}
  - {name: not held, expect: {waitUntil: null}}
  - {name: own settings, settings: {}, expect: {waitUntil: null}}
";
    test(cases).gives(1, &["FAIL rollout: not held", "3 passed, 1 failed"]);
}

#[test]
fn reasons_and_failures_are_checked() {
    let cases = "
hook: naming
cases:
  - {name: reason, reason: told}
  - {name: by kind, settings: {name: Bad_Name}, fails: invalid-name}
  - {name: by words, settings: {then: {fail: no owner}}, fails: no owner}
  - {name: at load, settings: {nmae: x}, fails: settings}
  - {name: other reason, reason: asked}
  - {name: other failure, settings: {then: loop}, fails: panic}
  - {name: no failure, fails: panic}
  - {name: no decision, settings: {then: {panic: boom}}, expect: {name: x}}
";
    let ran = test(cases).gives(1, &["4 passed, 4 failed", "failed (fuel)", "boom"]);
    let passed: Vec<_> = ran.out.lines().filter_map(|line| line.strip_prefix("ok   naming: ")).collect();
    assert_eq!(passed, ["reason", "by kind", "by words", "at load"]);
}

#[test]
fn the_projects_policy_is_enforced_whatever_its_mode_and_match() {
    let desk = project("  mode: shadow\n  match: {namespaces: [elsewhere]}\n");
    desk.write("cases/a.yaml", CASES).policy(&["test", "--inputs", "0"]).gives(0, &["1 passed"]);
}

#[test]
fn a_config_that_leaves_the_projects_policy_out_is_refused() {
    project("").write("policies.yaml", "policies: []").policy(&["test"]).gives(2, &["does not list this project's"]);
}

#[test]
fn a_chain_of_bundled_policies_is_tested_without_a_project() {
    let desk = Desk::new();
    desk.write("policies.yaml", "policies: [{builtin: schedule, settings: {timeZone: UTC, spare: [{runners: 3}]}}]");
    desk.write("cases/a.yml", "{hook: scaling, cases: [{name: all day, expect: {spareRunners: 3}}]}");
    desk.policy(&["test", "--inputs", "0"]).gives(0, &["1 passed"]);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let clean = test(CASES).out;
    let utf16: Vec<u8> = format!("\u{feff}{CASES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let hook_last = format!("{}hook: labels", CASES.replace("hook: labels\n", ""));
    let texts = [format!("\u{feff}{}", CASES.replace('\n', "\r\n")), format!("# Ours\n---\n{CASES}---\n"), hook_last];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(test(saved).gives(0, &[]).out, clean);
    }
}

#[test]
fn a_mistake_in_a_file_names_its_line_and_cause() {
    for (from, to, message) in [
        ("scaleSet", "scaleset", "a.yaml:5:7: unknown field `scaleset`"),
        ("expect:\n      labels", "expect:\n      lables", "a.yaml:8:7: unknown field `lables`"),
        ("name: the", "name:\u{a0}the", "line 3 has a no-break space"),
        ("hook: labels", "hook: label", "a.yaml:1:7: unknown variant `label`"),
        ("labels: {team: ci, version: 1.10, centre: 4711}", "{}", "a.yaml:3: this case checks nothing"),
        ("    expect:", "    fails: panic\n    expect:", "a.yaml:3: a failure has no decision"),
        ("    expect:", "    reason: ''\n    expect:", "a.yaml:3: an empty `reason`"),
    ] {
        test(CASES.replace(from, to)).gives(2, &[message]);
    }
}

#[test]
fn running_nothing_is_no_success() {
    test("# to do\n").gives(2, &["a.yaml holds no cases", "no case or law to run"]);
    project("").write("cases/a.yaml", CASES).policy(&["test", "--only", "nonesuch"]).gives(2, &["no case or law"]);
}

#[test]
fn a_cases_text_cannot_move_the_terminal() {
    let ran = test(CASES.replace("the centre is added", r#""\e[2Jgone\nok""#)).gives(0, &["\\u{1b}[2Jgone ok"]);
    assert!(!ran.out.contains('\x1b'));
}
