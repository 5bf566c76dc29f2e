#![cfg(test)]

use paddock_harness::*;

const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";
const VERSION: &str = "app.kubernetes.io/version";

fn policy(settings: Value) -> Harness {
    Harness::builtin("flux").settings(settings).engine(paddock_policy::answer)
}

fn managed() -> ScaleSet {
    ScaleSet::default().with_label("helm.toolkit.fluxcd.io/name", "ci")
}

fn labels(chain: &Harness, scale_set: ScaleSet) -> Value {
    json!(chain.labels(LabelsInput { scale_set, ..Default::default() }).labels)
}

fn after_request(settings: Value, scale_set: ScaleSet) -> (RolloutAction, bool) {
    let scale_set = scale_set.with_annotation(REQUESTED_AT, "now");
    let changes = Changes { annotations: [REQUESTED_AT.into()].into(), ..Default::default() };
    let decision = policy(settings).rollout(RolloutInput { scale_set, changes, ..Default::default() });
    (decision.action, decision.reconnect)
}

fn deadline(chain: &Harness, scale_set: ScaleSet) -> Option<u64> {
    chain.deletion(DeletionInput { scale_set, ..Default::default() }).drain_deadline_seconds
}

#[test]
fn fluxs_keys_stay_off_children_whoever_set_them() {
    let careless =
        Harness::builtin("default").settings(json!({"extraLabels": {"kustomize.toolkit.fluxcd.io/name": "a"}}));
    let chain = careless.then(policy(json!({}))).engine(paddock_policy::answer);
    assert_eq!(labels(&chain, managed().with_label("team", "web")), json!({"team": "web"}));
}

#[test]
fn a_chart_digest_does_not_reach_children() {
    let seen = |set: ScaleSet, version| labels(&policy(json!({})), set.with_label(VERSION, version))[VERSION].clone();
    assert_eq!(seen(managed(), "0.14.2_3f9c1ab27d04"), "0.14.2");
    assert_eq!(seen(managed(), "0.14.2_1"), "0.14.2_1");
    assert_eq!(seen(managed(), "0.14.2_nightly"), "0.14.2_nightly");
    assert_eq!(seen(ScaleSet::default(), "0.14.2_3f9c1ab27d04"), "0.14.2_3f9c1ab27d04");
}

#[test]
fn a_new_chart_version_alone_replaces_nothing_even_after_an_eager_policy() {
    let puppet = concat!(env!("CARGO_MANIFEST_DIR"), "/../../host/policy/tests/puppet/puppet.wasm");
    let chain = Harness::module(puppet)
        .settings(json!({"replace": true}))
        .then(policy(json!({})))
        .engine(paddock_policy::answer);
    let action = |changes| chain.rollout(RolloutInput { scale_set: managed(), changes, ..Default::default() }).action;
    let bump = Changes {
        labels: ["helm.sh/chart".into(), VERSION.into()].into(),
        annotations: ["actions.github.com/values-hash".into()].into(),
        ..Default::default()
    };
    assert_eq!(action(bump.clone()), RolloutAction::Patch);
    assert_eq!(action(Changes { template: true, ..bump.clone() }), RolloutAction::Replace);
    assert_eq!(action(Changes { labels: ["team".into()].into(), ..bump }), RolloutAction::Replace);
}

#[test]
fn a_reconcile_request_reconnects_and_can_roll() {
    let rolling = json!({"replaceOnReconcile": true});
    let kustomized = ScaleSet::default().with_label("kustomize.toolkit.fluxcd.io/name", "apps");
    assert_eq!(after_request(json!({}), managed()), (RolloutAction::Patch, true));
    assert_eq!(after_request(rolling.clone(), kustomized), (RolloutAction::Replace, true));
    assert_eq!(after_request(rolling, ScaleSet::default()), (RolloutAction::Patch, false));
}

#[test]
fn a_drain_deadline_is_optional_and_never_lengthens_another() {
    let within = |deadline| policy(json!({"drainDeadline": deadline}));
    assert_eq!(deadline(&policy(json!({})), managed()), None);
    assert_eq!(deadline(&within("4m30s"), managed()), Some(270));
    assert_eq!(deadline(&within("4m30s"), ScaleSet::default()), None);
    assert_eq!(deadline(&within("1m").then(within("4m")), managed()), Some(60));
}

#[test]
fn a_drain_deadline_must_lie_inside_the_uninstall_timeout() {
    assert!(policy(json!({"drainDeadline": "5m"})).refusal().contains("not inside the uninstall timeout of 5m"));
    assert!(policy(json!({"drainDeadline": "soon"})).refusal().contains("drainDeadline: `soon` is not a duration"));
    assert_eq!(deadline(&policy(json!({"drainDeadline": "50m", "uninstallTimeout": "1h"})), managed()), Some(3000));
}
