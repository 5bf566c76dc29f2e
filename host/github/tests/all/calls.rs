use std::num::NonZeroU16;

use futures::future::join_all;
use paddock_github::{ErrorKind, Limits, Runner, ScaleSetSpec};
use secrecy::ExposeSecret;
use serde_json::json;
use tokio::sync::watch;

use crate::server::*;

const SETS: &str = "/tenant/_apis/runtime/runnerscalesets";
const AGENTS: &str = "/tenant/_apis/distributedtask/pools/0/agents";
const QUERY: &str = "?sig=query-secret&api-version=6.0-preview";

pub(crate) fn spec() -> ScaleSetSpec {
    ScaleSetSpec { name: "x86_64".into(), runner_group_id: 3, labels: vec!["gpu".into(), "X86_64".into()] }
}

pub(crate) fn jit_config() -> Answer {
    ok(json!({ "runner": { "id": 9, "name": "r", "runnerScaleSetId": 7 }, "encodedJITConfig": "jit-secret" }))
}

#[tokio::test]
async fn a_scale_set_is_created_read_updated_and_deleted() {
    let server = Server::start().await;
    let labels = json!([{ "type": "System", "name": "x86_64" }, { "type": "System", "name": "gpu" }]);
    server.on(SETS, [ok(json!({ "id": 7, "name": "x86_64", "runnerGroupId": 3, "labels": labels }))]);
    let body =
        json!({ "name": "x86_64", "runnerGroupId": 3, "labels": labels, "RunnerSetting": { "disableUpdate": true } });
    let client = server.client();

    let set = client.create_scale_set(&spec()).await.unwrap();
    assert_eq!((server.last().line, &server.last().body), (format!("POST {SETS}{QUERY}"), &body));
    assert_eq!(server.last().header("authorization"), "Bearer admin-secret");
    assert!(set.id == 7 && set.matches(&spec()));
    assert!(!set.matches(&ScaleSetSpec { labels: vec![], ..spec() }));
    assert!(!set.matches(&ScaleSetSpec { runner_group_id: 1, ..spec() }));

    assert_eq!(client.get_scale_set(7).await.unwrap(), Some(set));
    assert_eq!(server.last().line, format!("GET {SETS}/7{QUERY}"));
    client.update_scale_set(7, &spec()).await.unwrap();
    assert_eq!((server.last().line, server.last().body), (format!("PATCH {SETS}/7{QUERY}"), body));
    client.delete_scale_set(7).await.unwrap();
    assert_eq!(server.last().line, format!("DELETE {SETS}/7{QUERY}"));
}

#[tokio::test]
async fn a_search_escapes_the_name_and_finds_at_most_one() {
    let server = Server::start().await;
    let one = json!({ "id": 7 });
    server.on(
        SETS,
        [
            list(json!([one])),
            ok(json!({ "count": 0, "value": null })),
            list(json!([one, one])),
            ok(json!({ "count": 1 })),
        ],
    );
    let client = server.client();
    let find = || client.find_scale_set(3, "a&b=c d");

    assert_eq!(find().await.unwrap().unwrap().id, 7);
    assert_eq!(
        server.last().line,
        format!("GET {SETS}?sig=query-secret&runnerGroupId=3&name=a%26b%3Dc+d&api-version=6.0-preview")
    );
    assert_eq!(find().await.unwrap(), None);
    assert_eq!(find().await.unwrap_err().kind(), ErrorKind::BadReply);
    assert_eq!(find().await.unwrap_err().kind(), ErrorKind::BadReply);
}

#[tokio::test]
async fn an_unknown_runner_group_is_named_with_the_remedy() {
    let server = Server::start().await;
    server.on("/runnergroups/?", [list(json!([{ "id": 3, "name": "gpu" }])), list(json!([]))]);
    let client = server.client();
    assert_eq!(client.runner_group("gpu").await.unwrap().id, 3);
    assert!(server.last().line.contains("&groupName=gpu&"));

    let error = client.runner_group("g\u{1b}pu").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(
        error.to_string().contains(r#""g\u{1b}pu""#) && error.to_string().ends_with("correct runnerGroup"),
        "{error}"
    );
}

#[tokio::test]
async fn a_runner_is_registered_found_and_removed() {
    let server = Server::start().await;
    let record = json!({ "ID": 9, "Name": "r", "RunnerScaleSetId": "7", "future": [] });
    server.on("/generatejitconfig", [jit_config()]);
    server.on(AGENTS, [status(200).body(format!("\u{feff}{record}")), list(json!([record])), status(204)]);
    let runner = Runner { id: 9, name: "r".into(), scale_set_id: Some(7) };
    let client = server.client();

    let config = client.generate_jit_config(7, "r", "/work").await.unwrap();
    assert_eq!(server.last().line, format!("POST {SETS}/7/generatejitconfig{QUERY}"));
    assert_eq!(server.last().body, json!({ "name": "r", "workFolder": "/work" }));
    assert_eq!((&config.runner, config.encoded.expose_secret()), (&runner, "jit-secret"));
    assert!(!format!("{config:?} {client:?}").contains("-secret"));

    assert_eq!(client.get_runner(9).await.unwrap().as_ref(), Some(&runner));
    assert_eq!(client.find_runner("r").await.unwrap(), Some(runner));
    assert!(server.last().line.contains("&agentName=r&"));
    client.remove_runner(9).await.unwrap();
    assert_eq!(server.last().line, format!("DELETE {AGENTS}/9{QUERY}"));
}

#[tokio::test]
async fn what_is_already_gone_is_no_error() {
    for (set, runner) in [
        (status(404), status(404)),
        (exception(404, "RunnerScaleSetNotFoundException"), exception(400, "AgentNotFoundException")),
    ] {
        let server = Server::start().await;
        server.on(SETS, [set]);
        server.on(AGENTS, [runner]);
        let client = server.client();
        assert_eq!(client.get_scale_set(7).await.unwrap(), None);
        assert_eq!(client.get_runner(9).await.unwrap(), None);
        client.remove_runner(9).await.unwrap();
        client.delete_scale_set(7).await.unwrap();
        client.delete_session(7, SESSION_ID.parse().unwrap()).await.unwrap();
        assert_eq!(client.generate_jit_config(7, "r", "").await.unwrap_err().kind(), ErrorKind::ScaleSetGone);
    }
}

#[tokio::test]
async fn hanging_removals_are_bounded_and_delay_nothing_else() {
    let server = Server::start().await;
    let gate = watch::Sender::new(false);
    server.on("DELETE", [status(204).behind(&gate)]);
    server.on("/generatejitconfig", [jit_config()]);
    server.on("agentName", [list(json!([]))]);
    let client = server.client_with(Limits { concurrency: NonZeroU16::new(3).unwrap(), ..limits() });

    let (removals, ()) = tokio::join!(join_all((0..10).map(|id| client.remove_runner(id))), async {
        server.wait_for(3, "DELETE").await;
        soon(client.generate_jit_config(7, "r", "")).await.unwrap();
        soon(client.find_runner("r")).await.unwrap();
        assert_eq!(server.count("DELETE"), 3);
        gate.send_replace(true);
    });
    assert!(removals.iter().all(Result::is_ok));
}
