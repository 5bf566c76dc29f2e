//! The watches that feed the store.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use futures::StreamExt;
use paddock_api::{Kind, ObjectName, keys, meta::ObjectMeta};
use tokio::{
    sync::{Notify, mpsc},
    task::JoinSet,
};

use super::{Filing, Store, arc};
use crate::{
    Context,
    cluster::{ApiError, Query, Watched},
    follow::{self, Reading},
};

/// Never sent on: a watch drops it once the store has all that it can get.
pub(super) type Unsynced = Option<mpsc::Sender<()>>;

/// Starts the watches in `tasks`, and returns once the store is complete.
pub(crate) async fn start(context: &Context, store: &Arc<Store>, tasks: &mut JoinSet<()>) {
    let (unsynced, mut synced) = mpsc::channel(1);
    let mut queries = Vec::new();
    if context.namespaces.is_empty() {
        queries.extend(queries_in(None));
        arc::start(context, store, None, &Some(unsynced.clone()), tasks);
        queries.push(Query::new(Kind::Namespace, None).metadata_only());
    }
    for namespace in &context.namespaces {
        queries.extend(queries_in(Some(namespace)));
        arc::start(context, store, Some(namespace), &Some(unsynced.clone()), tasks);
        tasks.spawn(follow_namespace(context.clone(), Arc::clone(store), namespace.clone(), Some(unsynced.clone())));
    }
    for query in queries {
        tasks.spawn(watch(context.clone(), Arc::clone(store), query, Some(unsynced.clone())));
    }
    drop(unsynced);
    synced.recv().await;
}

fn queries_in(namespace: Option<&str>) -> impl Iterator<Item = Query> {
    let all = move |kind: Kind| Query::new(kind, namespace);
    let children =
        [Kind::Listener, Kind::RunnerSet, Kind::Runner, Kind::Pod].map(|kind| all(kind).labelled(keys::SCALE_SET_UID));
    let surroundings = [Kind::ServiceAccount, Kind::Role, Kind::RoleBinding].map(|kind| all(kind).metadata_only());
    [all(Kind::ScaleSet)].into_iter().chain(children).chain(surroundings)
}

async fn watch(context: Context, store: Arc<Store>, query: Query, mut unsynced: Unsynced) {
    let mut events = context.cluster.watch(&query);
    let mut filed: BTreeMap<(String, String), Filing> = BTreeMap::new();
    let mut unlisted = HashSet::new();
    let mut last_error = None;
    while let Some(event) = events.next().await {
        match event {
            Ok(Watched::Listing) => {
                // What came in a reply may have gone again while the watch was down, and so never been filed.
                let known = store.children(query.kind, query.namespace.as_deref());
                filed.extend(known.into_iter().map(|child| ((child.namespace.clone(), child.name.clone()), child)));
                unlisted = filed.keys().cloned().collect();
            }
            Ok(Watched::Listed) => {
                // These were deleted while the watch was down.
                filed.extract_if(.., |key, _| unlisted.contains(key)).for_each(|(_, filing)| store.remove(&filing));
                (unlisted, unsynced) = (HashSet::new(), None);
            }
            Ok(Watched::Changed(ref object) | Watched::Deleted(ref object)) => {
                let Some(metadata) = ObjectMeta::of(object) else { continue };
                let key = (metadata.namespace.clone(), metadata.name.clone());
                let filing = Filing::of(query.kind, &metadata).filter(|_| matches!(event, Ok(Watched::Changed(_))));
                unlisted.remove(&key);
                // An object that this watch has not filed may have reached the store in a reply.
                let earlier = filed.remove(&key).or_else(|| Filing::of(query.kind, &metadata));
                if let Some(earlier) = earlier.filter(|earlier| Some(earlier) != filing.as_ref()) {
                    store.remove(&earlier);
                }
                if let Some(filing) = filing {
                    store.put(&filing, metadata, object);
                    filed.insert(key, filing);
                }
                last_error = None;
            }
            Err(error) => {
                // Scale sets can run without knowing their surroundings.
                if query.metadata_only && matches!(error, ApiError::Forbidden(_)) {
                    unsynced.take();
                }
                if last_error.as_ref() != Some(&error) {
                    report(query.kind, &error);
                    last_error = Some(error);
                }
            }
        }
    }
    drop(unsynced);
}

fn report(kind: Kind, error: &ApiError) {
    let plural = kind.plural();
    match error {
        ApiError::NotFound => {
            tracing::error!("the cluster has no {plural}. Install the CRDs: paddock crds | kubectl apply -f -");
        }
        ApiError::Forbidden(_) => tracing::error!("cannot watch {plural}: {error}. Grant list and watch on them"),
        _ => tracing::warn!("the watch of {plural} is starting again: {error}"),
    }
}

/// A Role can grant `get` on its own namespace, but not `watch`.
async fn follow_namespace(context: Context, store: Arc<Store>, name: String, mut unsynced: Unsynced) {
    let object = ObjectName::new(Kind::Namespace, &name);
    let filing =
        Filing { kind: Kind::Namespace, namespace: name.clone(), name: name.clone(), uid: String::new(), owner: None };
    follow::follow(&*context.cluster, &name, &object, &Notify::new(), |reading| {
        let metadata = match &reading {
            Reading::Found(namespace) => ObjectMeta::of(namespace),
            Reading::Missing | Reading::Forbidden => None,
        };
        store.put_in_place(&filing, metadata);
        unsynced.take();
    })
    .await;
}
