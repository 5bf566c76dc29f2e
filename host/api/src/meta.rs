//! Object metadata, cut down to what Paddock uses.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Kind, keys};

pub type StringMap = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectMeta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Timestamp,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: StringMap,
    pub annotations: StringMap,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
}

impl ObjectMeta {
    /// The metadata of an object that the API server returned.
    pub fn of(object: &Value) -> Option<Self> {
        Self::deserialize(object.get("metadata")?).ok()
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|present| present == finalizer)
    }

    /// The finalizers that stay once the controller has taken off its own.
    pub fn others_finalizers(&self) -> Vec<&String> {
        self.finalizers.iter().filter(|name| !keys::is_controller_finalizer(name)).collect()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.owner_references.iter().any(|owner| owner.uid == uid)
    }

    pub fn owner(&self, kind: Kind) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.kind == kind.name())
    }

    /// Orders the versions of objects of one kind.
    pub fn version(&self) -> u128 {
        self.resource_version.parse().unwrap_or_default()
    }

    /// A reference to this object as a controlling owner.
    pub fn as_controller(&self, kind: Kind) -> OwnerReference {
        OwnerReference { controller: Some(true), ..self.as_owner(kind) }
    }

    pub fn as_owner(&self, kind: Kind) -> OwnerReference {
        OwnerReference {
            api_version: kind.api_version().into(),
            kind: kind.name().into(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            controller: None,
            block_owner_deletion: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

/// Labels and annotations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Marks {
    pub labels: StringMap,
    pub annotations: StringMap,
}

impl Marks {
    /// Both sets of marks; `other` wins where they share a key.
    #[must_use]
    pub fn overlaid(mut self, other: &Self) -> Self {
        self.labels.extend(other.labels.clone());
        self.annotations.extend(other.annotations.clone());
        self
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.annotations.is_empty()
    }
}
