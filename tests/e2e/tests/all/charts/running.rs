//! The controller, with no rights but those that the charts give.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Cascade, Credential, JobState, Kind, OWNER, Scenario, Setup};
use serde_json::{Value, json};

use super::helm::{CONTROLLER, Release, SCALE_SET};

/// The values of a scale set `ci` that this scenario's controller serves.
pub(super) fn values_for(s: &Scenario) -> Value {
    let account = s.controller.account();
    json!({
        "githubConfigUrl": s.github.url(OWNER),
        "githubConfigSecret": s.token.secret_data(),
        "controllerServiceAccount": {"namespace": account.namespace, "name": account.name},
    })
}

#[tokio::test]
async fn roles_alone_are_enough_for_a_list_of_namespaces() -> Result<()> {
    let s = Scenario::prepare("chart-roles", Setup { role: None, ..Setup::default() }).await?;
    let (account, namespace) = (s.controller.account(), s.tenant.namespace());
    let binding = Kind::new("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");
    s.kube.delete(binding, "", &format!("{}:{}", account.namespace, account.name), Cascade::Background).await?;
    let values = json!({
        "watchNamespaces": [namespace],
        "crds": {"install": false},
        "serviceAccount": {"create": false, "name": account.name},
    });
    Release::new("helm4", &account.namespace, "paddock")?.on(&s.cluster).apply(CONTROLLER, &values, &[]).await?;
    let before = s.tenant.inventory().await?;

    // It has to find the controller by itself.
    let mut values = values_for(&s);
    values["controllerServiceAccount"] = json!({});
    values["containerMode"] = json!({"type": "kubernetes"});
    let release = Release::new("helm3", namespace, "ci")?.on(&s.cluster);
    release.apply(SCALE_SET, &values, &[]).await?;
    s.eventually(
        "the Roles to apply",
        async || s.kube.can(account, namespace, "watch", "", "secrets").await,
        |can| *can,
    )
    .await?;

    let audit = s.controller.audit()?;
    s.controller.args(["--enable-leader-election", "--leader-election-id=paddock"]);
    s.controller.env("CONTROLLER_MANAGER_POD_NAMESPACE", &account.namespace).start()?;
    s.github.queue(3, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(3, JobState::Completed).await?;
    let mut refused = audit.requests()?;
    // No Role can allow watching a Namespace. The controller tries, and then reads it instead.
    refused.retain(|request| request.status == 403 && (&*request.verb, &*request.resource) != ("list", "namespaces"));
    assert!(refused.is_empty(), "{refused:#?}");

    release.uninstall().await?;
    crate::deletion::nothing_is_left(&s, &before).await?;
    s.finish()
}
