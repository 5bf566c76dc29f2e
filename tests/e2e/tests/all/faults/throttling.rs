//! An API server whose priority and fairness refuses the controller's requests.

use anyhow::Result;
use paddock_e2e::{Cascade, JobState, Kind, Object, Scenario};
use serde_json::json;

const FLOW_CONTROL: &str = "flowcontrol.apiserver.k8s.io/v1";
const FLOW_SCHEMA: Kind = Kind::new(FLOW_CONTROL, "FlowSchema");

/// Gives the controller next to no seats and no queue, so that requests which overlap get a 429.
async fn starve(s: &Scenario) -> Result<()> {
    let (name, account) = (s.tenant.namespace(), s.controller.account());
    let apply = async |kind: &str, spec| {
        s.kube.apply(&json!({"apiVersion": FLOW_CONTROL, "kind": kind, "metadata": {"name": name}, "spec": spec})).await
    };
    let limits =
        json!({"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    apply("PriorityLevelConfiguration", json!({"type": "Limited", "limited": limits})).await?;
    let rule = json!({
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": account.namespace, "name": account.name}}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": true}],
    });
    let schema = json!({"priorityLevelConfiguration": {"name": name}, "matchingPrecedence": 500, "rules": [rule]});
    apply(FLOW_SCHEMA.name, schema).await?;

    let dangling = async || {
        let schema = s.kube.get(FLOW_SCHEMA, "", name).await?;
        Ok(schema.and_then(|schema| schema.condition("Dangling")))
    };
    s.eventually("the FlowSchema to apply", dangling, |found| found.as_ref().is_some_and(|c| !c.is_true())).await?;
    Ok(())
}

#[tokio::test]
async fn a_burst_that_is_throttled_loses_no_job_and_wastes_no_registration() -> Result<()> {
    let s = Scenario::start("throttled").await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;
    starve(&s).await?;
    let audit = s.controller.audit()?;

    s.github.queue(30, &s.workload("ci"));
    let refused = async || Ok(audit.requests()?.iter().filter(|request| request.status == 429).count());
    s.eventually("requests to be refused", refused, |refused| *refused > 0).await?;
    let running = async || Ok(s.github.jobs_in(JobState::Running).len());
    s.eventually("a job to start all the same", running, |running| *running > 0).await?;

    // The API server's pauses grow for as long as it refuses, to half a minute each.
    s.kube.delete(FLOW_SCHEMA, "", s.tenant.namespace(), Cascade::Background).await?;
    s.jobs(30, JobState::Running).await?;
    assert_eq!(super::registrations(&s), 30);
    s.github.release_all();
    for kind in [Kind::RUNNER, Kind::POD, Kind::SECRET] {
        s.children(0, kind, "ci").await?;
    }
    assert_eq!(s.github.runners().len(), 0);
    s.finish()
}
