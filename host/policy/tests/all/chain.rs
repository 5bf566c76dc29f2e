use paddock_policy::*;
use serde_json::{Value, json};

use crate::guests::*;

fn labeller(name: &str, key: &str) -> Policy {
    puppet(name, json!({"labels": [[key, name]], "then": {"say": format!("{name} says so")}}))
}

fn crasher() -> Policy {
    puppet("crasher", json!({"labels": [["half", "done"]], "then": {"panic": "oops"}}))
}

fn names(record: &Record) -> Vec<&str> {
    record.policies.iter().map(|policy| policy.name.as_str()).collect()
}

#[test]
fn each_policy_amends_the_decision_so_far() {
    let scale_set = ScaleSet::default().with_label("team", "web").with_label("tier", "gpu");
    let chain = chain([labeller("one", "team"), labeller("two", "team"), puppet("idle", json!({"then": "pass"}))]);
    let Outcome { result, record, .. } = chain.labels(&LabelsInput { scale_set, ..Default::default() });
    assert_eq!(json!(result.unwrap().labels), json!({"team": "two", "tier": "gpu"}));
    assert_eq!(names(&record), ["default", "one", "two", "idle"]);
    assert_eq!(record.policies[2].changes, ["labels[team]: one -> two"]);
    assert_eq!(record.reason(), Some("two says so"));
}

#[test]
fn a_failure_stops_the_chain() {
    let outcome = chain([crasher(), labeller("later", "a")]).labels(&LabelsInput::default());
    assert_eq!(names(&outcome.record), ["default", "crasher"]);
    assert_eq!(outcome.record.failure, outcome.result.err());
    assert_eq!(outcome.record.decision, None);
    assert_eq!(outcome.record.tolerated_failures().count(), 0);
}

#[test]
fn a_tolerated_failure_is_visible_and_leaves_nothing_half_done() {
    for crasher in [crasher().with_failure_policy(FailurePolicy::Ignore), crasher().with_mode(Mode::Shadow)] {
        let outcome = chain([crasher, labeller("later", "a")]).labels(&LabelsInput::default());
        assert_eq!(json!(outcome.result.unwrap().labels), json!({"a": "later"}));
        let failures: Vec<_> = outcome.record.tolerated_failures().map(|it| (it.policy.as_str(), it.kind)).collect();
        assert_eq!(failures, [("crasher", FailureKind::Panic)]);
    }
}

#[test]
fn a_shadow_policy_is_recorded_and_not_applied() {
    let outcome = chain([labeller("trial", "a").with_mode(Mode::Shadow)]).labels(&LabelsInput::default());
    assert_eq!(outcome.result.unwrap(), LabelsDecision::default());
    assert_eq!(outcome.record.policies[1].changes, ["labels[a]: (unset) -> trial"]);
    assert_eq!(outcome.record.decided_by().unwrap().name, "default");
}

#[test]
fn a_policy_is_asked_only_where_it_matches_and_for_hooks_that_it_has() {
    let matcher = Match { namespaces: vec!["team-a".into()], labels: "tier=gpu".parse().unwrap() };
    let schedule = Policy::builtin("schedule", json!({"timeZone": "UTC", "maintenance": [{}]})).unwrap();
    let chain = chain([labeller("site", "a").with_match(matcher), schedule]);
    let asked = |namespace, tier| {
        let scale_set = ScaleSet::new(namespace, "ci").with_label("tier", tier);
        names(&chain.labels(&LabelsInput { scale_set, ..Default::default() }).record).join(" ")
    };
    assert_eq!(asked("team-a", "gpu"), "default site");
    assert_eq!(asked("team-b", "gpu"), "default");
    assert_eq!(asked("team-a", "arm"), "default");
}

#[test]
fn the_controllers_denied_prefixes_add_to_those_of_the_settings() {
    let options = Options { denied_label_prefixes: vec!["corp.example/".into()] };
    let scale_set = ["a", "b", "corp.example/c"].iter().fold(ScaleSet::default(), |set, key| set.with_label(key, ""));
    let input = LabelsInput { scale_set, ..Default::default() };
    let copied = |policies| json!(Chain::new(policies, &options).unwrap().labels(&input).result.unwrap().labels);
    assert_eq!(copied(vec![]), json!({"a": "", "b": ""}));
    assert_eq!(copied(vec![Policy::builtin("default", json!({"denyLabels": ["a"]})).unwrap()]), json!({"b": ""}));
}

#[test]
fn the_digest_follows_everything_that_bears_on_decisions() {
    let base = || puppet("site", json!({"spare": 1}));
    let digests = [
        base(),
        puppet("other", json!({"spare": 1})),
        puppet("site", json!({"spare": 2})),
        base().with_mode(Mode::Shadow),
        base().with_failure_policy(FailurePolicy::Ignore),
        base().with_match(Match { labels: "a".parse().unwrap(), ..Default::default() }),
        base().with_match(Match { namespaces: vec!["a".into()], ..Default::default() }),
        puppet("site", Value::Null),
        Policy::new("site", Module::builtin("flux").unwrap(), Value::Null).unwrap(),
    ]
    .map(|policy| chain([policy]).digest().to_owned());
    assert_eq!(digests.iter().collect::<std::collections::BTreeSet<_>>().len(), digests.len());
    assert_eq!(chain([base()]).digest(), digests[0]);
}

#[test]
fn the_harness_protocol_answers_each_line_and_survives_a_bad_one() {
    let ask = json!({"policies": [], "input": {"naming": {"child": "runner"}}});
    let mut output = Vec::new();
    serve(format!("nonsense\n{ask}\n").as_bytes(), &mut output).unwrap();
    let answers: Vec<Value> = str::from_utf8(&output).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    assert_says(answers[0]["refused"].as_str().unwrap(), &["does not understand"]);
    assert_eq!(answers[1]["decided"]["result"]["Ok"]["naming"]["name"], "example-runner");
}

#[test]
fn a_scaling_answer_is_of_the_moment_once_any_policy_has_seen_the_counts_or_failed() {
    let is_of_the_moment = |policy: Policy| {
        let snapshot = Snapshot { chain: Some(chain([policy]).into()), refusal: None };
        snapshot.decide(&Input::Scaling(ScalingInput::default())).is_of_the_moment
    };
    let reader = || puppet("reader", json!({"then": "echo"}));
    assert!(!is_of_the_moment(puppet("fixed", json!({"spare": 3}))));
    assert!(is_of_the_moment(reader()));
    assert!(is_of_the_moment(reader().with_mode(Mode::Shadow)));
    assert!(is_of_the_moment(crasher()));
    assert!(is_of_the_moment(crasher().with_failure_policy(FailurePolicy::Ignore)));
}
