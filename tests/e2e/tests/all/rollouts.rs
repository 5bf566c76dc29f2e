//! What a change replaces, and what it leaves running.

use anyhow::Result;
use paddock_e2e::{Endpoint, JobState, Kind, ManagerRole, Manifest, Object, Runner, Scenario, Setup};
use serde_json::{Value, json};

async fn start(name: &str, role: ManagerRole, policies: Value) -> Result<Scenario> {
    let s = Scenario::prepare(name, Setup { role: Some(role), ..Setup::default() }).await?;
    s.controller.files().write("policies.yaml", json!({"policies": policies}).to_string())?;
    s.controller.args(["--policy-config", "policies.yaml"]).start()?;
    Ok(s)
}

/// Waits until there are as many idle runners as `old`, and none of those.
async fn replaced(s: &Scenario, old: &[Runner]) -> Result<Vec<Runner>> {
    let all_new = |now: &Vec<Runner>| now.len() == old.len() && now.iter().all(|runner| !old.contains(runner));
    s.eventually("the idle runners to be replaced", async || Ok(s.github.idle_runners()), all_new).await
}

/// Applies the manifest, and checks that the same runners are there once the controller has settled.
async fn replaces_nothing(s: &Scenario, manifest: &Manifest) -> Result<()> {
    let before = s.github.runners();
    s.tenant.apply(manifest).await?;
    s.ready("ci").await?;
    s.quiet().await?;
    assert_eq!(s.github.runners(), before);
    Ok(())
}

#[tokio::test]
async fn a_new_template_replaces_idle_runners_within_the_maximum() -> Result<()> {
    let s = Scenario::start("new-template").await?;
    let manifest = s.manifest("ci").min(3).max(3);
    s.tenant.apply(&manifest).await?;
    s.idle_runners(3).await?;
    let first = s.github.queue(1, &s.workload("ci"))[0];
    let busy = s.jobs(1, JobState::Running).await?[0].runner.clone().unwrap_or_default();
    let old = s.idle_runners(2).await?;

    s.tenant.apply(&manifest.runner("image", "actions-runner:new")).await?;
    for runner in replaced(&s, &old).await? {
        let pod = s.tenant.require(Kind::POD, &runner.name).await?;
        assert_eq!(pod["spec"]["containers"][0]["image"], "actions-runner:new");
    }
    s.ready("ci").await?;
    s.github.queue(4, &s.workload("ci"));
    s.jobs(3, JobState::Running).await?;
    s.quiet().await?;
    s.children(2, Kind::RUNNER_SET, "ci").await?;
    assert!(!s.tenant.require(Kind::POD, &busy).await?.is_deleting());

    s.github.release(first);
    s.children(1, Kind::RUNNER_SET, "ci").await?;
    s.github.release_all();
    s.jobs(5, JobState::Completed).await?;
    assert_eq!(s.github.scale_sets()[0].peak_runners, 3);
    assert_eq!(s.github.calls_to(Endpoint::CreateSession).len(), 1, "the listener reconnected");
    s.finish()
}

#[tokio::test]
async fn limits_chart_versions_and_tracking_keys_replace_nothing() -> Result<()> {
    let s = Scenario::start("no-rollout").await?;
    let release = |version: &str, application: &str| {
        s.manifest("ci")
            .min(2)
            .label("helm.sh/chart", &format!("gha-rs-{version}"))
            .label("app.kubernetes.io/version", version)
            .label("app.kubernetes.io/instance", application)
            .label("helm.toolkit.fluxcd.io/name", application)
            .annotation("argocd.argoproj.io/tracking-id", &format!("{application}:actions.github.com/x:y/ci"))
            .annotation("actions.github.com/values-hash", version)
    };
    s.tenant.apply(&release("0.14.1", "one").max(5)).await?;
    s.idle_runners(2).await?;
    replaces_nothing(&s, &release("0.14.2_3f9c1ab27d04", "two").max(9)).await?;

    assert_eq!(s.github.scale_sets()[0].capacity, 9);
    assert_eq!(s.tenant.children(Kind::RUNNER_SET, "ci").await?.len(), 1);
    assert_eq!(s.github.calls_to(Endpoint::CreateSession).len(), 1, "the listener reconnected");
    s.finish()
}

#[cfg(feature = "arc")]
#[tokio::test]
async fn an_upgrade_of_arcs_chart_replaces_nothing() -> Result<()> {
    let s = crate::releases::prepare("arc-upgrade").await?;
    s.controller.start()?;
    for file in ["0.12.1-default.yaml", "0.14.2-default.yaml"] {
        let mut release = s.arc_manifests(file)?;
        release.iter_mut().filter(|object| Kind::of(object) == Kind::SCALE_SET).for_each(|set| {
            set["spec"]["minRunners"] = 1.into();
        });
        crate::releases::apply(&s.tenant, &release).await?;
        s.idle_runners(1).await?;
        s.quiet().await?;
    }
    assert_eq!(s.github.calls_to(Endpoint::GenerateJitConfig).len(), 1);
    s.finish()
}

async fn put(s: &Scenario, kind: &str, value: &str) -> Result<Value> {
    let field = if kind == "Secret" { "stringData" } else { "data" };
    let object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "settings"}, field: {"KEY": value}});
    s.tenant.apply_json(&object).await
}

async fn start_with_references(name: &str, role: ManagerRole) -> Result<(Scenario, Manifest)> {
    let s = start(name, role, json!([{"builtin": "default", "settings": {"replaceOnReferenceChange": true}}])).await?;
    put(&s, "Secret", "old").await?;
    put(&s, "ConfigMap", "old").await?;
    let sources = json!([{"secretRef": {"name": "settings"}}, {"configMapRef": {"name": "settings"}}]);
    let manifest = s.manifest("ci").min(1).runner("envFrom", sources);
    s.tenant.apply(&manifest).await?;
    s.idle_runners(1).await?;
    Ok((s, manifest))
}

#[tokio::test]
async fn a_changed_secret_or_config_map_reaches_the_rollout_hook() -> Result<()> {
    let (s, _) = start_with_references("references", ManagerRole::Watching).await?;
    for kind in ["Secret", "ConfigMap"] {
        let old = s.github.idle_runners();
        put(&s, kind, "new").await?;
        replaced(&s, &old).await?;
    }
    s.finish()
}

#[tokio::test]
async fn a_config_map_that_the_role_hides_holds_nothing_up() -> Result<()> {
    let (s, manifest) = start_with_references("hidden", ManagerRole::Arc).await?;
    put(&s, "ConfigMap", "new").await?;
    replaces_nothing(&s, &manifest).await?;
    s.finish()
}

#[tokio::test]
async fn the_gitops_policies_act_on_their_tools_annotations() -> Result<()> {
    let s = start("triggers", ManagerRole::Arc, json!([{"builtin": "argocd"}, {"builtin": "flux"}])).await?;
    let under_flux = s.manifest("ci").min(1).label("helm.toolkit.fluxcd.io/name", "ci");
    s.tenant.apply(&under_flux).await?;
    let old = s.idle_runners(1).await?;
    s.ready("ci").await?;

    replaces_nothing(&s, &under_flux.annotation("reconcile.fluxcd.io/requestedAt", "now")).await?;
    assert_eq!(s.github.calls_to(Endpoint::CreateSession).len(), 2);

    let under_argo = s.manifest("ci").min(1).label("argocd.argoproj.io/instance", "ci");
    s.tenant.apply(&under_argo.annotation("kubectl.kubernetes.io/restartedAt", "now")).await?;
    replaced(&s, &old).await?;
    s.finish()
}
