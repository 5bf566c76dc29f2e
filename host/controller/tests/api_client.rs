//! The client for the API server, against replies that a real one cannot be made to give on demand.

#![allow(clippy::unwrap_used, reason = "a broken server should fail its test")]

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::StreamExt;
use jiff::SignedDuration;
use paddock_api::{Kind, ObjectName};
use paddock_controller::cluster::{
    ApiError, Cluster, Query, Watched,
    kubernetes::{self, Kubernetes},
};
use paddock_plan::Failure;
use serde_json::json;
use tokio::time::{self, Instant};

type Methods = Arc<Mutex<Vec<http::Method>>>;

fn client_of(address: SocketAddr) -> Kubernetes {
    Kubernetes::new(kubernetes::client(kube::Config::new(format!("http://{address}").parse().unwrap())).unwrap())
}

/// Refuses every request as priority and fairness does, and records what reaches it.
async fn overloaded(retry_after: &'static str) -> (Kubernetes, Methods) {
    let methods = Methods::default();
    let seen = Arc::clone(&methods);
    let refuse = move |method| {
        seen.lock().unwrap().push(method);
        async move { (http::StatusCode::TOO_MANY_REQUESTS, [("Retry-After", retry_after)], "Too many") }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let cluster = client_of(listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(refuse)).into_future());
    (cluster, methods)
}

#[tokio::test]
async fn a_429_is_followed_by_the_pause_that_it_asks_for() {
    for (header, seconds) in [("7", 7), ("soon", 1), ("86400", 120)] {
        let (cluster, _) = overloaded(header).await;
        let refusal = cluster.create("ci", Kind::Pod, &json!({}), false).await.unwrap_err();
        assert_eq!(Failure::from(refusal).retry_after, Some(SignedDuration::from_secs(seconds)), "{header}");
    }
}

#[tokio::test]
async fn a_refused_request_is_not_sent_again_until_its_pause_is_over() {
    let (cluster, methods) = overloaded("100").await;
    let lease = ObjectName::new(Kind::Lease, "paddock");
    for (seconds_later, sent) in [(0, 1), (0, 1), (50, 1), (50, 2)] {
        // Paused only for the leap, or a wait for the server would time out at once.
        time::pause();
        time::advance(Duration::from_secs(seconds_later)).await;
        time::resume();
        assert!(matches!(cluster.get("ci", &lease).await, Err(ApiError::Throttled { .. })));
        assert_eq!(methods.lock().unwrap().len(), sent);
    }
}

#[tokio::test]
async fn a_pause_holds_up_no_other_object() {
    let (cluster, methods) = overloaded("100").await;
    for (namespace, name, sent) in [("red", "a", 1), ("red", "a", 1), ("red", "b", 2), ("blue", "a", 3)] {
        cluster.create(namespace, Kind::Pod, &json!({"metadata": {"name": name}}), false).await.unwrap_err();
        assert_eq!(*methods.lock().unwrap(), vec![http::Method::POST; sent]);
    }
}

#[tokio::test]
async fn a_refused_watch_waits_for_as_long_as_it_is_asked_to() {
    let (cluster, _) = overloaded("100").await;
    let mut events = cluster.watch(&Query::new(Kind::Pod, None));
    assert!(matches!(events.next().await, Some(Ok(Watched::Listing))));
    let refusal = events.next().await.unwrap().unwrap_err();
    assert_eq!(refusal, ApiError::Throttled { retry_after: SignedDuration::from_secs(100) });

    time::pause();
    let refused = Instant::now();
    assert!(matches!(events.next().await, Some(Ok(Watched::Listing))));
    assert_eq!(refused.elapsed().as_secs(), 100);
}

#[tokio::test]
async fn a_failed_connection_is_reported_with_its_cause() {
    // Bound, so that the port is ours, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();

    let error = client_of(socket.local_addr().unwrap()).create("ci", Kind::Pod, &json!({}), false).await.unwrap_err();
    assert!(error.to_string().contains("Connection refused"), "{error}");
}
