//! Shares the API server out among the scale sets, and among launches, chores and upkeep.
//!
//! The API client serves its callers in order. If all that a large fleet wants queued there at once, every runner
//! would be created before the first pod, and a single job elsewhere would wait for the lot.

use paddock_api::Kind;
use paddock_plan::Action;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

/// Each is wider than one scale set can fill, and together they fit the API client.
const LAUNCHES: usize = 48;
const CHORES: usize = 64;
/// For the objects that a scale set has few of. A start, or a new policy, has all scale sets write them at once.
const UPKEEP: usize = 16;

/// A gate is held only for requests to the API server. One to GitHub may hang for a single tenant.
pub(crate) struct Gates {
    launches: Semaphore,
    chores: Semaphore,
    upkeep: Semaphore,
}

/// One scale set's place in the queue at each gate. As each has only one, they take turns.
#[derive(Default)]
pub(crate) struct Places {
    launches: Mutex<()>,
    chores: Mutex<()>,
    upkeep: Mutex<()>,
}

impl Default for Gates {
    fn default() -> Self {
        Self { launches: Semaphore::new(LAUNCHES), chores: Semaphore::new(CHORES), upkeep: Semaphore::new(UPKEEP) }
    }
}

impl Gates {
    /// For a launch's first request. Its later ones are never held back.
    pub(super) async fn admit_launch(&self, places: &Places) -> Option<SemaphorePermit<'_>> {
        enter(&self.launches, &places.launches).await
    }

    /// Lets an action through at once if it calls GitHub or submits a pod, which a tenant's webhook may hold up.
    pub(super) async fn admit(&self, places: &Places, action: &Action) -> Option<SemaphorePermit<'_>> {
        let (chore, upkeep) = ((&self.chores, &places.chores), (&self.upkeep, &places.upkeep));
        let (gate, place) = match action {
            // It holds the session, which a successor needs, so it waits behind no runner's status.
            Action::WriteStatus { object, .. } if object.kind == Kind::Listener => upkeep,
            Action::Delete { object, .. } | Action::Mark { object, .. } if object.kind != Kind::Pod => upkeep,
            Action::Create { .. } | Action::WriteSpec { .. } => upkeep,
            Action::WriteStatus { .. } | Action::Delete { .. } | Action::Mark { .. } | Action::RemoveRunner { .. } => {
                chore
            }
            _ => return None,
        };
        enter(gate, place).await
    }
}

async fn enter<'a>(gate: &'a Semaphore, place: &Mutex<()>) -> Option<SemaphorePermit<'a>> {
    let _queuing = place.lock().await;
    gate.acquire().await.ok()
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
    use paddock_api::ObjectName;
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn one_launch_waits_for_one_of_a_bursts_and_not_for_all() {
        let (gates, burst, quiet) = (Gates::default(), Places::default(), Places::default());
        let enter = async |name, place| (name, gates.admit_launch(place).await);
        let mut waiting: FuturesUnordered<_> = (0..LAUNCHES + 20).map(|_| enter("burst", &burst)).collect();
        let mut inside: Vec<_> = std::iter::from_fn(|| waiting.next().now_or_never().flatten()).collect();
        assert_eq!(inside.len(), LAUNCHES);

        waiting.push(enter("quiet", &quiet));
        assert!(waiting.next().now_or_never().is_none());
        inside.pop();
        let order: Vec<&str> = waiting.map(|(name, _)| name).take(3).collect().await;
        assert_eq!(order, ["burst", "quiet", "burst"]);
    }

    #[test]
    fn upkeep_is_bounded_and_waits_for_no_chore() {
        let (gates, places) = (Gates::default(), Places::default());
        let fill = |kind: Kind| -> Vec<_> {
            let (object, status) = (ObjectName::new(kind, "a"), json!({}).into());
            let write = Action::WriteStatus { object, uid: "a".into(), version: None, status };
            std::iter::from_fn(|| gates.admit(&places, &write).now_or_never()).take(1000).collect()
        };
        let (chores, upkeep) = (fill(Kind::Runner), fill(Kind::Listener));
        assert_eq!((chores.len(), upkeep.len()), (CHORES, UPKEEP));
    }
}
