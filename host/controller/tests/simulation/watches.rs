//! Watches. Each keeps its own order but lags by itself, so that kinds overtake each other.

use std::time::Duration;

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use paddock_api::Kind;
use paddock_controller::cluster::{ApiError, Query, Watched};
use serde_json::Value;
use tokio::{sync::mpsc, time::Instant};

use crate::{
    faults::{Link, Wire},
    objects::Key,
    world::World,
};

type Delivery = (Instant, Watched);

pub(crate) struct Watcher {
    query: Query,
    events: mpsc::UnboundedSender<Delivery>,
}

pub(crate) fn selects(query: &Query, key: &Key, object: &Value) -> bool {
    let label = |name: &str| &object["metadata"]["labels"][name];
    let holds = |term: &str| match (term.strip_prefix('!'), term.split_once('=')) {
        (Some(name), _) => label(name).is_null(),
        (None, Some((name, value))) => label(name) == value,
        (None, None) => !label(term).is_null(),
    };
    query.kind == key.kind
        && query.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
        && query.name.as_ref().is_none_or(|name| *name == key.name)
        && query.labels.iter().flat_map(|selector| selector.split(',')).all(holds)
}

impl World {
    pub(crate) fn list(&self, query: &Query) -> Vec<Value> {
        let found = self.objects.stored.iter().filter(|(key, object)| selects(query, key, object));
        found.map(|(_, object)| object.clone()).collect()
    }

    pub(crate) fn publish(&mut self, key: &Key, object: &Value, event: fn(Value) -> Watched) {
        let mut watchers = std::mem::take(&mut self.objects.watchers);
        watchers.retain(|watcher| {
            if !selects(&watcher.query, key, object) {
                return true;
            }
            if self.chance(self.weather.broken_watches) {
                self.note(format_args!("the watch of {} breaks", key.kind.plural()));
                return false;
            }
            let copies = if self.chance(self.weather.repeated_events) { 2 } else { 1 };
            (0..copies).all(|_| watcher.events.send((self.arrival(key), event(object.clone()))).is_ok())
        });
        self.objects.watchers = watchers;
    }

    pub(crate) fn black_out(&mut self, kind: Kind) {
        self.weather.blackout = Some(kind);
        self.objects.watchers.retain(|watcher| watcher.query.kind != kind);
    }

    fn arrival(&mut self, key: &Key) -> Instant {
        if !self.chance(self.weather.lagging_events) {
            return Instant::now() + self.millis(0..30);
        }
        let lag = self.millis(100..15_000);
        self.note(format_args!("the watch of {} lags by {lag:?}", key.kind.plural()));
        Instant::now() + lag
    }

    fn subscribe(&mut self, query: &Query) -> mpsc::UnboundedReceiver<Delivery> {
        let (events, receiver) = mpsc::unbounded_channel();
        let arrival = self.arrival(&Key::new(query.kind, "", ""));
        for event in self.list(query).into_iter().map(Watched::Changed).chain([Watched::Listed]) {
            events.send((arrival, event)).unwrap();
        }
        self.objects.watchers.push(Watcher { query: query.clone(), events });
        receiver
    }
}

enum Stage {
    Down(Duration),
    Listing,
    Following(mpsc::UnboundedReceiver<Delivery>),
}

/// As in kube's watcher, `Listing` comes before the list is asked for.
pub(crate) fn watch(link: Link, query: Query) -> BoxStream<'static, Result<Watched, ApiError>> {
    let step = |(link, query, stage): (Link, Query, Stage)| async move {
        let mut events = match stage {
            Stage::Down(pause) => {
                link.wait(pause).await;
                while link.sim.world().weather.blackout == Some(query.kind) {
                    link.wait(Duration::from_secs(1)).await;
                }
                let namespace = query.namespace.as_deref().unwrap_or_default();
                link.suffer_sabotage(namespace, &format!("watch {}", query.kind)).await;
                return Some((Ok(Watched::Listing), (link, query, Stage::Listing)));
            }
            Stage::Listing => link.sim.world().subscribe(&query),
            Stage::Following(events) => events,
        };
        let Some((arrival, event)) = events.recv().await else {
            let pause = link.sim.world().millis(500..20_000);
            return Some((Err(ApiError::no_answer()), (link, query, Stage::Down(pause))));
        };
        link.wait(arrival - Instant::now()).await;
        Some((Ok(event), (link, query, Stage::Following(events))))
    };
    stream::unfold((link, query, Stage::Down(Duration::ZERO)), step).boxed()
}
