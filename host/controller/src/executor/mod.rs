//! Carries out one action and reports what came of it. It decides nothing.
//!
//! Each reply from the API server goes into the slot before the outcome is reported, so the next plan
//! never rests on a cache that lacks this process's own writes.

pub(crate) mod gates;
mod proxy_secret;
mod runners;
mod scale_sets;

use std::sync::Arc;

use paddock_api::{Kind, ObjectName, keys, meta::ObjectMeta, scale_set::ScaleSet};
use paddock_plan::{Action, Failure, FailureClass, Outcome, Planned};
use serde_json::{Value, json};
use tracing::Instrument;

use crate::{
    cluster::{ApiError, Cluster, Patch},
    driver::{News, ProxyVariables},
    events,
    github::GitHub,
    held,
    store::{Slot, Source},
    supervisor::Shared,
};

pub(crate) struct Executor {
    pub(crate) shared: Shared,
    pub(crate) slot: Arc<Slot>,
    pub(crate) places: Arc<gates::Places>,
    pub(crate) scale_set: Arc<ScaleSet>,
    /// The client for the action's URL, if there are credentials for it.
    pub(crate) github: Option<Arc<dyn GitHub>>,
    /// The digest of the CA that the client trusts.
    pub(crate) ca: String,
    pub(crate) proxy_variables: Arc<ProxyVariables>,
}

impl Executor {
    pub(crate) async fn run(self, planned: Planned) -> (Action, Outcome) {
        let Planned { action, reason, notices } = planned;
        let admitted = self.shared.gates.admit(&self.places, &action).await;
        // Boxed, so that the thousands which may wait at the gate are small.
        let outcome = Box::pin(self.perform(&action)).await.unwrap_or_else(Outcome::Failed);
        drop(admitted);

        let key = action.key();
        let notices = match &outcome {
            Outcome::Failed(failure) | Outcome::PodRefused { failure, .. } => {
                // The GitHub client's failures are logged with their request ids where they arise.
                if matches!(
                    failure.class,
                    FailureClass::ApiForbidden
                        | FailureClass::ApiInvalid
                        | FailureClass::ApiUnavailable
                        | FailureClass::ApiThrottled
                ) {
                    tracing::warn!(action = ?key.verb, object = %key.object, "{}", failure.message);
                } else {
                    tracing::debug!(action = ?key.verb, object = %key.object, "failed: {}", failure.message);
                }
                Vec::new()
            }
            Outcome::NameTaken(_) => Vec::new(),
            Outcome::Left(notice) => vec![notice.clone()],
            outcome => {
                tracing::debug!(action = ?key.verb, object = %key.object, ?outcome, "{reason}");
                notices
            }
        };
        for notice in notices {
            if let Some(witness) = &self.shared.witness {
                witness.send(News::Notice(notice.clone())).ok();
            }
            let (context, scale_set) = (Arc::clone(&self.shared.context), Arc::clone(&self.scale_set));
            let publish = async move { events::publish(&context, &scale_set.metadata, notice).await };
            self.shared.background.spawn(publish.in_current_span());
        }
        (action, outcome)
    }

    async fn perform(&self, action: &Action) -> Result<Outcome, Failure> {
        match action {
            Action::Create { kind, manifest } => return self.create_once(*kind, manifest).await,
            Action::Mark { object, metadata } => {
                let uid = metadata["uid"].as_str().unwrap_or_default();
                self.patch(object, uid, Patch::Merge(&json!({"metadata": metadata}))).await?;
            }
            Action::WriteSpec { object, uid, spec } => self.patch(object, uid, Patch::Spec { uid, spec }).await?,
            Action::WriteStatus { object, uid, version, status } => {
                self.patch(object, uid, Patch::Status { uid, version: version.as_deref(), status }).await?
            }
            Action::Delete { object, uid } => {
                self.delete(object, uid).await?;
            }
            Action::CheckTemplate { pod, .. } => self.check_template(pod).await?,
            Action::Register { target, previous, .. } => return self.register(target, previous.as_ref()).await,
            Action::RemoveScaleSet(registration) => return self.remove_scale_set(registration).await,
            Action::LeaveScaleSet(registration) => {
                self.leave_scale_set(registration);
            }
            Action::CloseSession(session) => self.github()?.close_session(session.scale_set_id, &session.id).await?,
            Action::Launch(launch) => return self.launch(launch).await,
            Action::StartPod { pod, .. } => return self.start_pod(pod, None).await,
            Action::Deregister(runner) => return self.deregister(runner).await,
            Action::Verify(runner) => return self.verify(runner).await,
            Action::RemoveRunner { name, uid, confirm_no_pod, sweep_hooks } => {
                self.remove_runner(name, uid, *confirm_no_pod, *sweep_hooks).await?;
            }
            Action::WriteProxySecret { manifest, .. } => self.write_proxy_secret(manifest).await?,
            Action::RemoveProxySecret { name } => self.remove_proxy_secret(name).await?,
            Action::Release(object) => return held::release_for(&self.shared, &self.slot.key, object).await,
        }
        Ok(Outcome::Done)
    }

    fn cluster(&self) -> &dyn Cluster {
        &*self.shared.context.cluster
    }

    fn namespace(&self) -> &str {
        &self.slot.key.namespace
    }

    fn github(&self) -> Result<&dyn GitHub, Failure> {
        self.github
            .as_deref()
            .ok_or_else(|| Failure::new(FailureClass::NoCredentials, "there are no credentials for GitHub"))
    }

    fn is_ours(&self, object: &Value) -> bool {
        object["metadata"]["labels"][keys::SCALE_SET_UID] == self.slot.key.uid
    }

    async fn create(&self, kind: Kind, manifest: &Value) -> Result<ObjectMeta, ApiError> {
        let created = self.cluster().create(self.namespace(), kind, manifest, false).await?;
        self.slot.put(kind, &created, Source::Reply);
        ObjectMeta::of(&created).ok_or_else(|| ApiError::Unavailable("its reply has no metadata".into()))
    }

    /// An object of that name is either from an attempt whose reply was lost, or not ours to touch.
    async fn create_once(&self, kind: Kind, manifest: &Value) -> Result<Outcome, Failure> {
        let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
        match self.create(kind, manifest).await {
            Ok(_) => Ok(Outcome::Done),
            Err(ApiError::AlreadyExists) => {
                let existing = self.cluster().get(self.namespace(), &ObjectName::new(kind, name)).await?;
                if !self.is_ours(&existing) {
                    return Ok(Outcome::NameTaken(name.into()));
                }
                self.slot.put(kind, &existing, Source::Reply);
                Err(ApiError::AlreadyExists.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn patch(&self, object: &ObjectName, uid: &str, patch: Patch<'_>) -> Result<(), ApiError> {
        match self.cluster().patch(self.namespace(), object, patch).await {
            Ok(patched) => self.slot.put(object.kind, &patched, Source::Reply),
            // A missing status subresource would look the same, so only a plain patch proves the object gone.
            Err(ApiError::NotFound) if !matches!(patch, Patch::Status { .. }) => {
                self.slot.remove(object.kind, &object.name, uid)
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Gives the object's metadata if it has yet to go.
    async fn delete(&self, object: &ObjectName, uid: &str) -> Result<Option<ObjectMeta>, ApiError> {
        let left = self.cluster().delete(self.namespace(), object, uid).await?;
        match &left {
            Some(left) => self.slot.put(object.kind, left, Source::Reply),
            None => self.slot.remove(object.kind, &object.name, uid),
        }
        Ok(left.as_ref().and_then(ObjectMeta::of))
    }
}
