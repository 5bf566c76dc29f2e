//! Finishes deletions where no controller runs, with the drivers and the sweep that a controller would use.
//!
//! No driver is started for a scale set that is not being deleted, or that is ARC's.

use std::{collections::BTreeSet, sync::Arc};

use futures::future::join_all;
use paddock_api::{Kind, keys};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use crate::driver::Preview;
use crate::{
    Context, Controller,
    cluster::{ApiError, Query},
    driver::{Driver, News},
    held,
    store::Slot,
    supervisor::Shared,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the cluster has no {0}, so there is nothing that Paddock could clean up. Check the context")]
    NoCrds(String),
    #[error("cannot list {0}: {1}")]
    Unreadable(String, ApiError),
    #[error("cannot release the held objects in {0}: {1}")]
    Sweep(String, ApiError),
    #[error("the policies are refused: {0}")]
    Policies(String),
}

/// The unfinished deletions in the namespaces of a [`Context`].
pub struct Cleanup {
    /// Never run. Its watches keep the store current.
    controller: Controller,
    deletions: Vec<(Arc<Slot>, Preview)>,
}

/// How far one deletion got.
#[derive(Debug, Default)]
pub struct Ending {
    pub name: String,
    /// `None` if it is finished.
    pub waiting_for: Option<String>,
    pub stays: Vec<String>,
}

impl Cleanup {
    /// Writes nothing.
    pub async fn survey(context: Context) -> Result<Self, Error> {
        // A controller would go on without them, and remove what they might have kept.
        if let Some(refusal) = &context.policies.current.borrow().refusal {
            return Err(Error::Policies(refusal.message.clone()));
        }
        // A watch that is refused tries for ever.
        for kind in [Kind::ScaleSet, Kind::Listener, Kind::RunnerSet, Kind::Runner, Kind::Pod, Kind::Role] {
            for namespace in scopes(&context) {
                let probe = Query::new(kind, namespace).named("paddock-cleanup").metadata_only();
                context.cluster.list(&probe).await.map_err(|error| match error {
                    ApiError::NotFound => Error::NoCrds(kind.plural()),
                    error => Error::Unreadable(kind.plural(), error),
                })?;
            }
        }
        let controller = Controller::observe(context).await;
        let shared = controller.shared();
        let going = shared
            .store
            .slots()
            .into_iter()
            .filter(|slot| shared.serves(slot))
            .filter(|slot| slot.scale_set().is_none_or(|scale_set| scale_set.metadata.is_terminating()));
        let previews = going.map(async |slot| Some((Arc::clone(&slot), driver(shared.clone(), slot).preview().await?)));
        let mut deletions: Vec<_> = join_all(previews).await.into_iter().flatten().collect();
        deletions.sort_by(|(_, one), (_, other)| one.name.cmp(&other.name));
        Ok(Self { controller, deletions })
    }

    pub fn deletions(&self) -> impl Iterator<Item = &Preview> {
        self.deletions.iter().map(|(_, preview)| preview)
    }

    /// Takes each deletion as far as it goes, and tells `say` the scale set's name and what happens to it.
    pub async fn finish(&self, wait_for_jobs: bool, stop: &CancellationToken, say: &dyn Fn(&str, &str)) -> Vec<Ending> {
        let shared = self.controller.shared();
        let each = self.deletions.iter().map(|(slot, preview)| {
            drive(shared.clone(), Arc::clone(slot), preview, wait_for_jobs, stop.child_token(), say)
        });
        let endings = join_all(each).await;
        shared.background.close();
        stop.run_until_cancelled(shared.background.wait()).await;
        endings
    }

    /// The held objects that no scale set names, each as `Kind/name in namespace`. With `release`, releases them.
    pub async fn strays(&self, release: bool) -> Result<Vec<String>, Error> {
        let shared = self.controller.shared();
        let mut namespaces = BTreeSet::from_iter(shared.store.namespaces_with_held_objects());
        for scope in scopes(&shared.context) {
            let secrets = held::secrets(&*shared.context.cluster, scope).await;
            let secrets = secrets.map_err(|error| Error::Unreadable(Kind::Secret.plural(), error))?;
            namespaces.extend(secrets.into_iter().map(|secret| secret.namespace));
        }
        let mut found = Vec::new();
        for namespace in namespaces {
            let failed = |error| Error::Sweep(namespace.clone(), error);
            for stray in held::find_strays(shared, &namespace).await.map_err(failed)? {
                if release {
                    held::release(&*shared.context.cluster, &namespace, &stray.object).await.map_err(failed)?;
                }
                found.push(format!("{} in {namespace}", stray.object));
            }
        }
        Ok(found)
    }
}

fn scopes(context: &Context) -> Vec<Option<&str>> {
    let named: Vec<_> = context.namespaces.iter().map(|namespace| Some(namespace.as_str())).collect();
    if named.is_empty() { vec![None] } else { named }
}

fn driver(shared: Shared, slot: Arc<Slot>) -> Driver {
    let seed = shared.context.seed;
    Driver::new(shared, slot, seed)
}

async fn drive(
    mut shared: Shared,
    slot: Arc<Slot>,
    preview: &Preview,
    wait_for_jobs: bool,
    stop: CancellationToken,
    say: &dyn Fn(&str, &str),
) -> Ending {
    let (witness, mut news) = mpsc::unbounded_channel();
    shared.witness = Some(witness);
    // The driver says for itself what it leaves, unless it never knew of it.
    let stays = if preview.vanished { preview.stays.clone() } else { Vec::new() };
    let mut ending = Ending { name: preview.name.clone(), waiting_for: Some("its turn".into()), stays };
    // Ends with the driver and its actions, which hold the only senders.
    let listen = async {
        while let Some(news) = news.recv().await {
            match news {
                News::Notice(notice) if notice.reason == "LeftOnGitHub" => ending.stays.push(notice.message),
                News::Notice(notice) if notice.reason == "NotReleased" => {
                    say(&ending.name, &notice.message.replace("Run paddock cleanup.", "Use an account that may."));
                }
                News::Notice(notice) if notice.warning => say(&ending.name, &notice.message),
                News::Notice(_) => {}
                News::WaitingFor { what, only_jobs } => {
                    if ending.waiting_for.as_ref() != Some(&what) {
                        say(&ending.name, &format!("waiting for {what}"));
                    }
                    ending.waiting_for = Some(what);
                    if only_jobs && !wait_for_jobs {
                        stop.cancel();
                    }
                }
                News::Finished => stop.cancel(),
            }
        }
    };
    tokio::join!(Box::new(driver(shared, Arc::clone(&slot))).run(stop.clone()), listen);
    if is_finished(&slot) {
        ending.waiting_for = None;
    }
    ending
}

/// Whatever is still there waits for someone else's finalizer.
fn is_finished(slot: &Slot) -> bool {
    let (scale_set, children) = slot.snapshot();
    let listeners = children.listeners.values().map(|listener| &listener.metadata);
    let runner_sets = children.runner_sets.values().map(|set| &set.metadata);
    let runners = children.runners.values().map(|runner| &runner.metadata);
    let mut all = scale_set.iter().map(|set| &set.metadata).chain(listeners).chain(runner_sets).chain(runners);
    all.all(|object| {
        object.is_terminating() && !object.finalizers.iter().any(|name| keys::is_controller_finalizer(name))
    })
}
