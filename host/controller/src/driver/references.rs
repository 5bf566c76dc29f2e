//! The Secrets and ConfigMaps that one scale set's spec refers to, kept current.

use std::{collections::BTreeMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_api::{Kind, ObjectName, digest, meta::ObjectMeta};
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::followers::{Follower, Followers};
use crate::{cluster::Cluster, follow::Reading, store::Slot, supervisor::Shared};

/// Deliberately not `Debug`.
#[derive(PartialEq, Eq)]
pub(crate) struct Content {
    pub(crate) metadata: ObjectMeta,
    /// Empty unless the controller itself needs it.
    pub(crate) data: BTreeMap<String, Vec<u8>>,
    /// Salted with the object's UID, as it is stored where those who may not read the object can see it.
    pub(crate) digest: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Data,
    /// Only whether it changes.
    Digest,
}

pub(crate) struct References {
    cluster: Arc<dyn Cluster>,
    followers: Arc<Followers>,
    slot: Arc<Slot>,
    followed: BTreeMap<ObjectName, Followed>,
}

struct Followed {
    need: Need,
    latest: watch::Receiver<Option<Reading<Arc<Content>>>>,
    _relay: AbortOnDropHandle<()>,
    follower: Arc<Follower>,
}

impl References {
    pub(crate) fn new(shared: &Shared, slot: Arc<Slot>) -> Self {
        let (cluster, followers) = (Arc::clone(&shared.context.cluster), Arc::clone(&shared.followers));
        Self { cluster, followers, slot, followed: BTreeMap::new() }
    }

    /// Follows these objects and no others.
    pub(crate) fn follow(&mut self, wanted: BTreeMap<ObjectName, Need>) {
        self.followed.retain(|object, followed| wanted.get(object) == Some(&followed.need));
        for (object, need) in wanted {
            if !self.followed.contains_key(&object) {
                self.followed.insert(object.clone(), self.start(object, need));
            }
        }
    }

    fn start(&self, object: ObjectName, need: Need) -> Followed {
        let follower = self.followers.join(&self.cluster, &self.slot.key.namespace, object, need);
        let (mut changes, slot) = (follower.latest.clone(), Arc::clone(&self.slot));
        let relay = async move {
            while changes.changed().await.is_ok() {
                slot.wake();
            }
            slot.note_panic();
        };
        Followed {
            need,
            latest: follower.latest.clone(),
            _relay: AbortOnDropHandle::new(tokio::spawn(relay)),
            follower,
        }
    }

    /// `None` until the object has been read.
    pub(crate) fn get(&self, object: &ObjectName) -> Option<Reading<Arc<Content>>> {
        self.followed.get(object)?.latest.borrow().clone()
    }

    pub(crate) fn all_read(&self) -> bool {
        self.followed.values().all(|followed| followed.latest.borrow().is_some())
    }

    /// Whether any has changed since this was last asked.
    pub(crate) fn take_changed(&mut self) -> bool {
        let changed = self.followed.values_mut().map(|followed| followed.latest.borrow_and_update().has_changed());
        changed.filter(|changed| *changed).count() > 0
    }

    /// Reads again now what the controller itself needs, as GitHub has refused it.
    pub(crate) fn hurry(&self) {
        self.followed
            .values()
            .filter(|followed| followed.need == Need::Data)
            .for_each(|followed| followed.follower.hurry.notify_one());
    }
}

impl Content {
    pub(crate) fn of(kind: Kind, object: &Value, need: Need) -> Self {
        let entries = |field: &str, encoded: bool| {
            let entries = object[field].as_object().into_iter().flatten();
            entries.filter_map(move |(key, value)| {
                let text = value.as_str()?;
                Some((key.clone(), if encoded { BASE64_STANDARD.decode(text).ok()? } else { text.into() }))
            })
        };
        let mut data: BTreeMap<String, Vec<u8>> =
            entries("data", kind == Kind::Secret).chain(entries("binaryData", true)).collect();
        let mut metadata = ObjectMeta::of(object).unwrap_or_default();
        // It holds the whole Secret.
        metadata.annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let parts = data.iter().flat_map(|(key, value)| [key.as_bytes(), value]);
        let digest = digest([metadata.uid.as_bytes()].into_iter().chain(parts));
        if need == Need::Digest {
            data.clear();
        }
        Self { metadata, data, digest }
    }
}
