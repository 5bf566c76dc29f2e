#![cfg(test)]

use paddock_harness::*;

fn policy(settings: Value) -> Harness {
    Harness::builtin("default").settings(settings).engine(paddock_policy::answer)
}

/// The keys that reach a pod, of a scale set with these labels.
fn copied(settings: Value, keys: &[&str]) -> Vec<String> {
    let scale_set = keys.iter().fold(ScaleSet::default(), |set, key| set.with_label(key, "x"));
    policy(settings).labels(LabelsInput { scale_set, ..Default::default() }).labels.into_keys().collect()
}

fn action(settings: Value, changes: Value) -> RolloutAction {
    let input = Input::from_value(Hook::Rollout, json!({"changes": changes})).unwrap();
    let Ok(Decision::Rollout(decision)) = policy(settings).ask(input).result else { panic!() };
    assert_eq!(decision, RolloutDecision { action: decision.action, ..Default::default() });
    decision.action
}

#[test]
fn labels_flow_to_every_child_and_annotations_to_none() {
    let scale_set = ScaleSet::default().with_label("team", "web").with_annotation("note", "x");
    for child in ChildKind::ALL {
        let decision = policy(json!({})).labels(LabelsInput { scale_set: scale_set.clone(), child, job: None });
        assert_eq!(json!(decision), json!({"labels": {"team": "web"}, "annotations": {}}));
    }
}

#[test]
fn ownership_and_reserved_keys_are_never_copied_even_if_allowed() {
    let keys = [
        "app.kubernetes.io/instance",
        "app.kubernetes.io/managed-by",
        "helm.sh/chart",
        "meta.helm.sh/release-name",
        "argocd.argoproj.io/instance",
        "kustomize.toolkit.fluxcd.io/name",
        "helm.toolkit.fluxcd.io/namespace",
        "applyset.kubernetes.io/part-of",
        "kapp.k14s.io/app",
        "objectset.rio.cattle.io/hash",
        "fleet.cattle.io/bundle",
        "configmanagement.gke.io/managed",
        "configsync.gke.io/declared-version",
        "config.k8s.io/owning-inventory",
        "internal.config.kubernetes.io/path",
        "pulumi.com/autonamed",
        "crossplane.io/composite",
        "actions.github.com/scale-set-name",
        "app.kubernetes.io/component",
        "paddock/anything",
    ];
    assert_eq!(copied(json!({}), &keys), [""; 0]);
    assert_eq!(copied(json!({"allowLabels": keys}), &keys), [""; 0]);
}

#[test]
fn keys_that_only_resemble_ownership_keys_are_copied() {
    let keys = ["app.kubernetes.io/name", "helm.sh", "overwhelm.sh/level"];
    assert_eq!(copied(json!({}), &keys), keys);
}

#[test]
fn the_deny_list_beats_the_allow_list() {
    let keys = ["a.io/one", "a.io/two", "team", "teams"];
    assert_eq!(
        copied(json!({"allowLabels": ["a.io/*", "team"], "denyLabels": ["a.io/two"]}), &keys),
        ["a.io/one", "team"]
    );
    assert_eq!(copied(json!({"denyLabels": ["team*"]}), &keys), ["a.io/one", "a.io/two"]);
    assert_eq!(copied(json!({"allowLabels": []}), &keys), [""; 0]);
}

#[test]
fn extra_labels_win_over_copied_ones() {
    let scale_set = ScaleSet::default().with_label("site", "tenant");
    let decision =
        policy(json!({"extraLabels": {"site": "east"}})).labels(LabelsInput { scale_set, ..Default::default() });
    assert_eq!(decision.labels["site"], "east");
}

#[test]
fn a_busy_pod_is_protected_if_its_scale_set_or_else_the_site_says_so() {
    let labels = |site: bool, own: &str, job: Value| {
        let scale_set = ScaleSet::default().with_annotation("paddock/protect-busy-runners", own);
        let input = Input::from_value(Hook::Labels, json!({"scaleSet": scale_set, "child": "pod", "job": job}));
        let answer = policy(json!({"protectBusyRunners": site})).ask(input.unwrap());
        let Ok(Decision::Labels(decision)) = answer.result else { panic!() };
        json!(decision.labels)
    };
    let job = json!({"repository": "acme/shop", "workflowRef": "acme/shop/.github/workflows/ci.yml@refs/heads/a@b"});
    let marked =
        json!({"job.paddock/running": "true", "job.paddock/repository": "acme-shop", "job.paddock/workflow": "ci.yml"});
    assert_eq!(labels(false, " True\n", job.clone()), marked);
    assert_eq!(labels(true, "", job.clone()), marked);
    assert_eq!(labels(true, "false", job.clone()), json!({}));
    assert_eq!(labels(false, "", job), json!({}));
    assert_eq!(labels(true, "true", Value::Null), json!({}));
}

#[test]
fn settings_that_could_not_work_are_refused_at_load() {
    for (settings, cause) in [
        (json!({"extraLabels": {"site": "two words"}}), "extraLabels: the label `site`"),
        (json!({"extraLabels": {"runner-pod": "x"}}), "Paddock's own"),
        (json!({"denyLabels": ["*.io/a"]}), "denyLabels[0]: `*.io/a` matches no label"),
        (json!({"denyLabels": ["a.io/"]}), "example.com/*"),
        (json!({"deny": []}), "denyLabels"),
    ] {
        let refusal = policy(settings).refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn names_are_readable_and_valid_for_the_longest_scale_set_name() {
    let names = |name: &str| {
        NameKind::ALL
            .map(|child| policy(json!({})).naming(NamingInput { scale_set: ScaleSet::new("web", name), child }).name)
    };
    assert_eq!(names("ci"), ["ci-listener", "ci", "ci-runner"]);
    let longest = "a".repeat(253);
    assert_eq!(names(&longest), [longest.as_str(); 3]);
}

#[test]
fn only_changes_that_make_runners_stale_replace_them() {
    let reference = json!({"references": [{"kind": "Secret", "name": "npm"}]});
    for changes in [json!({"template": true, "limits": true}), json!({"proxy": true}), json!({"ca": true})] {
        assert_eq!(action(json!({}), changes), RolloutAction::Replace);
    }
    for changes in [
        json!({"limits": true}),
        json!({"credentials": true}),
        json!({"labels": ["helm.sh/chart"]}),
        json!({"annotations": ["a"]}),
        reference.clone(),
    ] {
        assert_eq!(action(json!({}), changes), RolloutAction::Patch);
    }
    let eager = json!({"replaceOnReferenceChange": true});
    assert_eq!(action(eager.clone(), reference), RolloutAction::Replace);
    assert_eq!(action(eager, json!({})), RolloutAction::Nothing);
}

#[test]
fn deletion_keeps_the_hosts_order_and_waits_for_jobs() {
    let steps = ["b", "a"].map(|id| DeletionStep { id: id.into(), ..Default::default() }).into();
    let decision = policy(json!({})).deletion(DeletionInput { steps, busy_runners: 1, ..Default::default() });
    assert_eq!(json!(decision), json!({"order": ["b", "a"], "keepOnGithub": false}));
}

#[test]
fn scaling_is_arcs_formula_with_one_reason_for_any_demand() {
    let input = |assigned_jobs| ScalingInput { min_runners: 2, max_runners: 9, assigned_jobs, ..Default::default() };
    assert_eq!(
        policy(json!({})).scaling(input(4)),
        ScalingDecision { spare_runners: 2, capacity: 9, ask_again_at: None }
    );
    let [calm, busy] = [0, 50].map(|jobs| policy(json!({})).ask(Input::Scaling(input(jobs))).record);
    assert!(calm.reason().is_some() && calm.same_verdict(&busy));
}
