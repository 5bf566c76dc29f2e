//! What real kubectl shows: columns, and Events.

use anyhow::{Result, ensure};
use paddock_e2e::{Behaviour, JobState, Kind, Object, Scenario};
use serde_json::json;
use tokio::process::Command;

use super::{UNRULY, has_row, is_plain, status};

/// Waits until kubectl prints a line that starts with each of `rows`.
async fn shows(s: &Scenario, arguments: &str, rows: &[&str]) -> Result<String> {
    let kubectl = async || {
        let mut command = Command::new("kubectl");
        command.args(arguments.split(' ')).args(["--namespace", s.tenant.namespace()]);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", s.controller.files().path()).env("KUBECONFIG", s.cluster.admin_kubeconfig());
        let output = command.kill_on_drop(true).output().await?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    };
    s.eventually(&format!("{rows:?}"), kubectl, |text| rows.iter().all(|row| has_row(text, row))).await
}

#[tokio::test]
async fn columns_and_events_tell_of_a_stuck_pod_and_of_fields_without_effect() -> Result<()> {
    let s = Scenario::start("kubectl").await?;
    let manifest = s
        .manifest("ci")
        .spec("listenerConfigSecretMetadata", json!(null))
        .min(0)
        .max(5)
        .annotation("paddock/exit-grace", "soon");
    let manifest = manifest.spec("listenerTemplate", json!({"spec": {"priorityClassName": "high"}}));
    let manifest =
        manifest.spec("listenerRoleMetadata", json!({"labels": {"a": "b"}})).pod("restartPolicy", "OnFailure");
    s.tenant.apply(&manifest).await?;
    s.github.queue(1, &s.workload("ci").repository("acme/shop").display_name(UNRULY));
    let job = s.jobs(1, JobState::Running).await?.remove(0);
    let busy = job.runner.unwrap_or_default();
    s.node.behave_next(1, Behaviour::ImagePullFails);
    s.github.queue(1, &s.workload("ci"));

    let heading = "NAME READY REASON DEGRADED MIN MAX JOBS WAITING RUNNERS PENDING BUSY";
    shows(&s, "get autoscalingrunnersets", &[heading, "ci True Listening True 0 5 2 1 2 1 1"]).await?;
    let stuck = s
        .children(2, Kind::RUNNER, "ci")
        .await?
        .iter()
        .map(|runner| runner.name().to_owned())
        .find(|name| *name != busy);
    let (stuck, set) = (stuck.unwrap_or_default(), s.children(1, Kind::RUNNER_SET, "ci").await?.remove(0));
    let rows = [
        format!("ephemeralrunner.actions.github.com/{busy} ci Running acme/shop build"),
        format!("ephemeralrunner.actions.github.com/{stuck} ci Pending ImagePullBackOff"),
        format!("ephemeralrunnerset.actions.github.com/{} ci 1 Running 2 1 1", set.name()),
        format!("autoscalinglistener.actions.github.com/ci-listener ci {} Listening", s.github.url("acme")),
    ];
    let wide = shows(&s, "get paddock --output wide", &rows.each_ref().map(String::as_str)).await?;
    assert!(is_plain(&wide) && wide.contains(&job.workflow_run_id.to_string()), "{wide:?}");
    assert!(wide.contains("Runner pods do not start") && wide.contains("paddock/exit-grace"), "{wide}");

    // The mistaken annotation came first, and must not hide what holds jobs up.
    let events = "get events --field-selector involvedObject.kind=AutoscalingRunnerSet \
                  --output custom-columns=T:.type,R:.reason,M:.message";
    let text =
        shows(&s, events, &["Warning InvalidAnnotation", "Warning PodsNotStarting Runner pods do not start."]).await?;
    assert!(text.contains("imagePullSecrets"), "{text}");

    s.node.unblock(&stuck).await?;
    s.tenant.apply(&manifest.annotation("paddock/exit-grace", "1m")).await?;
    shows(&s, "get autoscalingrunnersets", &["ci True Listening False 0 5 2 0 2 0 2"]).await?;
    s.controller.restart().await?;
    s.quiet().await?;
    let text = shows(&s, events, &["Normal Recovered"]).await?;
    let fields = ["spec.listenerTemplate", "spec.listenerRoleMetadata", "spec.template.spec.restartPolicy"];
    assert_eq!(s.tenant.require(Kind::SCALE_SET, "ci").await?["status"]["ignoredFields"], json!(fields));
    let report = status(&s, "", 0).await?;
    for told in fields.map(|field| format!("{field} has no effect")) {
        assert!(text.matches(&told).count() == 1 && report.contains(&told), "{text}\n{report}");
    }
    s.finish()
}
