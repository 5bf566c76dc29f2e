//! Asks the API server whether a controller's account has the rights that Paddock needs.

use anyhow::Context;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, PostParams},
};
use paddock_api::installation::Account;
use paddock_controller::cluster::ApiError;
use serde_json::json;

const ACTIONS: &str = "actions.github.com";
const RBAC: &str = "rbac.authorization.k8s.io";

/// An API group, resources, and the verbs needed on each.
pub(crate) type Rule = (&'static str, &'static [&'static str], &'static [&'static str]);

/// What the controller's chart grants wherever it watches.
pub(crate) const OF_CONTROLLER: &[Rule] = &[
    (ACTIONS, &["autoscalingrunnersets"], &["get", "list", "watch", "patch"]),
    (
        ACTIONS,
        &["autoscalinglisteners", "ephemeralrunnersets", "ephemeralrunners"],
        &["get", "list", "watch", "create", "patch", "delete"],
    ),
    (
        ACTIONS,
        &[
            "autoscalingrunnersets/status",
            "autoscalinglisteners/status",
            "ephemeralrunnersets/status",
            "ephemeralrunners/status",
        ],
        &["patch"],
    ),
    ("", &["pods", "serviceaccounts"], &["list", "watch"]),
    (RBAC, &["rolebindings"], &["list", "watch"]),
    (RBAC, &["roles"], &["list", "watch", "patch"]),
    ("", &["events"], &["create"]),
];

/// What both scale set charts grant in their namespace.
pub(crate) const OF_SCALE_SET: &[Rule] = &[
    ("", &["pods"], &["get", "create", "delete"]),
    ("", &["secrets"], &["get", "list", "create", "patch", "delete"]),
    ("", &["serviceaccounts"], &["patch"]),
    (RBAC, &["rolebindings"], &["patch"]),
];

/// What the account may not do in the namespace, each as `get, create pods`.
pub(crate) async fn missing(
    client: &Client,
    account: &Account,
    namespace: &str,
    rules: &[Rule],
) -> anyhow::Result<Vec<String>> {
    let mut missing = Vec::new();
    for (group, resources, verbs) in rules {
        for resource in *resources {
            let reviews = verbs.iter().map(|verb| allowed(client, account, namespace, (group, resource, verb)));
            let answers = futures::future::try_join_all(reviews).await?;
            let refused: Vec<&str> =
                verbs.iter().zip(answers).filter(|(_, allowed)| !allowed).map(|(verb, _)| *verb).collect();
            if !refused.is_empty() {
                missing.push(format!("{} {resource}", refused.join(", ")));
            }
        }
    }
    Ok(missing)
}

/// A review stores nothing.
pub(crate) async fn allowed(
    client: &Client,
    account: &Account,
    namespace: &str,
    (group, path, verb): (&str, &str, &str),
) -> anyhow::Result<bool> {
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("authorization.k8s.io", "v1", "SubjectAccessReview"));
    let user = format!("system:serviceaccount:{}:{}", account.namespace, account.name);
    let groups =
        ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{}", account.namespace)];
    let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
    let request =
        json!({"namespace": namespace, "verb": verb, "group": group, "resource": resource, "subresource": subresource});
    let review = DynamicObject::new("", &kind)
        .data(json!({"spec": {"user": user, "groups": groups, "resourceAttributes": request}}));
    let answer = Api::<DynamicObject>::all_with(client.clone(), &kind).create(&PostParams::default(), &review).await;
    let answer = answer.map_err(ApiError::from).with_context(|| format!("cannot ask what {account} may do"))?;
    Ok(answer.data["status"]["allowed"] == true)
}
