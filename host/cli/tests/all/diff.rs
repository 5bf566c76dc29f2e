//! `paddock policy diff` over manifest files.

use crate::PUPPET;
use crate::desk::{Desk, Ran};

const FLEET: &str = "\
# Source: a chart
---
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata:
  name: ci
  namespace: team-a
  labels: {team: a, argocd.argoproj.io/instance: ci}
  annotations:
    actions.github.com/cleanup-github-secret-name: github
    actions.github.com/cleanup-no-permission-service-account-name: runner
spec:
  githubConfigUrl: https://github.com/acme
  githubConfigSecret: github
  minRunners: 1
  template: {spec: {containers: [{name: runner, image: runner}]}}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: runner, namespace: team-a, annotations: {argocd.argoproj.io/sync-wave: '5'}}
  - apiVersion: actions.github.com/v1alpha1
    kind: AutoscalingRunnerSet
    metadata: {name: gpu, annotations: null}
    spec:
      githubConfigUrl: https://github.com/acme
      githubConfigSecret: github
      template: {metadata: {labels: {centre: own}}, spec: {containers: [{name: runner, image: runner}]}}
---
";

fn diff_over(fleet: impl AsRef<[u8]>, entry: &str) -> Ran {
    let desk = Desk::new();
    desk.write("fleet/all.yaml", fleet).write("site.wasm", PUPPET).write("new.yaml", format!("policies: [{entry}]"));
    desk.policy(&["diff", "default", "new.yaml", "-f", "fleet", "--at", "2027-01-04T09:00:00Z"])
}

fn diff(rest: &str) -> Ran {
    diff_over(FLEET, &format!("{{name: site, module: site.wasm, {rest}}}"))
}

#[test]
fn chains_that_decide_alike_differ_in_nothing() {
    diff("settings: {}").gives(0, &["0 of 2 scale sets affected."]);
    diff("mode: shadow, settings: {spare: 9}").gives(0, &["0 of 2", "site is in shadow mode"]);
}

#[test]
fn labels_are_shown_as_children_would_carry_them() {
    diff("settings: {labels: [[centre, c1], [team, b]]}").gives(
        1,
        &[
            "team-a/ci\n  metadata of listener, runner-set, runner, pod, secret\n    - label team=a\n    + label centre=c1\n",
            // The template's own label wins.
            "  metadata of pod\n    + label team=b\n\n",
            "The swap itself replaces no runner",
        ],
    );
}

#[test]
fn names_are_shown_as_the_host_would_shorten_them() {
    let ran = diff(&format!("settings: {{name: {}}}", "n".repeat(70)));
    ran.gives(1, &["- ci-listener\n", &format!("- ci-runner-xxxxxxxx\n    + {}-xxxxxxxx\n", "n".repeat(45))]);
}

#[test]
fn rollouts_scaling_and_deletion_are_compared_for_the_sets_that_match() {
    let settings = "{replace: true, batchSize: 2, spare: 3, drainDeadline: 1m, keepOnGithub: true}";
    let phrases = [
        "on a change of template, proxy, CA\n    - replace idle runners\n    + replace idle runners, 2 at a time",
        "on a change of limits, credentials, a Secret of the template, a typical label, a typical annotation\n",
        "scaling at 2027-01-04T09:00:00Z\n    - spare runners: 1\n    - runners: 1\n    + spare runners: 3",
        "+ running jobs are ENDED after 60 s\n    + the scale set stays on GitHub",
        "1 of 2 scale sets affected.",
    ];
    diff(&format!("match: {{namespaces: [team-a]}}, settings: {settings}")).gives(1, &phrases);
}

#[test]
fn a_trigger_and_the_sync_waves_of_held_objects_are_found() {
    let phrases = [
        "on a change of annotation kubectl.kubernetes.io/restartedAt\n    - patch in place\n    + replace idle runners",
        "release/ServiceAccount/runner, release/Secret/github\n",
        "1 of 2",
    ];
    diff_over(FLEET, "{builtin: argocd}").gives(1, &phrases);
}

#[test]
fn a_policy_that_would_fail_is_a_difference() {
    diff("settings: {then: {panic: boom}}").gives(1, &["+ FAILS: policy site failed in the scaling hook", "boom"]);
}

#[test]
fn manifests_as_people_save_them_give_the_same_result() {
    let clean = diff_over(FLEET, "{builtin: argocd}").out;
    let windows = format!("\u{feff}{}", FLEET.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.into_bytes(), utf16] {
        assert_eq!(diff_over(saved, "{builtin: argocd}").gives(1, &[]).out, clean);
    }
}

#[test]
fn manifests_that_say_nothing_or_are_wrong_are_refused() {
    diff_over("kind: ConfigMap", "").gives(2, &["hold no AutoscalingRunnerSet"]);
    diff_over(FLEET.replace("team: a", "team: 1"), "").gives(2, &["all.yaml:3: metadata.labels.team"]);
    diff_over(FLEET.replace("minRunners: 1", "minRunners: one"), "").gives(2, &["all.yaml:3: spec.minRunners"]);
    diff_over(FLEET.replace("  name: ci", "  name: [ci"), "").gives(2, &["all.yaml:"]);
}
