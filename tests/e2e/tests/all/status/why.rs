//! Each reason for which jobs wait is named, with its remedy.

use anyhow::Result;
use paddock_e2e::{Behaviour, Credential, Kind, ManagerRole, Object, SCALE_SET_NAME_LABEL, Scenario, Setup, items};
use serde_json::json;

use super::{UNRULY, has_row, status, status_as, summaries, verdicts};
use crate::policies::PUPPET;

#[tokio::test]
async fn each_scale_set_has_its_own_reason() -> Result<()> {
    let s = Scenario::prepare("why", Setup::default()).await?;
    let other = s.add_tenant("why-quota", Some(ManagerRole::Arc)).await?;
    other.put_secret(paddock_e2e::SECRET, &s.token.secret_data()).await?;
    let (kind, spec) = (Kind::new("v1", "ResourceQuota"), json!({"hard": {"pods": 0}}));
    other
        .apply_json(&json!({"apiVersion": "v1", "kind": kind.name, "metadata": {"name": "none"}, "spec": spec}))
        .await?;
    s.eventually(
        "the quota to be counted",
        async || other.require(kind, "none").await,
        |quota| quota["status"]["used"].is_object(),
    )
    .await?;

    let settings = json!({"capacity": 1, "then": {"say": format!("budget {UNRULY}")}});
    let policies = json!({"policies": [{"name": "site", "module": "site.wasm", "match": {"labels": "capped"}, "settings": settings}]});
    s.controller.files().write("site.wasm", PUPPET)?;
    s.controller.files().write("policies.yaml", policies.to_string().replace('\u{9b}', "\\u009b"))?;
    s.controller.args(["--policy-config", "policies.yaml"]).start()?;
    s.node.behave_by(|pod| match pod.label(SCALE_SET_NAME_LABEL) {
        Some("nodes") => Behaviour::Unschedulable,
        Some("image") => Behaviour::ImagePullFails,
        Some("slow") => Behaviour::NeverStarts,
        _ => Behaviour::Normal,
    });
    let revoked = s.github.token(paddock_e2e::OWNER);
    s.github.revoke(&revoked);
    s.tenant.put_secret("revoked", &revoked.secret_data()).await?;

    other.apply(&s.manifest("quota")).await?;
    s.github.queue(1, &s.workload("quota"));
    for (jobs, manifest) in [
        (1, s.manifest("fine").min(1).max(5)),
        (2, s.manifest("full").max(1)),
        (2, s.manifest("capped").max(5).label("capped", "true")),
        (2, s.manifest("nodes")),
        (1, s.manifest("image")),
        (1, s.manifest("slow")),
        (1, s.manifest("paused").annotation("paddock/paused", "true")),
        (1, s.manifest("template").runner("image", "")),
        (1, s.manifest("token").spec("githubConfigSecret", "revoked")),
    ] {
        let set = s.tenant.apply(&manifest).await?;
        s.github.queue(jobs, &s.workload(set.name()));
    }
    let both = format!("-n {}", other.namespace());
    let expected = [
        "fine Ready",
        "full Ready AtMaxRunners",
        "capped Ready PolicyCap",
        // It turns Degraded after two minutes.
        "nodes * Unschedulable",
        "image Degraded ImagePullBackOff",
        "slow Ready RunnersStarting",
        "paused Paused Paused",
        "template Stalled InvalidTemplate",
        "token Stalled CredentialsRefused",
        "quota Degraded QuotaExceeded",
    ];
    verdicts(&s, &both, &expected).await?;

    let rows = [
        "fine Ready Listening 0 1 1 0 1 5 default -",
        "nodes * Listening 2 0 0 2 0 - default Unschedulable",
        "capped Ready Listening 0 1 0 0 0 5 default,site PolicyCap",
    ];
    let settled = |text: &String| rows.iter().all(|row| has_row(text, row)) && text.contains("2 runners cannot start");
    let text = s.eventually("the counts", async || status(&s, "", 0).await, settled).await?;
    assert!(has_row(&text, "NAME STATE LISTENER WAITING BUSY IDLE STARTING MIN MAX POLICIES WHY"), "{text}");
    for words in [
        "Raise maxRunners",
        "Policy site allows 1 job at a time: budget build",
        "Add nodes",
        "imagePullSecrets",
        "paddock/paused-",
        "GitHub refused the token",
    ] {
        assert!(text.contains(words), "{words:?} is not in:\n{text}");
    }
    assert!(!text.contains(&revoked.value) && !text.contains("quota "), "{text}");

    let quota = summaries(&s, &format!("{both} quota")).await?.remove(0);
    assert_eq!(quota["queue"], json!({"assigned": 1, "waiting": 1, "running": 0}));
    assert!(quota["why"][0]["message"].to_string().contains("exceeded quota: none"), "{quota:#}");
    let everywhere = status_as(&s.cluster.admin_kubeconfig(), "-A --context sandbox", 0).await?;
    assert!(has_row(&everywhere, &format!("{} quota Degraded", other.namespace())), "{everywhere}");
    s.finish()
}

#[tokio::test]
async fn arcs_scale_sets_are_told_from_those_that_no_controller_has_seen() -> Result<()> {
    const JIT_CONFIG: &str = "c2VjcmV0LWppdC1jb25maWc=";
    let s = Scenario::prepare("why-arc", Setup::default()).await?;
    assert!(status(&s, "", 0).await?.contains("No scale set in namespace"));
    s.tenant.apply(&s.manifest("new")).await?;
    s.tenant.apply(&s.manifest("old").annotation("runner-scale-set-id", "7")).await?;
    let busy = json!({"runnerId": 1, "jobRequestId": 9, "workflowRunId": 42, "jobDisplayName": UNRULY});
    for (name, mut state) in [("busy", busy), ("idle", json!({"runnerId": 2, "jobId": ""}))] {
        let metadata = json!({"name": name, "labels": {SCALE_SET_NAME_LABEL: "old"}});
        let runner = s
            .tenant
            .apply_json(
                &json!({"apiVersion": Kind::RUNNER.api_version, "kind": Kind::RUNNER.name, "metadata": metadata}),
            )
            .await?;
        (state["phase"], state["runnerJITConfig"]) = ("Running".into(), JIT_CONFIG.into());
        s.kube.patch_status(&runner, &state).await?;
    }

    verdicts(&s, "", &["new NoController NoController", "old ARC"]).await?;
    let text = status(&s, "old", 0).await?;
    assert!(
        has_row(&text, "old ARC - - 1 1 0") && has_row(&text, "busy Busy 42") && text.contains("paddock migrate"),
        "{text}"
    );
    let old = summaries(&s, "old").await?.remove(0);
    assert_eq!(items(&old["runners"]["items"]).next().map(|runner| &runner["job"]["name"]), Some(&json!(UNRULY)));
    for arguments in ["old", "-o json", "--run 42", "--run 42 -o json"] {
        let text = status(&s, arguments, 0).await?;
        assert!(text.contains("busy") && !text.contains(JIT_CONFIG), "{text}");
    }

    let left_behind = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    s.kube.patch_status(&s.tenant.require(Kind::SCALE_SET, "old").await?, &left_behind).await?;
    assert_eq!(summaries(&s, "old").await?[0]["state"], "ARC", "it was Paddock's once");
    Ok(())
}

#[tokio::test]
async fn mistakes_name_their_cause() -> Result<()> {
    let s = Scenario::prepare("why-not", Setup::default()).await?;
    let nobody = paddock_e2e::Account::new(s.tenant.namespace(), "nobody");
    s.kube.create_account(&nobody).await?;
    let kubeconfig = s.controller.files().write("nobody", s.cluster.kubeconfig_for(&nobody).await?)?;
    for arguments in ["", "--watch"] {
        let text = status_as(&kubeconfig, arguments, 1).await?;
        assert!(text.contains("you need list") && text.contains(s.tenant.namespace()), "{text}");
    }
    for (arguments, code, words) in [
        ("absent", 1, "no scale set \"absent\""),
        ("--context absent", 1, "absent"),
        ("--run 7", 1, "has a job of run 7"),
        ("--run main", 2, "/actions/runs/"),
    ] {
        let text = status(&s, arguments, code).await?;
        assert!(text.contains(words), "{text}");
    }
    Ok(())
}
