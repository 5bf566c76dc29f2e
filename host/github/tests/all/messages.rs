use paddock_github::{Event, Job, JobRunner, Message, Session, Statistics};
use proptest::{collection::vec, prelude::*, test_runner::TestRunner};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::server::*;

/// Passes messages through a real poll.
struct Queue {
    runtime: Runtime,
    server: Server,
    session: std::cell::RefCell<Session>,
}

impl Queue {
    fn new() -> Self {
        let runtime = Runtime::new().unwrap();
        let server = runtime.block_on(Server::start());
        let session = runtime.block_on(server.session(&server.client())).into();
        Self { runtime, server, session }
    }

    fn deliver(&self, message: Value) -> Message {
        self.server.on("GET /queue", [ok(message)]);
        self.runtime.block_on(self.session.borrow_mut().poll(0, 1)).unwrap().unwrap()
    }
}

fn envelope(body: impl Into<Value>) -> Value {
    json!({
        "messageId": 5,
        "messageType": "RunnerScaleSetJobMessages",
        "statistics": { "totalAssignedJobs": 3 },
        "body": body.into(),
    })
}

fn shouted(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.to_uppercase(), shouted(value))).collect(),
        Value::Array(items) => items.iter().map(shouted).collect(),
        other => other.clone(),
    }
}

/// An entry of a body, and what it should be read as.
fn entry() -> impl Strategy<Value = (Value, Option<Event>)> {
    let known = (0..4, 1..i64::MAX, "\\PC{0,12}").prop_map(|(kind, id, name)| {
        let job = Job { runner_request_id: id, display_name: name.clone(), ..Job::default() };
        let runner = JobRunner { id, name: String::new() };
        let (kind, event) = match kind {
            0 => ("JobAvailable", Event::Available(job)),
            1 => ("JobAssigned", Event::Assigned(job)),
            2 => ("JobStarted", Event::Started { job, runner }),
            _ => ("JobCompleted", Event::Completed { job, runner: Some(runner), result: String::new() }),
        };
        let entry = json!({ "messageType": kind, "runnerRequestId": id, "runnerId": id, "jobDisplayName": name, "ownerName": null });
        (entry, Some(event))
    });
    let unusable = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        "\\PC{0,8}".prop_map(|kind| json!({ "messageType": kind, "runnerRequestId": 1 })),
        Just(json!({ "messageType": "JobAvailable", "runnerRequestId": {} })),
        Just(json!({ "messageType": "JobStarted", "runnerRequestId": 1 })),
    ];
    prop_oneof![known, unusable.prop_map(|entry| (entry, None))]
}

#[test]
fn good_events_survive_any_neighbours_and_any_case() {
    let queue = Queue::new();
    let check = |(entries, shout): (Vec<(Value, Option<Event>)>, bool)| {
        let spelt = |value: Value| if shout { shouted(&value) } else { value };
        let body = spelt(entries.iter().map(|(entry, _)| entry.clone()).collect());
        let events: Vec<_> = entries.iter().filter_map(|(_, event)| event.clone()).collect();
        let statistics = Some(Statistics { assigned_jobs: 3, ..Statistics::default() });
        let expected = Message { id: 5, statistics, skipped: entries.len() - events.len(), events };
        prop_assert_eq!(queue.deliver(spelt(envelope(body.to_string()))), expected);
        Ok(())
    };
    TestRunner::new(crate::seeded(128)).run(&(vec(entry(), 0..12), any::<bool>()), check).unwrap();
}

#[test]
fn no_body_costs_a_message_its_id_or_statistics() {
    let queue = Queue::new();
    let check = |body: String| {
        let message = queue.deliver(envelope(body));
        prop_assert_eq!((message.id, message.statistics.unwrap().assigned_jobs), (5, 3));
        Ok(())
    };
    TestRunner::new(crate::seeded(128)).run(&r#"[\[\]{}",:a1 \\]{0,16}|\[{300}"#, check).unwrap();
}

#[test]
fn a_message_of_an_unknown_type_can_still_be_acknowledged() {
    let body = json!([{ "messageType": "JobAssigned" }]).to_string();
    let message = Queue::new().deliver(json!({ "messageId": 8, "messageType": "BrokerMigration", "body": body }));
    assert_eq!(message, Message { id: 8, statistics: None, events: vec![], skipped: 1 });
}

#[test]
fn an_unreadable_count_is_no_news_rather_than_no_demand() {
    let message = Queue::new().deliver(json!({ "messageId": 1, "statistics": { "totalAssignedJobs": "many" } }));
    assert_eq!(message.statistics, None);
}

#[test]
fn every_field_is_read_and_zero_times_are_unset() {
    let event = json!({
        "messageType": "JobCompleted", "result": "canceled", "runnerId": 0, "runnerName": "",
        "runnerRequestId": 1, "workflowRunId": 2, "jobId": "j", "ownerName": "o", "repositoryName": "r",
        "jobWorkflowRef": "w", "jobDisplayName": "d", "eventName": "push", "requestLabels": ["l"],
        "queueTime": "2030-01-01T00:00:01Z", "scaleSetAssignTime": "2030-01-01T01:00:02.1234567+01:00",
        "runnerAssignTime": "0001-01-01T00:00:00Z", "finishTime": "2030-01-01T00:00:04Z",
    });
    let mut message = envelope(json!([event]).to_string());
    message["statistics"] = json!({
        "totalAvailableJobs": 1, "totalAcquiredJobs": 2, "totalAssignedJobs": 3, "totalRunningJobs": 4,
        "totalRegisteredRunners": 5, "totalBusyRunners": 6, "totalIdleRunners": 7,
    });
    let message = Queue::new().deliver(message);

    let time = |seconds: &str| Some(format!("2030-01-01T00:00:{seconds}Z").parse().unwrap());
    let job = Job {
        runner_request_id: 1,
        workflow_run_id: 2,
        job_id: "j".into(),
        owner_name: "o".into(),
        repository_name: "r".into(),
        workflow_ref: "w".into(),
        display_name: "d".into(),
        event_name: "push".into(),
        request_labels: vec!["l".into()],
        queue_time: time("01"),
        scale_set_assign_time: time("02.1234567"),
        runner_assign_time: None,
        finish_time: time("04"),
    };
    assert_eq!(message.events, [Event::Completed { job, runner: None, result: "canceled".into() }]);
    let counts = Statistics {
        available_jobs: 1,
        acquired_jobs: 2,
        assigned_jobs: 3,
        running_jobs: 4,
        registered_runners: 5,
        busy_runners: 6,
        idle_runners: 7,
    };
    assert_eq!(message.statistics, Some(counts));
}
