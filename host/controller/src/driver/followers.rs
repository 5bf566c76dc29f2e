//! Follows each Secret or ConfigMap once, however many of its namespace's scale sets refer to it.
//!
//! A watch takes a connection of its own, with its buffers.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use paddock_api::ObjectName;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::references::{Content, Need};
use crate::{
    cluster::Cluster,
    follow::{self, Reading},
};

#[derive(Default)]
pub(crate) struct Followers(Mutex<BTreeMap<(String, ObjectName, Need), Weak<Follower>>>);

pub(super) struct Follower {
    /// `None` until the object has been read. Closed only by a panic.
    pub(super) latest: watch::Receiver<Option<Reading<Arc<Content>>>>,
    pub(super) hurry: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl Followers {
    pub(super) fn join(
        &self,
        cluster: &Arc<dyn Cluster>,
        namespace: &str,
        object: ObjectName,
        need: Need,
    ) -> Arc<Follower> {
        let mut followers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (namespace.to_owned(), object.clone(), need);
        let alive = followers.get(&key).and_then(Weak::upgrade).filter(|known| known.latest.has_changed().is_ok());
        if let Some(follower) = alive {
            // Where it cannot watch, its reading may be older than the newcomer.
            follower.hurry.notify_one();
            return follower;
        }
        let follower = Arc::new(Follower::start(Arc::clone(cluster), namespace.into(), object, need));
        followers.retain(|_, known| known.strong_count() > 0);
        followers.insert(key, Arc::downgrade(&follower));
        follower
    }
}

impl Follower {
    fn start(cluster: Arc<dyn Cluster>, namespace: String, object: ObjectName, need: Need) -> Self {
        let ((sender, latest), hurry) = (watch::channel(None), Arc::new(Notify::new()));
        let (span, hurried) = (
            tracing::error_span!(parent: None, "follower", scale_set = format_args!("{namespace}/*")),
            Arc::clone(&hurry),
        );
        let task = async move {
            let publish = |reading: Reading<Value>| {
                let reading = Some(match reading {
                    Reading::Found(found) => Reading::Found(Arc::new(Content::of(object.kind, &found, need))),
                    Reading::Missing => Reading::Missing,
                    Reading::Forbidden => Reading::Forbidden,
                });
                if *sender.borrow() != reading {
                    sender.send_replace(reading);
                }
            };
            follow::follow(&*cluster, &namespace, &object, &hurried, publish).await;
        };
        Self { latest, hurry, _task: AbortOnDropHandle::new(tokio::spawn(task.instrument(span))) }
    }
}
