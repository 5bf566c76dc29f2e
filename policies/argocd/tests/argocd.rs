#![cfg(test)]

use paddock_harness::*;

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTANCE: &str = "app.kubernetes.io/instance";
const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

fn policy(settings: Value) -> Harness {
    Harness::builtin("argocd").settings(settings).engine(paddock_policy::answer)
}

fn plain() -> ScaleSet {
    ScaleSet::new("web", "ci")
}

fn tracked() -> ScaleSet {
    plain().with_annotation(TRACKING_ID, "runners:actions.github.com/AutoscalingRunnerSet:web/ci")
}

fn manages(settings: Value, scale_set: ScaleSet) -> bool {
    let input = Input::Labels(LabelsInput { scale_set, ..Default::default() });
    policy(settings).ask(input).record.policies[1].reason.is_some()
}

fn after_change(settings: Value, scale_set: ScaleSet, annotation: &str) -> RolloutAction {
    let changes = Changes { annotations: [annotation.into()].into(), ..Default::default() };
    policy(settings).rollout(RolloutInput { scale_set, changes, ..Default::default() }).action
}

/// The order of a drain and of held objects in these waves.
fn order(scale_set: ScaleSet, held: &[(&str, &str)], constraints: &[(&str, &str)]) -> Vec<String> {
    let release = |&(name, wave): &(&str, &str)| {
        let annotations = [("argocd.argoproj.io/sync-wave".into(), wave.into())].into();
        let object = Some(ObjectMetadata { annotations, ..Default::default() });
        DeletionStep { id: name.into(), kind: step_kind::RELEASE.into(), object }
    };
    let drain = DeletionStep { id: step_kind::DRAIN_RUNNERS.into(), ..Default::default() };
    let steps = [drain].into_iter().chain(held.iter().map(release)).collect();
    let constraints = constraints.iter().map(|&(before, after)| (before.into(), after.into())).collect();
    policy(json!({})).deletion(DeletionInput { scale_set, steps, constraints, ..Default::default() }).order
}

#[test]
fn a_scale_set_is_recognised_under_each_tracking_method() {
    for method in [json!(null), json!("annotation"), json!("annotation+label")] {
        assert!(manages(json!({"trackingMethod": method}), tracked()));
        assert!(!manages(json!({"trackingMethod": method}), plain().with_label(INSTANCE, "runners")));
    }
    assert!(manages(json!({"trackingMethod": "label"}), plain().with_label(INSTANCE, "runners")));
    assert!(!manages(json!({"trackingMethod": "label"}), tracked()));
    assert!(manages(json!({}), plain().with_label("argocd.argoproj.io/instance", "runners")));
    assert!(manages(json!({"instanceLabelKey": "example.com/app"}), plain().with_label("example.com/app", "runners")));
}

#[test]
fn marks_that_are_not_this_argo_cds_do_not_count() {
    let by_helm = plain().with_label(INSTANCE, "ci").with_annotation("meta.helm.sh/release-name", "ci");
    assert!(!manages(json!({"trackingMethod": "label"}), by_helm));
    assert!(!manages(json!({}), ScaleSet { name: "copy".into(), ..tracked() }));
    let installed_by = |id| tracked().with_annotation("argocd.argoproj.io/installation-id", id);
    assert!(manages(json!({"installationID": "east"}), installed_by("east")));
    assert!(!manages(json!({"installationID": "east"}), installed_by("west")));
}

#[test]
fn no_tracking_key_reaches_a_child_whoever_set_it() {
    let careless = Harness::builtin("default")
        .settings(json!({"extraLabels": {INSTANCE: "a", "argocd.argoproj.io/instance": "a"}}));
    let chain = careless.then(policy(json!({"instanceLabelKey": "example.com/app"}))).engine(paddock_policy::answer);
    let scale_set = plain().with_label("example.com/app", "runners").with_label("team", "web");
    assert_eq!(json!(chain.labels(LabelsInput { scale_set, ..Default::default() }).labels), json!({"team": "web"}));
}

#[test]
fn a_new_restart_annotation_replaces_runners_and_nothing_else_does() {
    let restarted = |set: ScaleSet| set.with_annotation(RESTARTED_AT, "now");
    assert_eq!(after_change(json!({}), restarted(tracked()), RESTARTED_AT), RolloutAction::Replace);
    assert_eq!(after_change(json!({}), restarted(tracked()), TRACKING_ID), RolloutAction::Patch);
    assert_eq!(after_change(json!({}), tracked(), RESTARTED_AT), RolloutAction::Patch, "removed");
    assert_eq!(after_change(json!({}), restarted(plain()), RESTARTED_AT), RolloutAction::Patch, "unmanaged");
    let custom = tracked().with_annotation("example.com/roll", "2");
    assert_eq!(
        after_change(json!({"restartAnnotation": "example.com/roll"}), custom, "example.com/roll"),
        RolloutAction::Replace
    );
}

#[test]
fn held_objects_go_from_the_highest_wave_down() {
    let held = [("a", "-1"), ("b", "soon"), ("c", "10"), ("d", "2"), ("e", "0")];
    assert_eq!(order(tracked(), &held, &[]), ["drain-runners", "c", "d", "b", "e", "a"]);
    assert_eq!(order(plain(), &held, &[]), ["drain-runners", "a", "b", "c", "d", "e"]);
}

#[test]
fn no_waves_can_override_the_hosts_constraints() {
    let constraints = [("secret", "binding"), ("account", "binding"), ("binding", "role")];
    for waves in 0..81 {
        let [a, b, c, d] = [1, 3, 9, 27].map(|place| (waves / place % 3).to_string());
        let order = order(tracked(), &[("secret", &a), ("account", &b), ("binding", &c), ("role", &d)], &constraints);
        let first_two = if b > a { ["account", "secret"] } else { ["secret", "account"] };
        assert_eq!(order, ["drain-runners", first_two[0], first_two[1], "binding", "role"]);
    }
}

#[test]
fn the_largest_deletion_is_ordered_within_the_limits() {
    let waves: Vec<String> = (1..paddock_policy::limits::DELETION_STEPS).map(|wave| wave.to_string()).collect();
    let held: Vec<(&str, &str)> = waves.iter().map(|wave| (wave.as_str(), wave.as_str())).collect();
    assert!(order(tracked(), &held, &[])[1..].iter().eq(waves.iter().rev()));
}

#[test]
fn wrong_settings_are_refused() {
    assert!(policy(json!({"trackingMethod": "labels"})).refusal().contains("annotation+label"));
    assert!(policy(json!({"instanceLabelKey": "my app"})).refusal().contains("instanceLabelKey: `my app`"));
}
