use paddock_harness::*;

#[test]
fn every_child_gets_the_default_team() {
    let policy = Harness::this_crate().settings(json!({"defaultTeam": "infra"}));
    for child in ChildKind::ALL {
        let input = LabelsInput {
            child,
            ..Default::default()
        };
        assert_eq!(policy.labels(input).labels["team"], "infra");
    }
}
