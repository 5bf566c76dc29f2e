//! The controller's seam to the model API server.

use async_trait::async_trait;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use paddock_api::{Kind, ObjectName};
use paddock_controller::cluster::{ApiError, Cluster, Patch, Query, Watched};
use serde_json::Value;

use crate::{
    faults::{Call, Link},
    objects::{Key, text, uid},
    tenant::{BAD_IMAGE, MANAGER},
    watches,
    world::World,
};

impl Link {
    async fn request<T: Send>(
        &self,
        verb: &str,
        key: Key,
        serve: impl FnOnce(&mut World, &Key) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let writes = !matches!(verb, "get" | "list" | "dry-run");
        let needs_role = key.kind == Kind::Secret || (key.kind == Kind::Pod && verb != "list");
        let name = format!("{verb} {}", key.kind);
        let call = Call { namespace: key.namespace.clone(), name, subject: key.name.clone(), writes };
        self.call(call, move |world| {
            let stands = |kind| world.objects.stored.contains_key(&Key::new(kind, &key.namespace, MANAGER));
            if needs_role && !(stands(Kind::Role) && stands(Kind::RoleBinding)) {
                return Err(ApiError::Forbidden("the controller has no Role here".into()));
            }
            serve(world, &key)
        })
        .await
    }
}

#[async_trait]
impl Cluster for Link {
    async fn get(&self, namespace: &str, object: &ObjectName) -> Result<Value, ApiError> {
        self.request("get", Key::new(object.kind, namespace, &object.name), |world, key| world.get(key)).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Value>, ApiError> {
        let [namespace, name] = [&query.namespace, &query.name].map(|part| part.as_deref().unwrap_or_default());
        let (key, query) = (Key::new(query.kind, namespace, name), query.clone());
        self.request("list", key, move |world, _| Ok(world.list(&query))).await
    }

    fn watch(&self, query: &Query) -> BoxStream<'static, Result<Watched, ApiError>> {
        if query.kind == Kind::Secret && !self.sim.world().tenant(query.namespace.as_ref().unwrap()).may_watch_secret {
            return stream::iter([Err(ApiError::Forbidden("the Role allows get only".into()))]).boxed();
        }
        watches::watch(self.clone(), query.clone())
    }

    async fn create(&self, namespace: &str, kind: Kind, manifest: &Value, dry_run: bool) -> Result<Value, ApiError> {
        let name = if kind == Kind::Event { &manifest["reason"] } else { &manifest["metadata"]["name"] };
        let (key, manifest) = (Key::new(kind, namespace, text(name)), manifest.clone());
        self.request(if dry_run { "dry-run" } else { "create" }, key, move |world, key| {
            if kind == Kind::Pod && manifest["spec"]["containers"][0]["image"] == BAD_IMAGE {
                return Err(ApiError::Invalid("spec.containers[0].image: Invalid value".into()));
            }
            if kind == Kind::Pod && world.chance(world.weather.full_quota) {
                return Err(ApiError::Forbidden("exceeded quota: pods".into()));
            }
            if dry_run {
                return Ok(manifest);
            }
            let created = if kind == Kind::Event { manifest } else { world.create(key, manifest)? };
            world.audit_creation(key, &created);
            Ok(created)
        })
        .await
    }

    async fn patch(&self, namespace: &str, object: &ObjectName, patch: Patch<'_>) -> Result<Value, ApiError> {
        let version = if let Patch::Status { version, .. } = patch { version.map(str::to_owned) } else { None };
        let (verb, uid, body) = match patch {
            Patch::Merge(patch) => ("patch", String::new(), patch.clone()),
            Patch::Spec { uid, spec } => ("spec", uid.into(), spec.clone()),
            Patch::Status { uid, status, .. } => ("status", uid.into(), status.unpack()),
        };
        self.request(verb, Key::new(object.kind, namespace, &object.name), move |world, key| {
            let patch = match verb {
                "spec" => Patch::Spec { uid: &uid, spec: &body },
                "status" => Patch::Status { uid: &uid, version: version.as_deref(), status: &body.clone().into() },
                _ => Patch::Merge(&body),
            };
            let (before, after) = (world.get(key)?, world.patch(key, patch)?);
            world.audit_change(key, &before, &after, &body);
            Ok(after)
        })
        .await
    }

    async fn delete(&self, namespace: &str, object: &ObjectName, expected: &str) -> Result<Option<Value>, ApiError> {
        let expected = expected.to_owned();
        self.request("delete", Key::new(object.kind, namespace, &object.name), move |world, key| {
            let Some(found) = world.get(key).ok().filter(|found| uid(found) == expected) else { return Ok(None) };
            world.audit_deletion(key, &found);
            Ok(world.delete(key, false))
        })
        .await
    }
}
