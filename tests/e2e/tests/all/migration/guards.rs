//! What keeps Paddock from harming a site that still runs ARC.

use anyhow::Result;
use paddock_e2e::{Account, JobState, Kind, Object, Rule, Scenario};
use serde_json::json;

use super::{
    arc::{self, Arc, HOME, Shape},
    command, expect, migrate, prepare, told, versions,
};
use crate::releases;

async fn install_release(s: &Scenario) -> Result<Vec<serde_json::Value>> {
    let release = releases::render(s, &s.tenant, "ci", &json!({})).await?;
    releases::apply(&s.tenant, &release).await?;
    Ok(release)
}

#[tokio::test]
async fn the_controller_yields_to_a_live_arc_but_not_to_its_likeness() -> Result<()> {
    let s = prepare("beside-arc").await?;
    let arc = arc::pod_of(&arc::deployment("paddock", &[]));
    s.kube.create(&arc).await?;
    let mut likeness = arc::pod_of(&arc::deployment("default", &[]));
    likeness["metadata"]["namespace"] = json!(s.add_tenant("stranger", None).await?.namespace());
    s.kube.create(&likeness).await?;
    install_release(&s).await?;

    let audit = s.controller.audit()?;
    s.controller.start()?;
    told(&s, "a live ARC manages it (pod paddock-system/arc-gha-rs-controller)").await?;
    assert!(audit.writes()?.iter().all(|write| write.resource == "events"), "{:#?}", audit.writes()?);
    assert!(s.github.calls().is_empty());

    arc::end_controller(&s).await?;
    s.idle_runners(1).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;

    s.kube.create(&arc).await?;
    s.eventually("the session to be closed", async || Ok(s.github.sessions()), Vec::is_empty).await?;
    s.finish()
}

#[tokio::test]
async fn a_named_namespace_moves_while_arc_serves_another() -> Result<()> {
    let s = prepare("partial").await?;
    let (ours, theirs) = (s.tenant.namespace(), s.add_tenant("stays", None).await?);
    s.kube.create_account(&Account::new(HOME, "arc")).await?;
    let release = install_release(&s).await?;
    let arc = Arc::register(&s, Shape::Recent).await?;
    let runner = arc.runner(&arc.runner_set("ci-x7k2p").await?, "busy").await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    arc.note_job(&runner).await?;
    let neighbour =
        s.manifest("other").edit(|set| set["metadata"]["annotations"] = json!({"runner-scale-set-id": "2"}));
    let vault = json!({"url": "https://ci.vault.test", "certificatePath": "/vault.pem"});
    let neighbour = neighbour.spec("vaultConfig", json!({"type": "azure_key_vault", "azureKeyVault": vault}));
    let neighbour = theirs.apply(&neighbour).await?;

    s.kube.apply(&arc::deployment("arc", &[])).await?;
    migrate(&s, &["-n", ours, "--stop-arc", "--apply"], 1, &["would strand the rest", "watchSingleNamespace"]).await?;
    s.kube.apply(&arc::deployment("arc", &["--watch-single-namespace", theirs.namespace()])).await?;

    let before = versions(&s).await?;
    migrate(&s, &["-n", ours, "--apply"], 1, &["account is unknown", "--service-account"]).await?;
    let refusal = [
        "the account paddock-system/new may not:",
        "get, create, delete pods",
        "Nothing was changed",
        "controllerServiceAccount: {namespace: paddock-system, name: new}",
    ];
    migrate(&s, &["-n", ours, "--apply", "--service-account=paddock-system/new"], 1, &refusal).await?;
    assert_eq!(versions(&s).await?, before);

    let flags = ["-A", "--apply", "--service-account=paddock-system/paddock", "--release=paddock-system/paddock"];
    migrate(&s, &[&flags[..], &["--timeout=1s"]].concat(), 3, &["/ci: unfinished", "has not exited"]).await?;
    arc.listener_exits().await?;

    // Cut short at its last write, with the runner already labelled.
    let operator = Account::new(HOME, "operator");
    let rules = [
        Rule { group: "*", resources: &["*"], verbs: &["get", "list", "create", "delete"] },
        Rule {
            group: "*",
            resources: &[
                "pods",
                "autoscalingrunnersets",
                "autoscalingrunnersets/status",
                "autoscalinglisteners",
                "ephemeralrunners",
            ],
            verbs: &["patch"],
        },
    ];
    s.kube.create_account(&operator).await?;
    s.kube.grant(&operator, "", "operator", &rules).await?;
    let kubeconfig = s.controller.files().write("operator", s.cluster.kubeconfig_for(&operator).await?)?;
    expect(&s, command(&kubeconfig, &flags)?, 3, &["cannot patch EphemeralRunnerSet/ci-x7k2p"]).await?;
    s.controller.args(["--watch-namespace", ours]).start()?;
    told(&s, "its runners are ARC's").await?;

    // Deleted before Paddock has ever driven it.
    releases::delete(&s.tenant, &release).await?;
    let ending = [
        "/other is left alone",
        "/ci: moved",
        "Moved: 1. Left to move: 1",
        r#"url: "https://ci.vault.test", certificatePath: "/vault.pem""#,
    ];
    migrate(&s, &flags, 3, &ending).await?;
    s.condition(&s.tenant, "ci", "Ready", |ready| ready.message.contains("1 running job")).await?;
    s.github.release_all();
    releases::gone(&s, &s.tenant, "ci").await?;
    assert_eq!(s.github.scale_sets(), []);
    assert_eq!(theirs.require(Kind::SCALE_SET, "other").await?, neighbour);
    let crds = s.kube.list(Kind::CRD, "", "app.kubernetes.io/managed-by=Helm").await?;
    assert_eq!(crds.iter().filter(|crd| crd.annotation("meta.helm.sh/release-name") == Some("paddock")).count(), 4);
    s.finish()
}
