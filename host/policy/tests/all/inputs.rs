//! A guest sees all of its input, and none of the secrets that were in it.

use paddock_policy::*;
use serde_json::json;

use crate::guests::*;

/// What the guest saw of the scale set, and of the rest.
fn echo(input: &str) -> ([String; 2], Record) {
    let input: Input = yaml::parse("case.yaml", input.as_bytes()).unwrap().unwrap();
    let outcome = site(json!({"then": "echo"})).decide(&input);
    outcome.result.unwrap();
    ([0, 1].map(|line| outcome.logs[line].message.clone()), outcome.record)
}

#[test]
fn every_hook_sees_the_scale_set() {
    let set = "{name: ci, namespace: web, githubName: x86_64, labels: {a: b}, annotations: {c: d}, namespaceLabels: {e: f}, \
        scope: {host: ghe.example, enterprise: big, organization: acme, repository: shop, runnerGroup: gpu}}";
    let seen = r#"("web", "ci", "x86_64", "ghe.example") (Some("big"), Some("acme"), Some("shop"), Some("gpu")) (Metadata([("a", "b")]), Metadata([("c", "d")]), Some(Metadata([("e", "f")])))"#;
    for hook in Hook::ALL {
        assert_eq!(echo(&format!("{hook}: {{scaleSet: {set}}}")).0[0], seen);
    }
    let bare = r#"("default", "example", "example", "github.com") (None, None, None, None) (Metadata([]), Metadata([]), None)"#;
    assert_eq!(echo("naming: {}").0[0], bare);
}

#[test]
fn each_hook_sees_its_own_input_and_the_decision_so_far() {
    for (input, seen) in [
        (
            "labels: {child: runner-set, scaleSet: {labels: {a: b}}, job: {repository: r, workflowRef: w, displayName: d, event: e, runId: 7}}",
            r#"RunnerSet Some(("r", "w", "d", "e", 7)) Metadata([("a", "b")]) Metadata([])"#,
        ),
        ("labels: {child: secret}", "Secret None Metadata([]) Metadata([])"),
        ("naming: {child: runner}", "Runner example-runner"),
        (
            "rollout: {now: 2027-01-04T09:00:00+01:00, changes: {template: true, labels: [l], annotations: [a], limits: true, \
             credentials: true, proxy: true, ca: true, references: [{kind: Secret, name: s}, {kind: ConfigMap, name: c}]}}",
            r#"2027-01-04T08:00:00Z ([Template, Labels, Annotations, Limits, Credentials, Proxy, Ca, References], ["l"], ["a"], [("ConfigMap", "c"), ("Secret", "s")]) (Replace, None, false, None)"#,
        ),
        (
            "deletion: {busyRunners: 3, elapsedSeconds: 90, namespaceTerminating: true, steps: [{id: stop-listening}, \
             {id: x, kind: release, object: {kind: Role, name: r, labels: {a: b}, annotations: {c: d}}}, {id: y, kind: newer}]}",
            r#"[("stop-listening", StopListening, None), ("x", Release, Some(("Role", "r", Metadata([("a", "b")]), Metadata([("c", "d")])))), ("y", Unknown, None)] 3 1m30s true"#,
        ),
        (
            "scaling: {assignedJobs: 1, runningJobs: 2, minRunners: 3, maxRunners: 4, runners: {starting: 5, idle: 6, busy: 7}}",
            "1970-01-01T00:00:00Z (1, 2) (3, 4) (5, 6, 7) (3, 4)",
        ),
    ] {
        assert_eq!(echo(input).0[1], seen);
    }
}

#[test]
fn no_secret_reaches_a_guest_or_a_record() {
    let annotations = json!({
        "kubectl.kubernetes.io/last-applied-configuration": "hunter2",
        "objectset.rio.cattle.io/applied": "hunter2",
        "some.tool/copy": r#"{"kind":"Secret","data":{"token":"hunter2"}}"#,
        "proxy": "see http://bob:hunter2@proxy.example:3128/ and https://hunter2@git.example/a@b",
        "careless": "https://bob:hun/hunter2@proxy.example",
        "signed": "https://files.example/a?page=2&access_token=hunter2",
    });
    let scale_set = json!({"annotations": annotations, "scope": {"host": "bob:hunter2@ghe.example"}});
    let step = json!({"id": "a", "object": {"annotations": annotations}});
    let job = json!({"displayName": "deploy https://bob:hunter2@shop.example"});
    let mut inputs = Vec::from(Hook::ALL.map(|hook| json!({hook.as_str(): {"scaleSet": scale_set}})));
    inputs.extend([json!({"deletion": {"steps": [step]}}), json!({"labels": {"job": job}})]);
    for input in inputs {
        let seen = format!("{:?}", echo(&input.to_string()));
        assert!(!seen.contains("hunter2") && !seen.contains("bob"), "{seen}");
    }
    let (_, record) = echo(&json!({"naming": {"scaleSet": scale_set}}).to_string());
    let kept = json!({
        "proxy": "see http://proxy.example:3128/ and https://git.example/a@b",
        "careless": "https://proxy.example",
        "signed": "https://files.example/a?page=2&access_token",
    });
    assert_eq!(
        record.input["scaleSet"],
        json!({"name": "example", "namespace": "default", "annotations": kept, "scope": {"host": "ghe.example"}})
    );
}

#[test]
fn a_change_to_a_hidden_annotation_is_no_change() {
    let (_, record) = echo("rollout: {changes: {annotations: [kubectl.kubernetes.io/last-applied-configuration]}}");
    assert_eq!(record.decision.unwrap()["action"], "nothing");
}

#[test]
fn a_misspelt_key_in_a_saved_input_is_refused_with_its_line() {
    let error = yaml::parse::<Input>("case.yaml", b"labels:\n  scaleSet:\n    lables: {}\n").unwrap_err();
    assert_says(&error.to_string(), &["case.yaml:3:", "lables"]);
}
