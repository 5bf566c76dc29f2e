//! What shows that a scale set is ARC's, which two controllers must never drive at once.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
    sync::Arc,
};

use futures::StreamExt;
use paddock_api::{
    Kind,
    installation::{self, Account, Installation, Product},
    keys,
    meta::ObjectMeta,
};
use serde_json::Value;
use tokio::task::JoinSet;

use super::{SlotKey, Store, watches::Unsynced};
use crate::{
    Context,
    cluster::{ApiError, Query, Watched},
};

/// Why a scale set is left alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HeldByArc {
    Live { pod: String },
    NotAdopted,
}

impl fmt::Display for HeldByArc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Live { pod } => write!(
                f,
                "Paddock leaves this scale set alone, as a live ARC manages it (pod {pod}). \
                 To take it over, run paddock migrate."
            ),
            Self::NotAdopted => f.write_str(
                "Paddock leaves this scale set alone, as its runners are ARC's. To take it over, run paddock migrate.",
            ),
        }
    }
}

/// By namespace and name.
type ByName<T> = BTreeMap<(String, String), T>;

#[derive(Default)]
pub(super) struct Signs {
    /// The UID of the scale set that owns each runner set which is not Paddock's.
    runner_sets: ByName<String>,
    controllers: ByName<Installation>,
    /// Whom each scale set's chart gives its rights.
    managers: ByName<Vec<Account>>,
}

impl Signs {
    pub(super) fn holding(&self, key: &SlotKey) -> Option<HeldByArc> {
        // Anyone can give a pod ARC's labels, but not the account that another team's binding names.
        let is_manager = |account| within(&self.managers, &key.namespace).any(|accounts| accounts.contains(account));
        let live = self.controllers.iter().find(|(_, arc)| arc.serves(&key.namespace) && is_manager(&arc.account));
        match live {
            Some(((namespace, name), _)) => Some(HeldByArc::Live { pod: format!("{namespace}/{name}") }),
            None => within(&self.runner_sets, &key.namespace)
                .any(|owner| *owner == key.uid)
                .then_some(HeldByArc::NotAdopted),
        }
    }
}

fn within<'a, T>(objects: &'a ByName<T>, namespace: &'a str) -> impl Iterator<Item = &'a T> {
    let from = objects.range((namespace.to_owned(), String::new())..);
    from.take_while(move |((found, _), _)| found == namespace).map(|(_, object)| object)
}

/// One kind of sign: where it is found, how it is read, and where it is kept.
struct Source<T> {
    query: Query,
    read: fn(&ObjectMeta, &Value) -> Option<T>,
    kept: fn(&mut Signs) -> &mut ByName<T>,
}

/// `namespace` is `None` for all. A confined controller cannot see ARC's pods, and goes by runner sets alone.
pub(super) fn start(
    context: &Context,
    store: &Arc<Store>,
    namespace: Option<&str>,
    unsynced: &Unsynced,
    tasks: &mut JoinSet<()>,
) {
    let runner_sets = Source {
        query: Query::new(Kind::RunnerSet, namespace).labelled(format!("!{}", keys::SCALE_SET_UID)).metadata_only(),
        read: |set, _| set.owner(Kind::ScaleSet).map(|owner| owner.uid.clone()),
        kept: |signs| &mut signs.runner_sets,
    };
    tasks.spawn(runner_sets.follow(context.clone(), Arc::clone(store), unsynced.clone()));
    if namespace.is_some() {
        return;
    }
    let controllers = Source {
        query: Query::new(Kind::Pod, None).labelled(installation::SELECTOR),
        read: |_, pod| Installation::of_live_pod(pod).filter(|found| found.product == Product::Arc),
        kept: |signs| &mut signs.controllers,
    };
    let managers = Source {
        query: Query::new(Kind::RoleBinding, None).labelled(format!("{}=manager-role-binding", keys::COMPONENT)),
        read: |_, binding| Some(binding["subjects"].as_array()?.iter().filter_map(account).collect()),
        kept: |signs| &mut signs.managers,
    };
    tasks.spawn(controllers.follow(context.clone(), Arc::clone(store), unsynced.clone()));
    tasks.spawn(managers.follow(context.clone(), Arc::clone(store), unsynced.clone()));
}

fn account(subject: &Value) -> Option<Account> {
    Some(Account { namespace: subject["namespace"].as_str()?.into(), name: subject["name"].as_str()?.into() })
}

impl<T: PartialEq> Source<T> {
    async fn follow(self, context: Context, store: Arc<Store>, mut unsynced: Unsynced) {
        let mut events = context.cluster.watch(&self.query);
        let (mut known, mut unlisted) = (HashSet::new(), HashSet::new());
        while let Some(event) = events.next().await {
            match event {
                Ok(Watched::Listing) => unlisted.clone_from(&known),
                Ok(Watched::Listed) => {
                    for key in unlisted.drain() {
                        known.remove(&key);
                        self.keep(&store, key, None);
                    }
                    unsynced = None;
                }
                Ok(Watched::Changed(ref object) | Watched::Deleted(ref object)) => {
                    let Some(metadata) = ObjectMeta::of(object) else { continue };
                    let sign = (self.read)(&metadata, object).filter(|_| matches!(event, Ok(Watched::Changed(_))));
                    let key = (metadata.namespace, metadata.name);
                    unlisted.remove(&key);
                    if sign.is_some() {
                        known.insert(key.clone());
                    } else {
                        known.remove(&key);
                    }
                    self.keep(&store, key, sign);
                }
                // The main watch of the same kind reports every error.
                Err(ApiError::Forbidden(_)) if self.query.kind == Kind::RoleBinding => unsynced = None,
                Err(_) => {}
            }
        }
        drop(unsynced);
    }

    fn keep(&self, store: &Store, key: (String, String), sign: Option<T>) {
        let mut state = store.state();
        let kept = (self.kept)(&mut state.arc);
        if kept.get(&key) == sign.as_ref() {
            return;
        }
        match sign {
            Some(sign) => kept.insert(key.clone(), sign),
            None => kept.remove(&key),
        };
        let everywhere = self.query.kind == Kind::Pod;
        state.slots.values().filter(|slot| everywhere || slot.key.namespace == key.0).for_each(|slot| slot.wake());
    }
}
