//! A runner that cannot start is explained and replaced, and burns few registrations.

use anyhow::Result;
use paddock_e2e::{Behaviour, Endpoint, Kind, Object, Scenario};
use serde_json::json;

use super::{degraded, failures, healthy, registrations, replaced, serves_a_job};

const QUOTA: Kind = Kind::new("v1", "ResourceQuota");

#[tokio::test]
async fn a_full_quota_is_reported_and_retried_with_one_registration() -> Result<()> {
    let s = Scenario::start("quota").await?;
    let quota =
        json!({"apiVersion": "v1", "kind": QUOTA.name, "metadata": {"name": "none"}, "spec": {"hard": {"pods": 0}}});
    s.tenant.apply_json(&quota).await?;
    let quota = async || s.tenant.require(QUOTA, "none").await;
    s.eventually("the quota to be counted", quota, |quota| quota["status"]["used"].is_object()).await?;

    let audit = s.controller.audit()?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    degraded(&s, &["QuotaExceeded", "exceeded quota: none"]).await?;
    let tries = async || Ok(audit.writes()?.iter().filter(|write| write.resource == "pods" && !write.dry_run).count());
    s.eventually("three tries to create the pod", tries, |tries| *tries >= 3).await?;

    s.tenant.delete(QUOTA, "none").await?;
    s.idle_runners(1).await?;
    assert_eq!(registrations(&s), 1);
    healthy(&s).await?;
    s.finish()
}

#[tokio::test]
async fn an_admission_rule_is_reported_before_any_registration() -> Result<()> {
    let s = Scenario::start("admission").await?;
    let enforce = async |level: &str| {
        let patch = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
        s.kube.patch(Kind::NAMESPACE, "", s.tenant.namespace(), &patch).await
    };
    enforce("restricted").await?;
    let metadata = json!({"generateName": "probe-", "namespace": s.tenant.namespace()});
    let probe = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    s.eventually("the rule to apply", async || Ok(s.kube.create(&probe).await), Result::is_err).await.map(drop)?;

    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    s.not_ready("ci", &["PodSecurity"]).await?;
    assert_eq!(registrations(&s), 0);

    enforce("baseline").await?;
    serves_a_job(&s).await?;
    s.finish()
}

#[tokio::test]
async fn a_template_with_a_bad_label_is_named_and_the_last_good_one_serves() -> Result<()> {
    let s = Scenario::start("curly").await?;
    let labelled = |team: &str| {
        s.manifest("ci").min(1).edit(|set| set["spec"]["template"]["metadata"]["labels"]["team"] = team.into())
    };
    s.tenant.apply(&labelled("web")).await?;
    let spare = s.idle_runners(1).await?;

    s.tenant.apply(&labelled("\u{201c}shop\u{201d}")).await?;
    s.not_ready("ci", &["spec.template", "metadata.labels", "\u{201c}shop\u{201d}"]).await?;
    assert_eq!((s.github.runners(), registrations(&s)), (spare, 1));
    serves_a_job(&s).await?;
    serves_a_job(&s).await?;
    assert!(s.node.history().iter().all(|pod| pod.label("team") == Some("web")));
    s.finish()
}

async fn is_replaced_at_the_deadline(name: &str, behaviour: Behaviour, cause: &str) -> Result<()> {
    let s = Scenario::start(name).await?;
    s.node.behave(behaviour);
    let manifest = s.manifest("ci").min(1);
    s.tenant.apply(&manifest.clone().annotation("paddock/startup-timeout", "2s")).await?;
    degraded(&s, &["RunnersFailing", "did not start within 2s", cause]).await?;
    let first = s.node.history().remove(0);
    s.gone(Kind::POD, first.name()).await?;
    failures(&s, "StartupTimeout").await?;

    s.node.behave(Behaviour::Normal);
    serves_a_job(&s).await?;
    s.tenant.apply(&manifest).await?;
    replaced(&s, first.name()).await?;
    healthy(&s).await?;
    s.finish()
}

#[tokio::test]
async fn a_pod_whose_image_cannot_be_pulled_is_replaced() -> Result<()> {
    is_replaced_at_the_deadline("pull", Behaviour::ImagePullFails, "ImagePullBackOff").await
}

#[tokio::test]
async fn a_pod_that_its_node_never_starts_is_replaced() -> Result<()> {
    is_replaced_at_the_deadline("slow-node", Behaviour::NeverStarts, "StartupTimeout").await
}

#[tokio::test]
async fn a_failing_init_container_is_named_and_retried_ever_more_slowly() -> Result<()> {
    let s = Scenario::start("init").await?;
    s.node.behave_next(3, Behaviour::InitContainerFails);
    s.tenant
        .apply(&s.manifest("ci").min(1).max(1).pod("initContainers", json!([{"name": "setup", "image": "a"}])))
        .await?;
    degraded(&s, &["RunnersFailing", "container setup exited with code 1"]).await?;
    serves_a_job(&s).await?;
    healthy(&s).await?;

    // A lower bound, which no load on the machine can break.
    let calls = s.github.calls_to(Endpoint::GenerateJitConfig);
    assert!(calls[3].at.duration_since(calls[2].at).as_secs() >= 2);
    s.finish()
}

#[tokio::test]
async fn runners_that_keep_exiting_without_a_job_are_braked() -> Result<()> {
    let s = Scenario::start("no-job").await?;
    s.node.behave(Behaviour::Exits(0));
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    degraded(&s, &["RunnersFailing", "ExitedWithoutJob"]).await?;
    let failed = failures(&s, "ExitedWithoutJob").await?.len();
    assert!(registrations(&s) <= failed + 2, "{} registrations for {failed} failures", registrations(&s));

    let first = s.node.history().remove(0);
    assert!(s.github.runners().iter().all(|runner| runner.name != first.name()));
    s.finish()
}

#[tokio::test]
async fn a_retired_runner_version_is_tried_again_now_and_then_and_on_a_new_template() -> Result<()> {
    let s = Scenario::start("outdated").await?;
    s.node.behave_by(|pod| match pod["spec"]["containers"][0]["image"].as_str() {
        Some("new") => Behaviour::Normal,
        _ => Behaviour::Exits(7),
    });
    let manifest = s.manifest("ci").min(1);
    s.tenant.apply(&manifest).await?;
    assert_eq!(s.not_ready("ci", &["version of the runner"]).await?.reason, "RunnerOutdated");
    s.empty_polls(2).await?;
    assert_eq!((registrations(&s), s.github.scale_sets().len()), (1, 1));

    s.tenant.apply(&manifest.clone().annotation("paddock/outdated-retry", "1s")).await?;
    super::called(&s, 2, Endpoint::GenerateJitConfig).await?;

    s.tenant.apply(&manifest.runner("image", "new")).await?;
    serves_a_job(&s).await?;
    s.ready("ci").await?;
    s.finish()
}
