//! Shares the API server out among the scale sets, and between launches and chores.
//!
//! The API client serves its callers in order. If all that a large fleet wants queued there at once, every runner
//! would be created before the first pod, and a single job elsewhere would wait for the lot.

use paddock_api::Kind;
use paddock_plan::Action;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

/// Each is wider than one scale set's windows can fill, and together they leave some of the API client free.
const LAUNCHES: usize = 48;
const CHORES: usize = 64;

/// A gate is held only for requests to the API server. One to GitHub may hang for a single tenant.
pub(crate) struct Gates {
    launches: Semaphore,
    chores: Semaphore,
}

/// One scale set's place in the queue at each gate. As each has only one, they take turns.
#[derive(Default)]
pub(crate) struct Places {
    launches: Mutex<()>,
    chores: Mutex<()>,
}

impl Default for Gates {
    fn default() -> Self {
        Self { launches: Semaphore::new(LAUNCHES), chores: Semaphore::new(CHORES) }
    }
}

impl Gates {
    /// For a launch's first request. Its later ones are never held back.
    pub(super) async fn admit_launch(&self, places: &Places) -> Option<SemaphorePermit<'_>> {
        enter(&self.launches, &places.launches).await
    }

    /// Lets any other action through at once.
    pub(super) async fn admit_if_chore(&self, places: &Places, action: &Action) -> Option<SemaphorePermit<'_>> {
        let is_chore = match action {
            // A listener's status holds the session, which a successor needs.
            Action::WriteStatus { object, .. } => object.kind != Kind::Listener,
            Action::Delete { object, .. } | Action::Mark { object, .. } => object.kind == Kind::Pod,
            Action::RemoveRunner { .. } => true,
            _ => false,
        };
        if is_chore { enter(&self.chores, &places.chores).await } else { None }
    }
}

async fn enter<'a>(gate: &'a Semaphore, place: &Mutex<()>) -> Option<SemaphorePermit<'a>> {
    let _queuing = place.lock().await;
    gate.acquire().await.ok()
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt, stream::FuturesUnordered};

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
}
