//! The scale sets, listeners and runners of a cluster, listed once or followed.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Error, Result, anyhow};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use paddock_api::{
    Kind, Resource, keys, listener::Listener, meta::ObjectMeta, names, runner::Runner, scale_set::ScaleSet,
};
use paddock_controller::cluster::{ApiError, Cluster, Query, Watched};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use crate::scope::Namespaces;

const KINDS: [Kind; 3] = [Kind::ScaleSet, Kind::Listener, Kind::Runner];
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(60);
/// A burst's changes are shown together.
const BATCH: Duration = Duration::from_millis(300);
/// A Lease that runs out causes no event.
const RECHECK: Duration = Duration::from_secs(5);

/// By namespace and name.
type Index<T> = BTreeMap<(String, String), T>;
/// One kind in one namespace, or in all.
type Shelf = (Kind, Option<String>);

/// Only decoded objects are kept. They lack the JIT config that ARC stores in a runner's status before 0.13.
#[derive(Default)]
pub(super) struct Objects {
    scale_sets: Index<ScaleSet>,
    listeners: Index<Listener>,
    runners: Index<Runner>,
}

/// A scale set with its children.
pub(super) struct Family<'a> {
    pub(super) scale_set: &'a ScaleSet,
    pub(super) listener: Option<&'a Listener>,
    pub(super) runners: Vec<&'a Runner>,
}

impl Objects {
    pub(super) async fn list(cluster: &dyn Cluster, namespaces: &Namespaces) -> Result<Self> {
        let lists = queries(namespaces).into_iter().map(async |query| (query.kind, cluster.list(&query).await));
        let mut objects = Self::default();
        for (kind, list) in futures::future::join_all(lists).await {
            list.map_err(|error| unlisted(kind, error))?.iter().for_each(|object| objects.note(kind, object, true));
        }
        Ok(objects)
    }

    fn note(&mut self, kind: Kind, object: &Value, exists: bool) {
        match kind {
            Kind::ScaleSet => note(&mut self.scale_sets, object, exists),
            Kind::Listener => note(&mut self.listeners, object, exists),
            _ => note(&mut self.runners, object, exists),
        }
    }

    fn restock(&mut self, (kind, namespace): &Shelf, from: Self) {
        fn replace<T>(index: &mut Index<T>, namespace: Option<&str>, fresh: Index<T>) {
            index.retain(|(of, _), _| namespace.is_some_and(|namespace| namespace != of));
            index.extend(fresh);
        }
        match kind {
            Kind::ScaleSet => replace(&mut self.scale_sets, namespace.as_deref(), from.scale_sets),
            Kind::Listener => replace(&mut self.listeners, namespace.as_deref(), from.listeners),
            _ => replace(&mut self.runners, namespace.as_deref(), from.runners),
        }
    }

    pub(super) fn scale_sets(&self) -> impl Iterator<Item = &ScaleSet> {
        self.scale_sets.values()
    }

    pub(super) fn runners(&self) -> impl Iterator<Item = &Runner> {
        self.runners.values()
    }

    pub(super) fn families(&self) -> impl Iterator<Item = Family<'_>> {
        let (mut listeners, mut runners) = (by_parent(&self.listeners), by_parent(&self.runners));
        self.scale_sets().map(move |scale_set| {
            let ObjectMeta { namespace, name, uid, .. } = &scale_set.metadata;
            let [own, arcs] = [Parent::Uid(uid.clone()), Parent::Name(names::label_value(name))]
                .map(|parent| (namespace.as_str(), parent));
            let listener = listeners.remove(&own).into_iter().flatten().find(|found| !found.metadata.is_terminating());
            let runners = [own, arcs].iter().filter_map(|key| runners.remove(key)).flatten().collect();
            Family { scale_set, listener, runners }
        })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Parent {
    Uid(String),
    /// ARC's children carry no UID.
    Name(String),
}

type Children<'a, T> = BTreeMap<(&'a str, Parent), Vec<&'a T>>;

fn by_parent<Spec, Status>(index: &Index<Resource<Spec, Status>>) -> Children<'_, Resource<Spec, Status>> {
    let mut children = Children::new();
    for child in index.values() {
        let label = |key| child.metadata.label(key).map(String::from);
        let parent = label(keys::SCALE_SET_UID).map(Parent::Uid).or(label(keys::SCALE_SET_NAME).map(Parent::Name));
        if let Some(parent) = parent {
            children.entry((child.metadata.namespace.as_str(), parent)).or_default().push(child);
        }
    }
    children
}

fn note<Spec, Status>(index: &mut Index<Resource<Spec, Status>>, object: &Value, exists: bool)
where
    Spec: DeserializeOwned + Default,
    Status: DeserializeOwned + Default,
{
    let Some(resource) = Resource::<Spec, Status>::decode(object) else { return };
    let key = (resource.metadata.namespace.clone(), resource.metadata.name.clone());
    if exists {
        index.insert(key, resource);
    } else {
        index.remove(&key);
    }
}

fn queries(namespaces: &Namespaces) -> Vec<Query> {
    namespaces.queries().into_iter().flat_map(|namespace| KINDS.map(|kind| Query::new(kind, namespace))).collect()
}

fn unlisted(kind: Kind, error: ApiError) -> Error {
    let plural = kind.plural();
    match error {
        ApiError::NotFound => anyhow!("this cluster has no {plural}; install Paddock's chart, or check --context"),
        ApiError::Forbidden(cause) => {
            let needed = KINDS.map(Kind::plural).join(", ");
            anyhow!("{cause}; you need list, and for --watch also watch, on {needed}")
        }
        other => anyhow!("cannot list {plural}: {other}; check that kubectl reaches the cluster"),
    }
}

pub(super) struct Follower {
    events: BoxStream<'static, (Shelf, Result<Watched, ApiError>)>,
    objects: Objects,
    /// The lists that are under way. Half of one is never shown.
    listing: BTreeMap<Shelf, Objects>,
    /// Set from an error until the next change, so that an outage is told of once.
    failing: bool,
}

impl Follower {
    /// Returns once every kind has been listed.
    pub(super) async fn start(cluster: &dyn Cluster, namespaces: &Namespaces) -> Result<Self> {
        let (mut watches, mut listing) = (Vec::new(), BTreeMap::new());
        for query in queries(namespaces) {
            let shelf = (query.kind, query.namespace.clone());
            listing.insert(shelf.clone(), Objects::default());
            watches.push(cluster.watch(&query).map(move |event| (shelf.clone(), event)));
        }
        let events = stream::select_all(watches).boxed();
        let mut follower = Self { events, objects: Objects::default(), listing, failing: false };
        while !follower.listing.is_empty() {
            let Ok(Some((shelf, event))) = timeout(FIRST_LIST_TIMEOUT, follower.events.next()).await else {
                return Err(anyhow!("the API server does not answer; check that kubectl reaches the cluster"));
            };
            follower.apply(&shelf, event.map_err(|error| unlisted(shelf.0, error))?);
        }
        Ok(follower)
    }

    pub(super) fn objects(&self) -> &Objects {
        &self.objects
    }

    /// Waits until something may have changed. Gives the first error of an outage, which the watches outlast.
    pub(super) async fn advance(&mut self) -> Option<Error> {
        let mut deadline = Instant::now() + RECHECK;
        while let Ok(Some((shelf, event))) = timeout_at(deadline, self.events.next()).await {
            match event {
                Ok(event) => {
                    self.failing &= matches!(event, Watched::Listing);
                    self.apply(&shelf, event);
                    deadline = deadline.min(Instant::now() + BATCH);
                }
                Err(error) if !std::mem::replace(&mut self.failing, true) => return Some(unlisted(shelf.0, error)),
                Err(_) => {}
            }
            if deadline <= Instant::now() {
                break;
            }
        }
        None
    }

    fn apply(&mut self, shelf: &Shelf, event: Watched) {
        let kind = shelf.0;
        match event {
            Watched::Listing => drop(self.listing.insert(shelf.clone(), Objects::default())),
            Watched::Listed => self.objects.restock(shelf, self.listing.remove(shelf).unwrap_or_default()),
            Watched::Changed(object) => {
                self.listing.get_mut(shelf).unwrap_or(&mut self.objects).note(kind, &object, true)
            }
            Watched::Deleted(object) => self.objects.note(kind, &object, false),
        }
    }
}
