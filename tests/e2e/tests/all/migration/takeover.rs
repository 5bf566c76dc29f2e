//! A whole installation, with ARC's own CRDs and manifests, replaced in place while jobs run.

use anyhow::{Context, Result};
use paddock_e2e::{JobState, Kind, Object, SCALE_SET_UID_LABEL, Scenario, Tenant, arc_folder, eventually, items};
use serde_json::{Value, json};

use super::{
    arc::{self, Arc, CONTROLLER, DEPLOYMENT, HOME, LISTENER, Shape},
    command, migrate, prepare, told, versions,
};
use crate::{
    charts::helm::{self, Release},
    releases,
};

const APPLY: [&str; 3] = ["-A", "--stop-arc", "--apply"];

async fn install_arcs_crds(s: &Scenario, shape: Shape) -> Result<()> {
    let file = arc_folder()?.join("crds-0.14.2.json");
    let list: Value = serde_json::from_slice(&std::fs::read(file)?)?;
    for mut crd in items(&list["items"]).cloned() {
        if shape == Shape::Old && crd.name().starts_with("ephemeralrunners.") {
            let status =
                &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"];
            status["runnerJITConfig"] = json!({"type": "string"});
            status["failures"] = json!({"type": "object", "additionalProperties": {"type": "boolean"}});
        }
        s.kube.apply(&crd).await?;
    }
    let published = async || {
        let document = s.kube.raw("/openapi/v3/apis/actions.github.com/v1alpha1").await?.context("no document")?;
        let schemas = document["components"]["schemas"].as_object().context("no schemas")?;
        let has = |kind: &str, field: &str| {
            schemas.iter().any(|(name, schema)| name.ends_with(kind) && schema.to_string().contains(field))
        };
        Ok(!has(".EphemeralRunnerSet", "\"replaceBatch\"") && !has(".EphemeralRunner", "\"jobEventName\""))
    };
    eventually("ARC's schemas to be served", published, |served| *served).await.map(drop)
}

/// What a GitOps tool does with a scale set's release, without a pause.
async fn keep_applying(tenant: &Tenant, manifests: &[Value]) -> Result<()> {
    loop {
        releases::apply(tenant, manifests).await?;
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
}

async fn take_over(version: &str, shape: Shape, helm: &'static str) -> Result<()> {
    let s = prepare("takeover").await?;
    install_arcs_crds(&s, shape).await?;
    let manifests = s.arc_manifests(&format!("{version}-default.yaml"))?;
    releases::apply(&s.tenant, &manifests).await?;
    tokio::select! {
        ended = keep_applying(&s.tenant, &manifests) => ended?,
        ended = Box::pin(replace_arc(&s, shape, helm)) => ended?,
    }

    releases::delete(&s.tenant, &manifests).await?;
    releases::gone(&s, &s.tenant, "ci").await?;
    assert_eq!(s.github.scale_sets(), []);
    s.finish()
}

async fn replace_arc(s: &Scenario, shape: Shape, helm: &'static str) -> Result<()> {
    let (release, deployment) = (Release::new(helm, HOME, "arc")?.on(&s.cluster), arc::deployment("paddock", &[]));
    release.apply(release.chart_of(std::slice::from_ref(&deployment))?, &json!({}), &[]).await?;
    s.kube.create(&arc::pod_of(&deployment)).await?;

    // One job runs in a runner set that ARC is draining, one in its successor, and one starts unheard.
    let arc = Arc::register(s, shape).await?;
    let (draining, current) = (arc.runner_set("ci-old").await?, arc.runner_set("ci-new").await?);
    for (set, running) in [(&draining, 1), (&current, 2), (&current, 3)] {
        let runner = arc.runner(set, &format!("busy{running}")).await?;
        s.github.queue(1, &s.workload("ci"));
        s.jobs(running, JobState::Running).await?;
        if running < 3 {
            arc.note_job(&runner).await?;
        }
    }
    s.tenant.delete(Kind::RUNNER_SET, "ci-old").await?;
    arc.runner(&current, "idle").await?;
    arc.registered_runner(&current, "podless").await?;
    s.idle_runners(1).await?;
    arc.listen().await?;

    let before = versions(s).await?;
    s.controller.start()?;
    let logs = async || Ok(s.controller.logs());
    s.eventually("a word about the CRDs", logs, |logs| logs.contains("the CRDs are ARC's")).await?;
    migrate(s, &["-A", "--apply"], 3, &["/ci is left alone: a live ARC manages it", "Left to move: 1"]).await?;
    let plan = [
        "scale Deployment paddock-system/arc-gha-rs-controller to zero",
        "upgrade autoscalingrunnersets.actions.github.com, and mark it for the release paddock-system/arc",
        "delete Secret/ci-754b578d-listener-config in paddock-system",
        "2 with a job to finish, 3 to be replaced",
        "Add --apply",
        "1. Before --apply: suspend",
        "2. After --apply: change the release paddock-system/arc to the chart paddock",
    ];
    migrate(s, &APPLY[..2], 0, &plan).await?;
    assert_eq!(versions(s).await?, before);

    // Killed while it waits for the listener, which has yet to close its session with its copy of the token.
    let mut interrupted =
        command(&s.cluster.admin_kubeconfig(), &APPLY)?.stdout(std::process::Stdio::null()).spawn()?;
    let replicas =
        async || Ok(s.kube.get(DEPLOYMENT, HOME, CONTROLLER).await?.context("gone")?["spec"]["replicas"].clone());
    s.eventually("ARC to be scaled to zero", replicas, |replicas| *replicas == 0).await?;
    assert!(s.kube.get(Kind::POD, HOME, LISTENER).await?.is_some_and(|pod| !pod.is_deleting()));
    arc::end_controller(s).await?;
    arc.listener_is_told_to_exit().await?;
    interrupted.kill().await?;
    assert!(s.kube.get(Kind::SECRET, HOME, &format!("{LISTENER}-config")).await?.is_some());
    told(s, "its runners are ARC's").await?;

    arc.listener_exits().await?;
    migrate(s, &APPLY, 0, &["/ci: moved", "Nothing is left to move"]).await?;
    assert_eq!(leftovers(s, HOME, LISTENER).await?, [""; 0]);
    assert_eq!(leftovers(s, s.tenant.namespace(), LISTENER).await?, [""; 0]);
    let scale_set = s.tenant.require(Kind::SCALE_SET, "ci").await?;
    assert_eq!(scale_set.annotation("actions.github.com/change-hash"), None);

    s.ready("ci").await?;
    s.gone(Kind::RUNNER, "ci-new-runner-idle").await?;
    s.gone(Kind::RUNNER, "ci-new-runner-podless").await?;
    s.github.queue(2, &s.workload("ci"));
    s.jobs(5, JobState::Running).await?;
    let pods = s.tenant.list(Kind::POD).await?;
    assert!(pods.iter().all(|pod| pod.label(SCALE_SET_UID_LABEL) == Some(scale_set.uid())), "{pods:#?}");
    migrate(s, &APPLY, 0, &["No scale set in any namespace is ARC's"]).await?;

    // With no flag that forces anything.
    release.apply(helm::CONTROLLER, &json!({"serviceAccount": {"create": false, "name": "paddock"}}), &[]).await?;
    s.eventually("Paddock to be scaled up", replicas, |replicas| *replicas == 1).await?;

    s.github.release_all();
    s.jobs(5, JobState::Completed).await?;
    for name in ["ci-old", "ci-new"] {
        let left = async || leftovers(s, s.tenant.namespace(), name).await;
        s.eventually("ARC's runners to go", left, Vec::is_empty).await?;
    }
    assert_eq!(s.github.scale_sets().iter().map(|set| set.id).collect::<Vec<_>>(), [1]);
    s.eventually("no registration", async || Ok(s.github.runners()), Vec::is_empty).await.map(drop)
}

async fn leftovers(s: &Scenario, namespace: &str, name: &str) -> Result<Vec<String>> {
    let mut all = Tenant::create(&s.kube, namespace).await?.inventory().await?;
    all.retain(|object| object.contains(name));
    Ok(all)
}

#[tokio::test]
async fn a_takeover_ends_no_job_and_leaves_nothing_of_arcs() -> Result<()> {
    take_over("0.14.2", Shape::Recent, "helm4").await
}

#[tokio::test]
async fn so_does_one_from_an_old_arc() -> Result<()> {
    take_over("0.9.3", Shape::Old, "helm3").await
}
