//! The cache of the cluster, sorted by scale set and by namespace.

mod arc;
mod slot;
pub(crate) mod watches;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use paddock_api::{
    Kind, ObjectName, keys,
    meta::{ObjectMeta, OwnerReference, StringMap},
    scale_set::ScaleSet,
};
use serde_json::Value;
use tokio::sync::mpsc;

pub(crate) use self::{
    arc::HeldByArc,
    slot::{Slot, SlotKey, Source},
};

pub(crate) struct Store {
    state: Mutex<State>,
    new_slots: mpsc::UnboundedSender<Arc<Slot>>,
    /// Namespaces in which a held object may have become free to release.
    sweeps: mpsc::UnboundedSender<String>,
}

#[derive(Default)]
struct State {
    slots: BTreeMap<SlotKey, Arc<Slot>>,
    places: HashMap<String, Arc<Place>>,
    arc: arc::Signs,
}

/// What the scale sets of one namespace have in common.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Place {
    /// `None` where the Namespace cannot be read.
    pub(crate) labels: Option<StringMap>,
    pub(crate) going: bool,
    pub(crate) anchor: Option<OwnerReference>,
    /// Accounts, roles and bindings with the charts' finalizer.
    pub(crate) held: BTreeMap<ObjectName, ObjectMeta>,
}

/// Where an object is filed. It is all that has to be remembered to remove the object again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Filing {
    kind: Kind,
    namespace: String,
    name: String,
    uid: String,
    owner: Option<String>,
}

impl Filing {
    /// `None` for an object that is of no interest.
    fn of(kind: Kind, metadata: &ObjectMeta) -> Option<Self> {
        let owner = match kind {
            Kind::ScaleSet => Some(metadata.uid.clone()),
            Kind::Listener | Kind::RunnerSet | Kind::Runner | Kind::Pod => {
                Some(metadata.label(keys::SCALE_SET_UID)?.into())
            }
            Kind::Namespace => None,
            _ if is_anchor(kind, &metadata.name) || metadata.has_finalizer(keys::HELD_FINALIZER) => None,
            _ => return None,
        };
        let namespace = if kind == Kind::Namespace { &metadata.name } else { &metadata.namespace };
        Some(Self { kind, namespace: namespace.clone(), name: metadata.name.clone(), uid: metadata.uid.clone(), owner })
    }

    fn slot_key(&self) -> Option<SlotKey> {
        Some(SlotKey { namespace: self.namespace.clone(), uid: self.owner.clone()? })
    }
}

fn is_anchor(kind: Kind, name: &str) -> bool {
    kind == Kind::ServiceAccount && name == keys::ANCHOR_ACCOUNT
}

impl Store {
    pub(crate) fn new(new_slots: mpsc::UnboundedSender<Arc<Slot>>, sweeps: mpsc::UnboundedSender<String>) -> Self {
        Self { state: Mutex::default(), new_slots, sweeps }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn put(&self, filing: &Filing, metadata: ObjectMeta, object: &Value) {
        let Some(key) = filing.slot_key() else { return self.put_in_place(filing, Some(metadata)) };
        // Held throughout, so that the slot is not retired as empty just before the object arrives.
        let mut state = self.state();
        let slot = state.slots.entry(key).or_insert_with_key(|key| {
            let slot = Arc::new(Slot::new(key.clone()));
            self.new_slots.send(Arc::clone(&slot)).ok();
            slot
        });
        if filing.kind == Kind::ScaleSet
            && slot.scale_set().is_none_or(|known| known.metadata.annotations != metadata.annotations)
        {
            self.sweeps.send(filing.namespace.clone()).ok();
        }
        slot.put(filing.kind, object, Source::Watch);
    }

    fn remove(&self, filing: &Filing) {
        let Some(key) = filing.slot_key() else { return self.put_in_place(filing, None) };
        if let Some(slot) = self.state().slots.get(&key) {
            slot.remove(filing.kind, &filing.name, &filing.uid);
        }
        if filing.kind == Kind::ScaleSet {
            self.sweeps.send(filing.namespace.clone()).ok();
        }
    }

    /// The children of one kind, however they came here.
    fn children(&self, kind: Kind, namespace: Option<&str>) -> Vec<Filing> {
        let mut filings = Vec::new();
        for slot in self.slots().iter().filter(|slot| namespace.is_none_or(|name| name == slot.key.namespace)) {
            filings.extend(slot.inventory(kind).into_iter().map(|(name, uid)| Filing {
                kind,
                namespace: slot.key.namespace.clone(),
                name,
                uid,
                owner: Some(slot.key.uid.clone()),
            }));
        }
        filings
    }

    fn put_in_place(&self, filing: &Filing, metadata: Option<ObjectMeta>) {
        let mut state = self.state();
        let before = state.places.remove(&filing.namespace).unwrap_or_default();
        let mut place = Place::clone(&before);
        if filing.kind == Kind::Namespace {
            place.going = metadata.as_ref().is_some_and(ObjectMeta::is_terminating);
            place.labels = metadata.map(|namespace| namespace.labels);
        } else {
            if is_anchor(filing.kind, &filing.name) {
                let live = metadata.as_ref().filter(|account| !account.is_terminating());
                place.anchor = live.map(|account| account.as_owner(Kind::ServiceAccount));
            }
            let object = ObjectName::new(filing.kind, &filing.name);
            place.held.remove(&object);
            if let Some(held) = metadata.filter(|metadata| metadata.has_finalizer(keys::HELD_FINALIZER)) {
                if held.is_terminating() {
                    self.sweeps.send(filing.namespace.clone()).ok();
                }
                place.held.insert(object, held);
            }
        }
        if place != *before {
            state.slots_in(&filing.namespace).for_each(|slot| slot.wake());
        }
        if place != Place::default() {
            state.places.insert(filing.namespace.clone(), Arc::new(place));
        }
    }

    pub(crate) fn place(&self, namespace: &str) -> Arc<Place> {
        self.state().places.get(namespace).cloned().unwrap_or_default()
    }

    pub(crate) fn held_by_arc(&self, key: &SlotKey) -> Option<HeldByArc> {
        self.state().arc.holding(key)
    }

    pub(crate) fn namespaces_with_held_objects(&self) -> Vec<String> {
        let state = self.state();
        state.places.iter().filter(|(_, place)| !place.held.is_empty()).map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn slots(&self) -> Vec<Arc<Slot>> {
        self.state().slots.values().cloned().collect()
    }

    pub(crate) fn scale_sets(&self) -> Vec<Arc<ScaleSet>> {
        self.state().slots.values().filter_map(|slot| slot.scale_set()).collect()
    }

    pub(crate) fn scale_sets_in(&self, namespace: &str) -> Vec<Arc<ScaleSet>> {
        self.state().slots_in(namespace).filter_map(|slot| slot.scale_set()).collect()
    }

    /// Drops the slot if it is empty, and tells whether it was.
    pub(crate) fn retire(&self, slot: &Slot) -> bool {
        let mut state = self.state();
        slot.is_empty() && state.slots.remove(&slot.key).is_some()
    }
}

impl State {
    fn slots_in<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a Arc<Slot>> {
        let first = SlotKey { namespace: namespace.into(), uid: String::new() };
        self.slots.range(first..).take_while(move |(key, _)| key.namespace == namespace).map(|(_, slot)| slot)
    }
}
