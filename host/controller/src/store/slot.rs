//! One scale set's objects, fed by the watches and by the replies to this process's own writes.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    panic::AssertUnwindSafe,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::FutureExt;
use paddock_api::{Kind, Resource, meta::ObjectMeta, pod::Pod, scale_set::ScaleSet};
use paddock_plan::Children;
use serde_json::Value;
use tokio::{sync::Notify, time::Instant};

/// Longer than any watch lags behind a write, or any reply behind a watch.
const TOMBSTONE_LIFE: Duration = Duration::from_secs(300);

/// The namespace is part of it, so that a label cannot put an object into another tenant's scale set.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SlotKey {
    pub(crate) namespace: String,
    pub(crate) uid: String,
}

pub(crate) struct Slot {
    pub(crate) key: SlotKey,
    view: Mutex<View>,
    changed: Notify,
    claims_changed: AtomicBool,
    panicked: AtomicBool,
}

#[derive(Default)]
struct View {
    scale_set: Option<Arc<ScaleSet>>,
    children: Arc<Children>,
    /// UIDs of deleted objects, which late news must not bring back.
    gone: HashSet<String>,
    gone_at: VecDeque<(Instant, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Watch,
    /// A reply can show a change under an unchanged version: the removal of an object's last finalizer.
    Reply,
}

trait Stored {
    fn metadata(&self) -> &ObjectMeta;
}

impl<Spec, Status> Stored for Resource<Spec, Status> {
    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }
}

impl Stored for Pod {
    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }
}

impl Slot {
    pub(crate) fn new(key: SlotKey) -> Self {
        let (claims_changed, panicked) = Default::default();
        Self { key, view: Mutex::default(), changed: Notify::new(), claims_changed, panicked }
    }

    fn view(&self) -> MutexGuard<'_, View> {
        self.view.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn snapshot(&self) -> (Option<Arc<ScaleSet>>, Arc<Children>) {
        let view = self.view();
        (view.scale_set.clone(), Arc::clone(&view.children))
    }

    pub(crate) fn scale_set(&self) -> Option<Arc<ScaleSet>> {
        self.view().scale_set.clone()
    }

    pub(crate) fn is_empty(&self) -> bool {
        let view = self.view();
        view.scale_set.is_none() && view.children.is_empty() && view.children.pods.is_empty()
    }

    /// The name and UID of each child of this kind.
    pub(crate) fn inventory(&self, kind: Kind) -> Vec<(String, String)> {
        fn of<'a, T: Stored + 'a>(objects: impl Iterator<Item = &'a Arc<T>>) -> Vec<(String, String)> {
            objects.map(|object| (object.metadata().name.clone(), object.metadata().uid.clone())).collect()
        }
        let (_, children) = self.snapshot();
        match kind {
            Kind::Listener => of(children.listeners.values()),
            Kind::RunnerSet => of(children.runner_sets.values()),
            Kind::Runner => of(children.runners.values()),
            Kind::Pod => of(children.pods.values()),
            _ => Vec::new(),
        }
    }

    /// Keeps the object, unless a later version or its deletion is known. Other kinds are ignored.
    pub(crate) fn put(&self, kind: Kind, object: &Value, source: Source) {
        match kind {
            Kind::ScaleSet => {
                let Some(new) = ScaleSet::decode(object).filter(|new| new.metadata.uid == self.key.uid) else { return };
                let mut view = self.view();
                if view.accepts(view.scale_set.as_deref(), &new, source) {
                    view.scale_set = Some(Arc::new(new));
                    self.wake();
                }
            }
            Kind::Listener => self.put_child(Resource::decode(object), source, |children| &mut children.listeners),
            Kind::RunnerSet => self.put_child(Resource::decode(object), source, |children| &mut children.runner_sets),
            Kind::Runner => self.put_child(Resource::decode(object), source, |children| &mut children.runners),
            Kind::Pod => self.put_child(Pod::decode(object), source, |children| &mut children.pods),
            _ => {}
        }
    }

    fn put_child<T: Stored>(
        &self,
        new: Option<T>,
        source: Source,
        of: fn(&mut Children) -> &mut BTreeMap<String, Arc<T>>,
    ) {
        let Some(new) = new else { return };
        let mut view = self.view();
        let known = of(Arc::make_mut(&mut view.children)).get(&new.metadata().name).cloned();
        if view.accepts(known.as_deref(), &new, source) {
            of(Arc::make_mut(&mut view.children)).insert(new.metadata().name.clone(), Arc::new(new));
            self.wake();
        }
    }

    pub(crate) fn remove(&self, kind: Kind, name: &str, uid: &str) {
        fn take<T: Stored>(objects: &mut BTreeMap<String, Arc<T>>, name: &str, uid: &str) {
            if objects.get(name).is_some_and(|object| object.metadata().uid == uid) {
                objects.remove(name);
            }
        }
        let mut view = self.view();
        view.bury(uid);
        match kind {
            Kind::ScaleSet => view.scale_set = None,
            Kind::Listener => take(&mut Arc::make_mut(&mut view.children).listeners, name, uid),
            Kind::RunnerSet => take(&mut Arc::make_mut(&mut view.children).runner_sets, name, uid),
            Kind::Runner => take(&mut Arc::make_mut(&mut view.children).runners, name, uid),
            Kind::Pod => take(&mut Arc::make_mut(&mut view.children).pods, name, uid),
            _ => {}
        }
        self.wake();
    }

    pub(crate) fn wake(&self) {
        self.changed.notify_one();
    }

    pub(crate) async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Runs a task that the driver relies on but does not join, so that its panic does not pass in silence.
    pub(crate) async fn guard(self: Arc<Self>, task: impl Future<Output = ()>) {
        if AssertUnwindSafe(task).catch_unwind().await.is_err() {
            self.note_panic();
        }
    }

    pub(crate) fn note_panic(&self) {
        self.panicked.store(true, Ordering::Release);
        self.wake();
    }

    pub(crate) fn take_panicked(&self) -> bool {
        self.panicked.swap(false, Ordering::AcqRel)
    }

    pub(crate) fn note_claims_changed(&self) {
        self.claims_changed.store(true, Ordering::Release);
        self.wake();
    }

    pub(crate) fn take_claims_changed(&self) -> bool {
        self.claims_changed.swap(false, Ordering::AcqRel)
    }
}

impl View {
    fn accepts<T: Stored>(&self, known: Option<&T>, new: &T, source: Source) -> bool {
        let version = new.metadata().version();
        let newer = known
            .map(|known| known.metadata().version())
            .is_none_or(|known| known < version || (known == version && source == Source::Reply));
        newer && !self.gone.contains(&new.metadata().uid)
    }

    fn bury(&mut self, uid: &str) {
        let now = Instant::now();
        while let Some((_, expired)) = self.gone_at.pop_front_if(|(at, _)| now - *at > TOMBSTONE_LIFE) {
            self.gone.remove(&expired);
        }
        if self.gone.insert(uid.into()) {
            self.gone_at.push_back((now, uid.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn slot() -> Slot {
        Slot::new(SlotKey { namespace: "ci".into(), uid: "set".into() })
    }

    fn pod(uid: &str, version: u32) -> Value {
        json!({"metadata": {"name": "r", "uid": uid, "resourceVersion": version.to_string()}})
    }

    fn version(slot: &Slot) -> Option<u128> {
        slot.snapshot().1.pods.get("r").map(|pod| pod.metadata.version())
    }

    #[test]
    fn a_lagging_watch_does_not_undo_a_write() {
        let slot = slot();
        slot.put(Kind::Pod, &pod("a", 10), Source::Reply);
        slot.put(Kind::Pod, &pod("a", 9), Source::Watch);
        assert_eq!(version(&slot), Some(10));
    }

    #[test]
    fn a_late_reply_does_not_bring_back_a_deleted_object() {
        let slot = slot();
        slot.remove(Kind::Pod, "r", "a");
        slot.put(Kind::Pod, &pod("a", 10), Source::Reply);
        assert_eq!(version(&slot), None);
    }

    #[test]
    fn the_deletion_of_a_namesake_leaves_its_successor() {
        let slot = slot();
        slot.put(Kind::Pod, &pod("b", 12), Source::Reply);
        slot.remove(Kind::Pod, "r", "a");
        assert_eq!(version(&slot), Some(12));
    }
}
