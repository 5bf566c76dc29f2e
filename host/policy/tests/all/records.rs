use paddock_policy::*;
use serde_json::json;

use crate::guests::*;

#[test]
fn a_record_survives_storage_and_reproduces_its_decision() {
    let chain = site(json!({"spare": 1, "name": "a", "replace": true, "labels": [["a", "b"]], "keepOnGithub": true}));
    for input in default_inputs() {
        let record = chain.decide(&input).record;
        let json = json!(record).to_string();
        // A merge patch takes null to mean "remove".
        assert!(!json.contains("null"), "{json}");
        let stored: Record = serde_json::from_str(&json).unwrap();
        assert_eq!(chain.decide(&stored.typed_input().unwrap()).record, record);
        let site = stored.decided_by().unwrap();
        assert_eq!((site.name.as_str(), &site.digest), ("site", &chain.policies()[1].module().info().digest));
        assert!(site.usage.fuel > 0 && site.usage.memory_bytes > 0);
    }
}

#[test]
fn the_verdict_ignores_time_counts_and_fuel() {
    let chain = site(json!({"askAgainAt": 0, "then": "echo"}));
    let record = |input: &ScalingInput| chain.scaling(input).record;
    let calm = ScalingInput { min_runners: 1, ..Default::default() };
    let runners = RunnerCounts { busy: 1000, ..Default::default() };
    let busy = ScalingInput { assigned_jobs: 1000, runners, now: Timestamp::from_second(99).unwrap(), ..calm.clone() };
    assert_ne!(record(&calm).policies[1].usage, record(&busy).policies[1].usage);
    assert!(record(&calm).same_verdict(&record(&busy)));

    let relabelled = ScalingInput { scale_set: ScaleSet::default().with_label("a", "b"), ..calm.clone() };
    assert!(!record(&calm).same_verdict(&record(&relabelled)));
    assert!(!record(&calm).same_verdict(&record(&ScalingInput::default())));
    assert!(!record(&calm).same_verdict(&site(json!({"then": {"say": "otherwise"}})).scaling(&calm).record));
}

#[test]
fn a_record_is_bounded_whatever_the_input_and_the_chain() {
    let domain = vec!["d".repeat(60); 4].join(".");
    let many: Metadata = (0..100).map(|n| (format!("{domain}/{n}"), "v".repeat(63))).collect();
    let annotations = (0..100).map(|n| (n.to_string(), "\"".repeat(2000))).collect();
    let scale_set =
        ScaleSet { labels: many.clone(), annotations, namespace_labels: Some(many.clone()), ..Default::default() };
    let object = Some(ObjectMetadata { labels: many.clone(), ..Default::default() });
    let steps =
        (0..100).map(|n| DeletionStep { id: n.to_string(), object: object.clone(), ..Default::default() }).collect();
    let constraints = (1..100).map(|n| ("0".into(), n.to_string())).collect();
    let changes = Changes { labels: many.into_keys().collect(), ..Default::default() };
    let inputs = [
        Input::Labels(LabelsInput { scale_set: scale_set.clone(), ..Default::default() }),
        Input::Rollout(RolloutInput { scale_set: scale_set.clone(), changes, ..Default::default() }),
        Input::Deletion(DeletionInput { scale_set, steps, constraints, ..Default::default() }),
    ];
    for act in ["say", "fail"] {
        let settings = json!({"bulk": 20, "then": {act: "\"".repeat(1000)}});
        let policy = |n: usize| puppet(&format!("{n:063}"), settings.clone()).with_mode(Mode::Shadow);
        let chain = chain((1..limits::POLICIES).map(policy));
        for input in &inputs {
            let Outcome { result, record, .. } = chain.decide(input);
            let bytes = json!(record).to_string().len();
            assert!(result.is_ok() && record.truncated && bytes <= Record::MAX_BYTES, "{act}: {bytes}");
            assert_eq!(record.policies.len(), limits::POLICIES);
            assert_eq!(record.typed_input().unwrap().hook(), input.hook());
        }
    }
}
