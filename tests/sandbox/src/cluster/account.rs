//! ServiceAccounts, and giving them rights.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Kind, Kube};
use crate::eventually;

const RBAC: &str = "rbac.authorization.k8s.io";

/// A ServiceAccount.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub namespace: String,
    pub name: String,
}

impl Account {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// Its name in the audit log.
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}

/// One rule of a Role.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub group: &'static str,
    pub resources: &'static [&'static str],
    pub verbs: &'static [&'static str],
}

impl Kube {
    /// Creates the account and its namespace, unless they exist.
    pub async fn create_account(&self, account: &Account) -> Result<()> {
        self.create_namespace(&account.namespace).await?;
        let metadata = json!({"namespace": account.namespace, "name": account.name});
        let object = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
        self.apply(&object).await.map(drop)
    }

    pub(super) async fn account_token(&self, account: &Account) -> Result<String> {
        let request = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "spec": {"expirationSeconds": 30 * 24 * 3600},
        });
        let Account { namespace, name } = account;
        let reply = self.post(Kind::SERVICE_ACCOUNT, namespace, name, "token", &request).await?;
        Ok(reply["status"]["token"].as_str().context("the API server issued no token")?.to_owned())
    }

    /// Applies a Role and RoleBinding called `name`, or their cluster-wide forms if the namespace
    /// is empty. Returns once the API server's authorizer has caught up with them.
    pub async fn grant(&self, account: &Account, namespace: &str, name: &str, rules: &[Rule]) -> Result<()> {
        let role = if namespace.is_empty() { "ClusterRole" } else { "Role" };
        let metadata = json!({"namespace": namespace, "name": name});
        let described: Vec<Value> =
            rules.iter().map(|r| json!({"apiGroups": [r.group], "resources": r.resources, "verbs": r.verbs})).collect();
        let api_version = format!("{RBAC}/v1");
        self.apply(&json!({"apiVersion": api_version, "kind": role, "metadata": metadata, "rules": described})).await?;
        self.apply(&json!({
            "apiVersion": api_version,
            "kind": format!("{role}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": role, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": account.namespace, "name": account.name}],
        }))
        .await?;

        // A Role takes effect as a whole, so one of its rights speaks for all.
        if let Some(Rule { group, resources: [resource, ..], verbs: [verb, ..] }) = rules.last() {
            let allowed = async || self.can(account, namespace, verb, group, resource).await;
            eventually(&format!("{role} {name} to take effect"), allowed, |allowed| *allowed).await?;
        }
        Ok(())
    }

    /// Asks the authorizer, like `kubectl auth can-i`. The resource may be `pods/status`.
    pub async fn can(
        &self,
        account: &Account,
        namespace: &str,
        verb: &str,
        group: &str,
        resource: &str,
    ) -> Result<bool> {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {"user": account.user(), "resourceAttributes": {
                "namespace": namespace, "verb": verb, "group": group,
                "resource": resource, "subresource": subresource,
            }},
        });
        Ok(self.create(&review).await?["status"]["allowed"] == true)
    }
}
