//! The API server and its garbage collector: UIDs, versions, preconditions, finalizers and owners.

use std::collections::BTreeMap;

use paddock_api::Kind;
use paddock_controller::cluster::{ApiError, Patch, Watched};
use serde_json::{Value, json};

use crate::{watches::Watcher, world::World};

const FOREGROUND: &str = "foregroundDeletion";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) kind: Kind,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Key {
    pub(crate) fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }
}

#[derive(Default)]
pub(crate) struct Objects {
    pub(crate) stored: BTreeMap<Key, Value>,
    pub(crate) watchers: Vec<Watcher>,
    version: u64,
    /// An owner may have gone, or a dependent have come, since the last collection.
    garbage_possible: bool,
}

impl Objects {
    pub(crate) fn of(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = (&Key, &Value)> {
        let later = self.stored.range(Key::new(kind, namespace, "")..);
        later.take_while(move |(key, _)| key.kind == kind && key.namespace == namespace)
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

pub(crate) fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn finalizers(object: &Value) -> &[Value] {
    items(&object["metadata"]["finalizers"])
}

fn is_held(object: &Value) -> bool {
    !finalizers(object).is_empty() || object["metadata"]["deletionGracePeriodSeconds"].as_i64() > Some(0)
}

fn merge(target: &mut Value, patch: &Value) {
    let Some(fields) = patch.as_object() else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, value) in fields {
        if value.is_null() {
            target.as_object_mut().unwrap().remove(name);
        } else {
            merge(&mut target[name], value);
        }
    }
}

impl World {
    pub(crate) fn get(&self, key: &Key) -> Result<Value, ApiError> {
        self.objects.stored.get(key).cloned().ok_or(ApiError::NotFound)
    }

    pub(crate) fn create(&mut self, key: &Key, mut object: Value) -> Result<Value, ApiError> {
        if self.objects.stored.contains_key(key) {
            return Err(ApiError::AlreadyExists);
        }
        let identity = json!({"metadata": {
            "name": key.name,
            "namespace": key.namespace,
            "uid": format!("uid-{}", self.objects.version),
            "generation": 1,
            "creationTimestamp": format!("{:.0}", self.now()),
        }});
        merge(&mut object, &identity);
        self.objects.garbage_possible = true;
        Ok(self.store(key, object))
    }

    pub(crate) fn patch(&mut self, key: &Key, patch: Patch<'_>) -> Result<Value, ApiError> {
        let before = self.get(key)?;
        let mut object = before.clone();
        match patch {
            Patch::Merge(patch) => merge(&mut object, patch),
            Patch::Spec { uid: expected, .. } | Patch::Status { uid: expected, .. } if expected != uid(&before) => {
                return Err(ApiError::Invalid("the test of the UID failed".into()));
            }
            Patch::Spec { spec, .. } => object["spec"] = spec.clone(),
            Patch::Status { version: Some(version), .. } if before["metadata"]["resourceVersion"] != version => {
                return Err(ApiError::Conflict);
            }
            Patch::Status { status, .. } => object["status"] = status.unpack(),
        }
        if ["uid", "resourceVersion"].iter().any(|field| object["metadata"][field] != before["metadata"][field]) {
            return Err(ApiError::Conflict);
        }
        if is_terminating(&before) && finalizers(&object).iter().any(|name| !finalizers(&before).contains(name)) {
            return Err(ApiError::Invalid("no new finalizers can be added while it is being deleted".into()));
        }
        if object["spec"] != before["spec"] {
            object["metadata"]["generation"] = json!(before["metadata"]["generation"].as_i64().unwrap() + 1);
        }
        if is_terminating(&object) && !is_held(&object) {
            // The reply then shows the change under the old version.
            self.erase(key);
            return Ok(object);
        }
        Ok(if object == before { before } else { self.store(key, object) })
    }

    /// For actors other than the controller, whose edits need no precondition.
    pub(crate) fn edit(&mut self, key: &Key, patch: &Value) {
        self.patch(key, Patch::Merge(patch)).ok();
    }

    /// Gives the object if it has yet to go.
    pub(crate) fn delete(&mut self, key: &Key, foreground: bool) -> Option<Value> {
        let mut object = self.get(key).ok()?;
        if is_terminating(&object) {
            return Some(object);
        }
        if foreground {
            object["metadata"]["finalizers"] = finalizers(&object).iter().cloned().chain([json!(FOREGROUND)]).collect();
            self.objects.garbage_possible = true;
        }
        if key.kind == Kind::Pod && matches!(text(&object["status"]["phase"]), "Pending" | "Running") {
            object["metadata"]["deletionGracePeriodSeconds"] = json!(30);
        }
        if !is_held(&object) {
            self.erase(key);
            return None;
        }
        object["metadata"]["deletionTimestamp"] = json!(format!("{:.0}", self.now()));
        object["metadata"]["generation"] = json!(object["metadata"]["generation"].as_i64().unwrap() + 1);
        Some(self.store(key, object))
    }

    fn store(&mut self, key: &Key, mut object: Value) -> Value {
        self.objects.version += 1;
        object["metadata"]["resourceVersion"] = json!(self.objects.version.to_string());
        self.publish(key, &object, Watched::Changed);
        self.objects.stored.insert(key.clone(), object.clone());
        self.stir();
        object
    }

    pub(crate) fn erase(&mut self, key: &Key) {
        let Some(mut object) = self.objects.stored.remove(key) else { return };
        self.objects.version += 1;
        self.objects.garbage_possible = true;
        object["metadata"]["resourceVersion"] = json!(self.objects.version.to_string());
        self.note(format_args!("{} gone {} {}", key.namespace, key.kind, key.name));
        self.publish(key, &object, Watched::Deleted);
        self.stir();
    }

    /// An object goes once none of its owners stands. One that stands keeps it, and the others are struck off.
    pub(crate) fn collect_garbage(&mut self) {
        if !std::mem::take(&mut self.objects.garbage_possible) {
            return;
        }
        let waits = |object: &Value| finalizers(object).iter().any(|name| name == FOREGROUND);
        let waiting: BTreeMap<&str, bool> =
            self.objects.stored.values().map(|found| (uid(found), waits(found))).collect();
        let (mut doomed, mut edits) = (Vec::new(), Vec::new());
        for (key, object) in &self.objects.stored {
            let owners = items(&object["metadata"]["ownerReferences"]);
            let state = |owner: &Value| waiting.get(text(&owner["uid"])).copied();
            let standing: Vec<&Value> = owners.iter().filter(|owner| state(owner) == Some(false)).collect();
            if standing.is_empty() && !owners.is_empty() {
                doomed.push((key.clone(), owners.iter().any(|owner| state(owner) == Some(true))));
            } else if standing.len() < owners.len() {
                edits.push((key.clone(), json!({"metadata": {"ownerReferences": standing}})));
            }
            // No child of Paddock's blocks its owner's deletion, so one round is all that the owner waits.
            if waits(object) {
                let others: Vec<&Value> = finalizers(object).iter().filter(|name| *name != FOREGROUND).collect();
                edits.push((key.clone(), json!({"metadata": {"finalizers": others}})));
            }
        }
        for (key, foreground) in doomed {
            self.delete(&key, foreground);
        }
        for (key, patch) in edits {
            self.edit(&key, &patch);
        }
    }
}
