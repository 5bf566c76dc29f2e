//! Upgrades and deletion lose nothing and always end.

use anyhow::Result;
use paddock_e2e::{Credential, Kind, Object, Scenario, Setup};
use serde_json::{Value, json};

use super::serves_a_job;

#[tokio::test]
async fn an_object_that_cannot_be_decoded_affects_only_itself() -> Result<()> {
    let s = Scenario::prepare("undecodable", Setup { own_control_plane: true, ..Setup::default() }).await?;
    // As stored under an older definition, which checked less.
    let name = "autoscalingrunnersets.actions.github.com";
    let mut versions = s.kube.get(Kind::CRD, "", name).await?.unwrap_or_default()["spec"]["versions"].take();
    let fields = &mut versions[0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    fields["runnerScaleSetLabels"] = json!({"type": "string"});
    s.kube.patch(Kind::CRD, "", name, &json!({"spec": {"versions": versions}})).await?;
    let old = s.manifest("old").spec("runnerScaleSetLabels", "gpu");
    s.eventually("the old shape to be stored", async || s.tenant.apply(&old).await, |_| true).await?;

    s.tenant.apply(&s.manifest("ci")).await?;
    s.controller.start()?;
    s.not_ready("old", &["spec.runnerScaleSetLabels"]).await?;
    serves_a_job(&s).await?;
    s.tenant.delete(Kind::SCALE_SET, "old").await?;
    s.gone(Kind::SCALE_SET, "old").await?;
    s.finish()
}

#[tokio::test]
async fn an_install_makes_one_runner_set_however_far_the_cache_is_behind() -> Result<()> {
    let s = Scenario::start("one-set").await?;
    let audit = s.controller.audit()?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    let set = async || s.tenant.require(Kind::SCALE_SET, "ci").await;
    s.eventually("the finalizer", set, |set| set["metadata"]["finalizers"].is_array()).await?;
    // Each write wakes the controller while its own are on their way, and outdates what it has seen.
    let disturbed = async || {
        let patch = json!({"metadata": {"annotations": {"example.com/noise": fastrand::u64(..).to_string()}}});
        s.tenant.patch(Kind::SCALE_SET, "ci", &patch).await?;
        Ok(s.github.idle_runners().len())
    };
    s.eventually("the spare runner", disturbed, |idle| *idle == 1).await?;
    s.quiet().await?;

    let mut created = audit.writes()?;
    created.retain(|write| write.verb == "create" && write.resource == "ephemeralrunnersets");
    assert_eq!((created.len(), s.node.history().len()), (1, 1));
    s.finish()
}

#[tokio::test]
async fn a_scale_set_whose_credential_never_existed_can_be_deleted() -> Result<()> {
    let s = Scenario::start("no-credential").await?;
    let before = s.tenant.inventory().await?;
    s.tenant.apply(&s.manifest("ci").spec("githubConfigSecret", "never")).await?;
    s.not_ready("ci", &["never"]).await?;
    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    crate::deletion::nothing_is_left(&s, &before).await?;
    s.finish()
}

#[tokio::test]
async fn cleanup_that_cannot_sign_in_gives_up_and_says_what_it_left() -> Result<()> {
    let s = Scenario::start("gives-up").await?;
    let token = s.github.token(paddock_e2e::OWNER);
    s.tenant.put_secret("own", &token.secret_data()).await?;
    let manifest = s.manifest("ci").min(1).spec("githubConfigSecret", "own");
    s.tenant.apply(&manifest.annotation("paddock/cleanup-timeout", "2s")).await?;
    s.idle_runners(1).await?;

    s.github.revoke_with_descendants(&token);
    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    s.gone(Kind::SCALE_SET, "ci").await?;
    s.children(0, Kind::POD, "ci").await?;
    let says = |events: &Vec<Value>| events.iter().any(|event| event["reason"] == "LeftOnGitHub");
    s.eventually("an Event about what was left", async || s.tenant.list(Kind::EVENT).await, says).await?;
    s.finish()
}

#[tokio::test]
async fn a_held_role_is_released_once_the_scale_set_no_longer_names_it() -> Result<()> {
    let s = Scenario::start("pruned-role").await?;
    let metadata = json!({
        "name": "ci-kube-mode",
        "labels": {"actions.github.com/scale-set-name": "ci"},
        "finalizers": ["actions.github.com/cleanup-protection"],
    });
    s.tenant.apply_json(&json!({"apiVersion": Kind::ROLE.api_version, "kind": "Role", "metadata": metadata})).await?;
    let key = "actions.github.com/cleanup-kubernetes-mode-role-name";
    s.tenant.apply(&s.manifest("ci").annotation(key, "ci-kube-mode")).await?;
    s.ready("ci").await?;
    s.tenant.delete(Kind::ROLE, "ci-kube-mode").await?;
    s.empty_polls(2).await?;
    assert!(s.tenant.require(Kind::ROLE, "ci-kube-mode").await?.is_deleting());

    s.tenant.apply(&s.manifest("ci")).await?;
    s.gone(Kind::ROLE, "ci-kube-mode").await?;
    serves_a_job(&s).await?;
    s.finish()
}
