//! Runner pods are what ARC's runner image and container hooks expect.

use anyhow::{Context, Result};
use paddock_e2e::{Kind, Object, SCALE_SET_NAME_LABEL, SCALE_SET_UID_LABEL, Scenario};
use serde_json::json;

#[tokio::test]
async fn the_runner_container_gets_its_jit_config_from_a_secret_of_the_same_name() -> Result<()> {
    let s = Scenario::start("contract").await?;
    s.tenant.apply(&s.manifest("ci").min(1).runner("workingDir", "/builds")).await?;
    let registered = s.idle_runners(1).await?.remove(0);
    assert_eq!(registered.work_folder, "/builds");

    let name = registered.name.as_str();
    let pod = s.tenant.require(Kind::POD, name).await?;
    assert_eq!(pod.label("actions-ephemeral-runner"), Some("True"));
    let runner = pod.container("runner").context("no runner container")?;
    let env = |variable| runner.env(variable).cloned().unwrap_or_default();
    let source = &env("ACTIONS_RUNNER_INPUT_JITCONFIG")["valueFrom"]["secretKeyRef"];
    assert_eq!((&source["name"], &source["key"]), (&json!(name), &json!("jitToken")));
    assert_eq!(env("ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE")["value"], "1");
    assert!(env("GITHUB_ACTIONS_RUNNER_EXTRA_USER_AGENT")["value"].is_string());

    let secret = s.tenant.require(Kind::SECRET, name).await?;
    assert_eq!(secret.secret_value("runnerName").as_deref(), Some(name));
    assert_eq!(secret.secret_value("runnerId"), Some(registered.id.to_string()));
    assert_eq!(secret.secret_value("scaleSetId"), Some(registered.scale_set_id.to_string()));
    s.finish()
}

#[tokio::test]
async fn the_template_passes_through_but_a_runner_is_never_restarted() -> Result<()> {
    let s = Scenario::start("template").await?;
    let containers = json!([
        {"name": "cache", "image": "cache:1"},
        {"name": "runner", "image": "runner:2", "env": [{"name": "TEAM", "value": "a"}]},
    ]);
    let manifest = s
        .manifest("ci")
        .min(1)
        .pod("containers", containers)
        .pod("restartPolicy", "Always")
        .pod("nodeSelector", json!({"pool": "ci"}))
        .edit(|set| {
            set["spec"]["template"]["metadata"] = json!({"labels": {"tier": "gold"}, "annotations": {"note": "kept"}});
        });
    s.tenant.apply(&manifest).await?;
    let pod = s.tenant.require(Kind::POD, &s.idle_runners(1).await?[0].name).await?;

    assert_eq!(pod["spec"]["restartPolicy"], "Never");
    assert_eq!(pod["spec"]["nodeSelector"], json!({"pool": "ci"}));
    assert_eq!((pod.label("tier"), pod.annotation("note")), (Some("gold"), Some("kept")));
    let runner = pod.container("runner").context("no runner container")?;
    assert_eq!(runner["image"], "runner:2");
    assert_eq!(runner["env"][0], json!({"name": "TEAM", "value": "a"}));
    assert!(pod.container("cache").context("no sidecar")?["env"].is_null());
    s.finish()
}

#[tokio::test]
async fn every_child_is_owned_and_labelled() -> Result<()> {
    let s = Scenario::start("owners").await?;
    let set = s.tenant.apply(&s.manifest("ci").min(1)).await?;
    let name = s.idle_runners(1).await?.remove(0).name;
    let listener = s.children(1, Kind::LISTENER, "ci").await?.remove(0);
    let runner_set = s.children(1, Kind::RUNNER_SET, "ci").await?.remove(0);
    let runner = s.tenant.require(Kind::RUNNER, &name).await?;
    let pod = s.tenant.require(Kind::POD, &name).await?;
    let secret = s.tenant.require(Kind::SECRET, &name).await?;

    for (child, owner) in
        [(&listener, &set), (&runner_set, &set), (&runner, &runner_set), (&pod, &runner), (&secret, &runner)]
    {
        let kind = &child["kind"];
        assert!(child.is_owned_by(owner), "{kind} is not owned by its {}", owner["kind"]);
        assert_eq!(child.label(SCALE_SET_NAME_LABEL), Some("ci"), "{kind}");
        assert_eq!(child.label(SCALE_SET_UID_LABEL), Some(set.uid()), "{kind}");
    }
    s.finish()
}
