//! `paddock cleanup`, where the controller was removed first.

use anyhow::{Result, ensure};
use paddock_e2e::{Credential, JobState, Kind, SECRET, Scenario, paddock_binary, printed};
use serde_json::json;
use tokio::process::Command;

use crate::releases;

/// Runs it in the tenant's namespace, and checks its exit code and that it says all of `phrases`.
async fn cleanup(s: &Scenario, flags: &[&str], code: i32, phrases: &[&str]) -> Result<String> {
    let mut command = Command::new(paddock_binary()?);
    command.args(["cleanup", "-n", s.tenant.namespace()]).args(flags).current_dir(s.controller.files().path());
    let text = printed(command.env_clear().env("KUBECONFIG", s.cluster.admin_kubeconfig()), code).await?;
    ensure!(phrases.iter().all(|phrase| text.contains(phrase)), "expected {phrases:?} in:\n{text}");
    ensure!(!text.contains(&s.token.value), "it printed the token");
    Ok(text)
}

#[tokio::test]
async fn it_finishes_what_is_deleted_and_spares_busy_runners() -> Result<()> {
    let s = releases::prepare("cleanup").await?;
    let mut deleted = Vec::new();
    for name in ["idle", "busy", "stays"] {
        let release = releases::render(&s, &s.tenant, name, &json!({})).await?;
        releases::apply(&s.tenant, &release).await?;
        deleted.extend(release.into_iter().filter(|_| name != "stays"));
    }
    s.controller.start()?;
    s.idle_runners(3).await?;
    s.quiet().await?;
    cleanup(&s, &["--apply"], 0, &["No deletion is unfinished"]).await?;

    // The job starts once no controller is there to note it, so only GitHub knows of it.
    s.controller.kill().await?;
    s.github.queue(1, &s.workload("busy"));
    s.jobs(1, JobState::Running).await?;
    releases::delete(&s.tenant, &deleted).await?;
    let (before, calls) = (s.tenant.inventory().await?, s.github.calls().len());
    let neighbour = s.tenant.require(Kind::SCALE_SET, "stays").await?;

    let plan = cleanup(&s, &[], 0, &["/idle is being deleted", "release Role/busy-gha-rs-manager", "dry run"]).await?;
    assert!(!plan.contains("stays"), "{plan}");
    assert_eq!((s.tenant.inventory().await?, s.github.calls().len()), (before, calls));

    cleanup(&s, &["--apply"], 3, &["/idle: finished", "/busy: unfinished", "1 running job", "--wait"]).await?;
    releases::gone(&s, &s.tenant, "idle").await?;
    cleanup(&s, &["--apply", "--wait", "--timeout", "1s"], 3, &["/busy: unfinished"]).await?;
    assert_eq!(s.github.jobs_in(JobState::Running).len(), 1);

    s.github.release_all();
    cleanup(&s, &["--apply", "--wait"], 0, &["/busy: finished"]).await?;
    releases::gone(&s, &s.tenant, "busy").await?;
    assert_eq!(s.github.scale_sets().into_iter().map(|set| set.name).collect::<Vec<_>>(), ["stays"]);
    assert_eq!(s.github.runners().len(), 1);
    assert_eq!(s.tenant.require(Kind::SCALE_SET, "stays").await?, neighbour);
    s.finish()
}

#[tokio::test]
async fn it_lists_what_stays_on_github() -> Result<()> {
    let s = Scenario::start("cleanup-left").await?;
    s.tenant.put_secret("kept", &s.token.secret_data()).await?;
    s.tenant.apply(&s.manifest("keyless").annotation("paddock/cleanup-timeout", "1s").min(1)).await?;
    s.tenant.apply(&s.manifest("forced").spec("githubConfigSecret", "kept").min(1)).await?;
    s.idle_runners(2).await?;
    s.quiet().await?;
    s.controller.terminate().await?;

    s.tenant.delete(Kind::SECRET, SECRET).await?;
    s.tenant.patch(Kind::SCALE_SET, "forced", &json!({"metadata": {"finalizers": null}})).await?;
    for name in ["keyless", "forced"] {
        s.tenant.delete(Kind::SCALE_SET, name).await?;
    }
    let stays = ["on GitHub:", "scale set \"keyless\" (id", "scale set \"forced\" (id"];
    cleanup(&s, &[], 0, &stays).await?;
    let report = cleanup(&s, &["--apply"], 0, &stays).await?;
    assert!(report.contains("The runner keyless-runner-"), "{report}");
    for name in ["keyless", "forced"] {
        releases::gone(&s, &s.tenant, name).await?;
    }
    assert_eq!(s.github.scale_sets().len(), 2);
    s.finish()
}

#[tokio::test]
async fn it_leaves_a_scale_set_to_a_successor_that_is_not_listening() -> Result<()> {
    let s = Scenario::start("cleanup-heir").await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    s.tenant.apply(&s.manifest("heir").spec("runnerScaleSetName", "ci")).await?;
    s.ready("heir").await?;
    s.controller.terminate().await?;

    s.github.release_all();
    cleanup(&s, &["--apply", "--wait"], 0, &["/ci: finished", "/heir uses it"]).await?;
    assert_eq!(s.github.scale_sets().len(), 1);
    s.finish()
}

#[tokio::test]
async fn it_releases_a_lone_secret_and_refuses_bad_input() -> Result<()> {
    let s = releases::prepare("cleanup-stray").await?;
    let mut release = releases::render(&s, &s.tenant, "ci", &json!({})).await?;
    release.retain(|object| Kind::of(object) == Kind::SECRET);
    releases::apply(&s.tenant, &release).await?;
    releases::delete(&s.tenant, &release).await?;

    s.controller.files().write("policies.yaml", "policies: [{builtin: nonesuch}]")?;
    cleanup(&s, &["--apply", "--policy-config", "policies.yaml"], 1, &["refused", "nonesuch"]).await?;
    cleanup(&s, &["--apply", "--context", "nonesuch"], 1, &["nonesuch"]).await?;
    cleanup(&s, &["--apply", "--timeout", "5"], 2, &["with its unit"]).await?;
    let secret = format!("Secret/ci-gha-rs-github-secret in {}", s.tenant.namespace());
    cleanup(&s, &["-A"], 0, &["Would be released", &secret]).await?;
    cleanup(&s, &["--apply", "--context", "sandbox"], 0, &["Released:", &secret]).await?;
    releases::gone(&s, &s.tenant, "ci").await?;
    s.finish()
}
