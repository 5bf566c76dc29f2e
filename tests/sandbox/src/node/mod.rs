//! A simulated scheduler, kubelet and runner process, for every pod with a container `runner`.
//!
//! [`Node`] watches pods and gives each to a `worker`, which follows a [`Behaviour`], reports its
//! `status` through `pod_api`, and talks to the simulated GitHub through an [`Agent`].

mod agent;
mod behaviour;
mod pod_api;
mod status;
mod worker;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::runtime::watcher::{self, Event};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub(crate) use agent::loopback_client;
pub use agent::{Agent, News};
pub use behaviour::Behaviour;

use crate::github::GitHub;
use crate::{Kube, Object, eventually};
use agent::Route;
use behaviour::Script;
use pod_api::PodApi;
use worker::{Happening, Worker};

const NODE_NAME: &str = "simulated";
const WATCH_RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Dropping it kills every runner process.
pub struct Node {
    shared: Arc<Shared>,
    watches: Mutex<JoinSet<()>>,
}

struct Shared {
    kube: Kube,
    route: Route,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    script: Script,
    /// By UID.
    pods: HashMap<String, Tracked>,
    history: Vec<Value>,
    workers: JoinSet<()>,
}

struct Tracked {
    namespace: String,
    name: String,
    happenings: mpsc::UnboundedSender<Happening>,
}

impl Node {
    /// A node that runs nothing until it is told what to [`serve`](Self::serve).
    pub fn new(kube: &Kube) -> Result<Self> {
        Ok(Self::with_route(kube, Route::Http(agent::loopback_client()?)))
    }

    /// The same for many thousands of runners, which reach this GitHub with no socket.
    pub fn beside(kube: &Kube, github: &GitHub) -> Self {
        Self::with_route(kube, Route::Direct(github.switchboard()))
    }

    fn with_route(kube: &Kube, route: Route) -> Self {
        let shared = Arc::new(Shared { kube: kube.clone(), route, state: Mutex::default() });
        Self { shared, watches: Mutex::default() }
    }

    /// Runs the pods of a namespace, or of all if it is empty. No two may overlap.
    pub fn serve(&self, namespace: &str) {
        let watch = self.shared.clone().watch(namespace.to_owned());
        self.watches.lock().unwrap_or_else(PoisonError::into_inner).spawn(watch);
    }

    /// Sets the behaviour of pods created from now on.
    pub fn behave(&self, behaviour: Behaviour) {
        self.behave_by(move |_| behaviour);
    }

    /// Picks each new pod's behaviour by looking at the pod.
    pub fn behave_by(&self, choose: impl FnMut(&Value) -> Behaviour + Send + 'static) {
        self.shared.lock().script.otherwise = Some(Box::new(choose));
    }

    /// Overrides the behaviour of the next `pods` pods.
    pub fn behave_next(&self, pods: usize, behaviour: Behaviour) {
        self.shared.lock().script.next.extend(std::iter::repeat_n(behaviour, pods));
    }

    /// Every pod that the node has seen, as it first saw it, oldest first.
    pub fn history(&self) -> Vec<Value> {
        self.shared.lock().history.clone()
    }

    /// Lets a pod start that its behaviour held back.
    pub async fn unblock(&self, pod: &str) -> Result<()> {
        self.tell(pod, Happening::Unblock).await
    }

    /// Ends one container: `runner`, which interrupts any job, or a sidecar.
    pub async fn exit(&self, pod: &str, container: &str, code: i32) -> Result<()> {
        self.tell(pod, Happening::Exit { container: container.to_owned(), code }).await
    }

    /// Evicts as a kubelet under pressure does: the pod fails, and its object stays.
    pub async fn evict(&self, pod: &str) -> Result<()> {
        self.tell(pod, Happening::Evict).await
    }

    /// The pod's machine vanishes: its process dies unreported, and its deletion is never finished.
    pub async fn lose(&self, pod: &str) -> Result<()> {
        self.tell(pod, Happening::NodeLost).await
    }

    async fn tell(&self, pod: &str, happening: Happening) -> Result<()> {
        // A test can learn of a pod before the node's watch does.
        let inbox = async || {
            let state = self.shared.lock();
            let tracked = state.pods.values().find(|tracked| tracked.name == pod);
            Ok(tracked.context("no such pod")?.happenings.clone())
        };
        let inbox = eventually(&format!("the node to see pod {pod}"), inbox, |_| true).await?;
        inbox.send(happening).ok().with_context(|| format!("pod {pod} is lost or being deleted"))
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn watch(self: Arc<Self>, namespace: String) {
        let pods: Api<Pod> = match namespace.as_str() {
            "" => Api::all(self.kube.client()),
            name => Api::namespaced(self.kube.client(), name),
        };
        let mut events = watcher::watcher(pods, watcher::Config::default()).boxed();
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(pod)) => {
                    listed.extend(pod.metadata.uid.clone());
                    self.observe(&pod);
                }
                // Pods that went while the watch was broken.
                Ok(Event::InitDone) => self.lock().pods.retain(|uid, tracked| {
                    listed.contains(uid) || !(namespace.is_empty() || tracked.namespace == namespace)
                }),
                Ok(Event::Apply(pod)) => self.observe(&pod),
                Ok(Event::Delete(pod)) => {
                    self.lock().pods.remove(&pod.metadata.uid.unwrap_or_default());
                }
                Err(_) => tokio::time::sleep(WATCH_RETRY_PAUSE).await,
            }
        }
    }

    fn observe(&self, pod: &Pod) {
        let uid = pod.metadata.uid.clone().unwrap_or_default();
        let mut state = self.lock();
        if !state.pods.contains_key(&uid) {
            self.admit(&mut state, serde_json::to_value(pod).unwrap_or_default());
        }
        if let (Some(tracked), Some(_)) = (state.pods.get(&uid), &pod.metadata.deletion_timestamp) {
            // The worker of a lost pod, or of one already being deleted, no longer listens.
            let _ = tracked.happenings.send(Happening::Deleting);
        }
    }

    fn admit(&self, state: &mut State, pod: Value) {
        if pod.container(status::RUNNER).is_none() {
            return;
        }
        let (happenings, inbox) = mpsc::unbounded_channel();
        let (namespace, name) = (pod.namespace().to_owned(), pod.name().to_owned());
        state.pods.insert(pod.uid().to_owned(), Tracked { namespace, name, happenings });
        state.history.push(pod.clone());
        let behaviour = state.script.choose(&pod);
        let api = PodApi { kube: self.kube.clone(), pod };
        while state.workers.try_join_next().is_some() {}
        state.workers.spawn(Worker::new(api, self.route.clone(), behaviour, inbox).run());
    }
}
