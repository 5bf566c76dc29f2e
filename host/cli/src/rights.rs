//! Asks the API server whether a controller's account has the rights that Paddock needs.

use anyhow::Context;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, PostParams},
};
use paddock_api::installation::Account;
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

/// What the account may not do in the namespace, each as `get, create pods`. A review stores nothing.
pub(crate) async fn missing(
    client: &Client,
    account: &Account,
    namespace: &str,
    rules: &[Rule],
) -> anyhow::Result<Vec<String>> {
    let kind = GroupVersionKind::gvk("authorization.k8s.io", "v1", "SubjectAccessReview");
    let kind = ApiResource::from_gvk(&kind);
    let reviews = Api::<DynamicObject>::all_with(client.clone(), &kind);
    let user = format!("system:serviceaccount:{}:{}", account.namespace, account.name);
    let groups =
        ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{}", account.namespace)];

    let allows = async |group: &str, path: &str, verb: &str| {
        let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
        let request = json!({"namespace": namespace, "verb": verb, "group": group, "resource": resource, "subresource": subresource});
        let review = DynamicObject::new("", &kind)
            .data(json!({"spec": {"user": user, "groups": groups, "resourceAttributes": request}}));
        let answer = reviews.create(&PostParams::default(), &review).await;
        answer
            .map(|answer| answer.data["status"]["allowed"] == true)
            .map_err(paddock_controller::cluster::ApiError::from)
    };
    let mut missing = Vec::new();
    for (group, resources, verbs) in rules {
        for resource in *resources {
            let answers = futures::future::try_join_all(verbs.iter().map(|verb| allows(group, resource, verb))).await;
            let answers = answers.with_context(|| format!("cannot ask what {account} may do"))?;
            let refused: Vec<&str> =
                verbs.iter().zip(answers).filter(|(_, allowed)| !allowed).map(|(verb, _)| *verb).collect();
            if !refused.is_empty() {
                missing.push(format!("{} {resource}", refused.join(", ")));
            }
        }
    }
    Ok(missing)
}
