//! Several controllers: standbys behind a Lease, and shards.

use std::time::{Duration, Instant};

use anyhow::Result;
use paddock_e2e::{Controller, JobState, Kind, Rule, Scenario, Setup, Signal, eventually};
use serde_json::json;

const LEASES: Rule = Rule { group: "coordination.k8s.io", resources: &["leases"], verbs: &["create", "get", "patch"] };

/// Starts a replica that GitHub knows by `name`.
async fn replica(s: &Scenario, name: &str, args: &[&str]) -> Result<Controller> {
    let account = s.controller.account();
    s.kube.grant(account, &account.namespace, "leases", &[LEASES]).await?;
    let replica = Controller::install(&s.cluster, account.clone()).await?;
    replica.env("HOSTNAME", name).env("CONTROLLER_MANAGER_POD_NAMESPACE", &account.namespace);
    replica.args(["--watch-namespace", s.tenant.namespace(), "--enable-leader-election"]).args(args).start()?;
    Ok(replica)
}

async fn listeners(s: &Scenario, expected: &[&str]) -> Result<()> {
    let clients = async || {
        let mut clients: Vec<String> = s.github.sessions().into_iter().map(|session| session.client).collect();
        clients.sort();
        Ok(clients)
    };
    s.eventually(&format!("{expected:?} to listen"), clients, |clients| clients == expected).await.map(drop)
}

async fn logged(replica: &Controller, text: &str) -> Result<()> {
    eventually(text, async || Ok(replica.logs()), |log| log.contains(text)).await.map(drop)
}

/// A leader with one running job and one spare runner, and a standby.
async fn pair(name: &str) -> Result<(Scenario, Controller, Controller)> {
    let s = Scenario::prepare(name, Setup::default()).await?;
    let leader = replica(&s, "first", &[]).await?;
    s.tenant.apply(&s.manifest("ci").min(1).max(3)).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.idle_runners(1).await?;
    s.ready("ci").await?;
    let session = s.github.sessions().remove(0).id;
    let record =
        async || Ok(s.tenant.children(Kind::LISTENER, "ci").await?.remove(0)["status"]["session"]["id"].take());
    s.eventually("the session's id to be stored", record, |id| *id == session).await?;
    let standby = replica(&s, "second", &[]).await?;
    logged(&standby, "standing by").await?;
    Ok((s, leader, standby))
}

async fn serves_on(s: Scenario) -> Result<()> {
    s.github.queue(3, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(3, JobState::Completed).await?;
    s.github.release_all();
    s.jobs(4, JobState::Completed).await?;
    s.finish()
}

#[tokio::test]
async fn a_leader_that_is_stopped_closes_its_session_and_hands_the_lease_over() -> Result<()> {
    let (s, leader, standby) = pair("handover").await?;
    s.empty_polls(2).await?;
    assert!(!standby.logs().contains("leading"));

    standby.signal(Signal::SIGSTOP)?;
    let stopped = Instant::now();
    assert!(leader.terminate().await?.success());
    assert_eq!(s.github.sessions().len(), 0);
    let lease = s.kube.get(Kind::LEASE, &s.controller.account().namespace, "paddock").await?.unwrap();
    assert!(lease["spec"]["holderIdentity"].is_null(), "{lease}");
    standby.signal(Signal::SIGCONT)?;
    listeners(&s, &["second"]).await?;
    println!("listening again {:.1?} after SIGTERM", stopped.elapsed());
    serves_on(s).await
}

#[tokio::test]
async fn a_standby_closes_the_session_of_a_leader_that_was_killed() -> Result<()> {
    let (s, leader, _standby) = pair("killed").await?;
    let killed = Instant::now();
    leader.kill().await?;
    listeners(&s, &["second"]).await?;
    println!("listening again {:.1?} after SIGKILL", killed.elapsed());
    serves_on(s).await
}

#[tokio::test]
async fn a_leader_that_wakes_without_its_lease_writes_nothing_and_exits() -> Result<()> {
    let (s, leader, standby) = pair("frozen").await?;
    leader.signal(Signal::SIGSTOP)?;
    listeners(&s, &["second"]).await?;
    assert!(standby.terminate().await?.success());
    // Work that the old leader finds waiting when it wakes.
    s.tenant.apply(&s.manifest("ci").min(2).max(3)).await?;

    let audit = leader.audit()?;
    leader.signal(Signal::SIGCONT)?;
    assert!(!leader.wait().await?.success());
    assert!(leader.logs().contains("the Lease is lost"));
    assert_eq!(audit.writes()?, []);
    standby.start()?;
    serves_on(s).await
}

#[tokio::test]
async fn a_scale_set_moves_between_shards_without_losing_a_runner() -> Result<()> {
    let s = Scenario::prepare("shards", Setup::default()).await?;
    let _a = replica(&s, "a", &["--shard-selector", "shard=a"]).await?;
    let _b = replica(&s, "b", &["--shard-selector", "shard notin (a)"]).await?;
    s.tenant.apply(&s.manifest("ci").min(1).max(3).label("shard", "a")).await?;
    s.tenant.apply(&s.manifest("other")).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    let spare = s.idle_runners(1).await?;
    listeners(&s, &["a", "b"]).await?;
    assert_eq!(s.kube.list(Kind::LEASE, &s.controller.account().namespace, "").await?.len(), 2);

    s.tenant.patch(Kind::SCALE_SET, "ci", &json!({"metadata": {"labels": {"shard": "b"}}})).await?;
    listeners(&s, &["b", "b"]).await?;
    s.empty_polls(4).await?;
    assert_eq!(s.github.idle_runners(), spare);
    serves_on(s).await
}

#[tokio::test]
async fn the_arguments_of_arcs_chart_are_accepted() -> Result<()> {
    let s = Scenario::prepare("arc-flags", Setup::default()).await?;
    s.controller.args(["--auto-scaling-runner-set-only", "--log-level=debug", "--log-format=json", "--metrics-addr=0"]);
    s.controller.args([
        "--update-strategy=immediate",
        "--listener-metrics-endpoint=",
        "--k8s-client-rate-limiter-qps=20",
    ]);
    s.controller.start()?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;
    assert!(s.controller.logs().contains("--update-strategy is not needed"));
    assert!(!s.controller.logs().contains("--sync-period"));
    s.finish()
}
