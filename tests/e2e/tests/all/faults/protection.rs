//! Busy runners can be protected from eviction, while idle ones go.

use anyhow::{Result, ensure};
use paddock_e2e::{JobState, Kind, ManagerRole, Object, Scenario, Setup, parse_manifests};
use serde_json::json;
use tokio::process::Command;

use super::{degraded, healthy, serves_a_job};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/paddock-scale-set");
const BUDGET: Kind = Kind::new("policy/v1", "PodDisruptionBudget");

/// Asks as `kubectl drain` does, but once. The tests' own client would repeat a refused request for minutes.
async fn evict(s: &Scenario, pod: &str) -> Result<()> {
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
    let eviction = s.controller.files().write("eviction.json", eviction.to_string())?;
    let path = format!("/api/v1/namespaces/{}/pods/{pod}/eviction", s.tenant.namespace());
    run(s, Command::new("kubectl").args(["create", "--raw", &path, "--filename"]).arg(eviction)).await.map(drop)
}

async fn run(s: &Scenario, command: &mut Command) -> Result<String> {
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", s.controller.files().path()).env("KUBECONFIG", s.cluster.admin_kubeconfig());
    let output = command.output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

async fn install_chart(s: &Scenario) -> Result<()> {
    let account = s.controller.account();
    let values = json!({
        "githubConfigUrl": s.github.url(paddock_e2e::OWNER),
        "githubConfigSecret": paddock_e2e::SECRET,
        "controllerServiceAccount": {"namespace": account.namespace, "name": account.name},
        "minRunners": 1,
        "protectBusyRunners": true,
    });
    let values = s.controller.files().write("values.yaml", values.to_string())?;
    let mut helm = Command::new("helm4");
    helm.args(["template", "ci", CHART, "--namespace", s.tenant.namespace(), "--values"]).arg(values);
    for object in parse_manifests(&run(s, &mut helm).await?)? {
        s.tenant.apply_json(&object).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_drain_evicts_idle_runners_and_waits_for_busy_ones() -> Result<()> {
    let s = Scenario::prepare("drain", Setup { role: None, ..Setup::default() }).await?;
    install_chart(&s).await?;
    s.controller.start()?;
    s.github.queue(1, &s.workload("ci").repository("acme/shop"));
    let busy = s.jobs(1, JobState::Running).await?.remove(0).runner.unwrap_or_default();
    let idle = s.idle_runners(1).await?.remove(0).name;
    let budget = async || s.tenant.require(BUDGET, "ci-busy-runners").await;
    s.eventually("the budget to cover one pod", budget, |budget| budget["status"]["currentHealthy"] == 1).await?;

    let pod = s.tenant.require(Kind::POD, &busy).await?;
    assert_eq!(pod.annotation("job.paddock/repository"), Some("acme/shop"));
    assert_eq!(pod.label("job.paddock/workflow"), Some("ci.yml"));
    assert_eq!(pod.annotation("karpenter.sh/do-not-disrupt"), Some("true"));
    assert_eq!(pod.annotation("cluster-autoscaler.kubernetes.io/safe-to-evict"), Some("false"));
    let refusal = evict(&s, &busy).await.err().map(|error| format!("{error:#}"));
    assert!(refusal.as_ref().is_some_and(|text| text.contains("disruption budget")), "{refusal:?}");
    evict(&s, &idle).await?;
    s.gone(Kind::POD, &idle).await?;

    s.github.release_all();
    s.gone(Kind::POD, &busy).await?;
    s.finish()
}

#[tokio::test]
async fn without_the_right_to_patch_pods_status_says_so_and_jobs_run() -> Result<()> {
    let s = Scenario::start("no-patch").await?;
    s.tenant.apply(&s.manifest("ci").annotation("paddock/protect-busy-runners", "true")).await?;
    s.github.queue(1, &s.workload("ci"));
    degraded(&s, &["Forbidden", "cannot patch", "pods", "Role"]).await?;
    serves_a_job(&s).await?;
    s.ready("ci").await?;

    s.tenant.grant(s.controller.account(), ManagerRole::Watching).await?;
    let pods = async || s.kube.list(Kind::POD, s.tenant.namespace(), "job.paddock/running=true").await;
    s.eventually("the busy pod to be marked", pods, |pods| pods.len() == 1).await?;
    healthy(&s).await?;
    s.finish()
}
