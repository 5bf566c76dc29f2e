//! The metrics and probe endpoints.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    routing::get,
};
use tokio::time::Instant;

use crate::metrics::{Format, Metrics};

pub fn metrics(metrics: Arc<Metrics>) -> Router {
    let scrape = move |headers: HeaderMap| async move {
        let format = Format::accepted(headers.get(header::ACCEPT).and_then(|it| it.to_str().ok()).unwrap_or_default());
        // A large page would hold up the scale sets whose tasks share this thread.
        tokio::task::spawn_blocking(move || metrics.encode(format))
            .await
            .map(|body| ([(header::CONTENT_TYPE, format.content_type())], body))
            .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    Router::new().route("/metrics", get(scrape))
}

/// The supervisor's sign of life. No scale set's trouble shows here, as a restart of all would not mend it.
#[derive(Clone, Default)]
pub struct Pulse(Arc<Mutex<Option<Instant>>>);

impl Pulse {
    pub(crate) const INTERVAL: Duration = Duration::from_secs(10);
    const PATIENCE: Duration = Duration::from_secs(60);

    pub(crate) fn beat(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    /// Also before the first beat: a standby, or a process that is filling its cache, is doing what it should.
    pub fn is_alive(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_none_or(|last| last.elapsed() < Self::PATIENCE)
    }
}

/// `ready` is to be set once the cache is complete.
pub fn probes(ready: Arc<AtomicBool>, pulse: Pulse) -> Router {
    let liveness = move || async move {
        if pulse.is_alive() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "the supervisor no longer runs\n")
        }
    };
    let readiness = move || async move {
        if ready.load(Ordering::Acquire) {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "the watches have not listed everything yet\n")
        }
    };
    Router::new().route("/healthz", get(liveness)).route("/readyz", get(readiness))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_pulse_fails_only_once_beats_have_stopped() {
        let pulse = Pulse::default();
        tokio::time::sleep(Pulse::PATIENCE * 2).await;
        assert!(pulse.is_alive());
        pulse.beat();
        tokio::time::sleep(Pulse::INTERVAL).await;
        assert!(pulse.is_alive());
        tokio::time::sleep(Pulse::PATIENCE).await;
        assert!(!pulse.is_alive());
    }
}
