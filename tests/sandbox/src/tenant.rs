//! A team's namespace, with what a scale set's chart would put there.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use crate::github::SecretData;
use crate::{Account, Cascade, Condition, Kind, Kube, ManagerRole, Manifest, Object};

/// On every child of a scale set, with its name.
pub const SCALE_SET_NAME_LABEL: &str = "actions.github.com/scale-set-name";
/// On every child of a scale set, with its UID.
pub const SCALE_SET_UID_LABEL: &str = "paddock/scale-set-uid";

/// Acts as an administrator within one namespace.
#[derive(Clone)]
pub struct Tenant {
    kube: Kube,
    namespace: String,
}

impl Tenant {
    /// The name of the Role and RoleBinding that [`Self::grant`] makes.
    pub const MANAGER: &str = "manager";

    /// Creates the namespace, in which no controller has rights yet.
    pub async fn create(kube: &Kube, namespace: &str) -> Result<Self> {
        kube.create_namespace(namespace).await?;
        Ok(Self { kube: kube.clone(), namespace: namespace.to_owned() })
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Gives a controller its manager Role here, in place of any earlier one.
    pub async fn grant(&self, controller: &Account, role: ManagerRole) -> Result<()> {
        self.kube.grant(controller, &self.namespace, Self::MANAGER, &role.rules()).await
    }

    /// Creates a Secret, or replaces its keys in place.
    pub async fn put_secret(&self, name: &str, data: &SecretData) -> Result<Value> {
        let encode = |(key, value): (&String, _)| (key.clone(), BASE64_STANDARD.encode(value).into());
        let data: Map<_, _> = data.iter().map(encode).collect();
        self.apply_json(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data})).await
    }

    /// Creates or updates a scale set.
    pub async fn apply(&self, manifest: &Manifest) -> Result<Value> {
        self.apply_json(manifest.json()).await
    }

    /// Applies any namespaced object here, whatever namespace it names.
    pub async fn apply_json(&self, object: &Value) -> Result<Value> {
        let mut object = object.clone();
        object["metadata"]["namespace"] = self.namespace.clone().into();
        self.kube.apply(&object).await
    }

    pub async fn get(&self, kind: Kind<'_>, name: &str) -> Result<Option<Value>> {
        self.kube.get(kind, &self.namespace, name).await
    }

    /// Like [`Self::get`], for an object that must exist.
    pub async fn require(&self, kind: Kind<'_>, name: &str) -> Result<Value> {
        self.get(kind, name).await?.with_context(|| format!("there is no {} {name}", kind.name))
    }

    pub async fn list(&self, kind: Kind<'_>) -> Result<Vec<Value>> {
        self.kube.list(kind, &self.namespace, "").await
    }

    /// The objects of one kind that are labelled as a scale set's.
    pub async fn children(&self, kind: Kind<'_>, scale_set: &str) -> Result<Vec<Value>> {
        self.kube.list(kind, &self.namespace, &format!("{SCALE_SET_NAME_LABEL}={scale_set}")).await
    }

    /// A JSON merge patch.
    pub async fn patch(&self, kind: Kind<'_>, name: &str, patch: &Value) -> Result<Value> {
        self.kube.patch(kind, &self.namespace, name, patch).await
    }

    /// Deletes as kubectl does by default, but does not wait.
    pub async fn delete(&self, kind: Kind<'_>, name: &str) -> Result<()> {
        self.kube.delete(kind, &self.namespace, name, Cascade::Background).await
    }

    /// A scale set's condition, once its status describes its current spec.
    pub async fn condition(&self, scale_set: &str, kind: &str) -> Result<Option<Condition>> {
        let set = self.require(Kind::SCALE_SET, scale_set).await?;
        let current = set["status"]["observedGeneration"] == set["metadata"]["generation"];
        Ok(set.condition(kind).filter(|_| current))
    }

    /// `Kind/name` of everything here that a controller could have made, labelled or not.
    /// Events are left out, as they expire by themselves.
    pub async fn inventory(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for kind in [
            Kind::SCALE_SET,
            Kind::LISTENER,
            Kind::RUNNER_SET,
            Kind::RUNNER,
            Kind::POD,
            Kind::SECRET,
            Kind::CONFIG_MAP,
            Kind::SERVICE_ACCOUNT,
            Kind::ROLE,
            Kind::ROLE_BINDING,
        ] {
            names.extend(self.list(kind).await?.iter().map(|o| format!("{}/{}", kind.name, o.name())));
        }
        Ok(names)
    }
}
