//! `paddock explain` and `paddock policy diff` agree with the controller.

use anyhow::Result;
use paddock_e2e::{JobState, Kind, Object};
use serde_json::json;

use super::{CONFIG, PUPPET, config, deploy, explained, labelled, paddock, start};

/// The first second of 2100.
const FAR_OFF: i64 = 4_102_444_800;

#[tokio::test]
async fn explain_names_each_policys_part_and_saves_cases_that_hold_it_to_that() -> Result<()> {
    let s =
        start("explain", json!({"settings": {"labels": [["centre", "4711"]], "then": {"say": "we bill it"}}})).await?;
    let manifest = s.manifest("ci").annotation("mirror", "https://ann:hunter2@mirror.invalid/");
    s.tenant.apply(&manifest).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.tenant.apply(&manifest.max(4)).await?;
    let phrases = [
        "labels for listener, runner-set, runner, pod, secret, pod with a job\n  default (",
        "): we bill it\n      labels[centre]: (unset) -> 4711",
        "rollout for a change of limits",
        "capacity: 4",
        "deletion: no decision is recorded",
    ];
    explained(&s, &phrases).await?;

    let explain = format!("explain ci -n {}", s.tenant.namespace());
    let inputs = paddock(&s, &format!("{explain} -o json --save-cases mounted/cases"), 0).await?;
    assert!(inputs.contains("https://mirror.invalid/") && !inputs.contains("hunter2"), "{inputs}");
    assert!(paddock(&s, "policy test mounted --inputs 0", 0).await?.contains("11 passed"));
    s.controller.files().write("mounted/other.yaml", config(json!({})))?;
    let other = paddock(&s, "policy test mounted --inputs 0 --config mounted/other.yaml", 1).await?;
    assert!(other.contains("5 passed, 6 failed"), "{other}");

    assert!(paddock(&s, &format!("{explain} --save-cases mounted/cases"), 2).await?.contains("may hold your edits"));
    assert!(paddock(&s, &explain.replace(" ci ", " cj "), 2).await?.contains("no scale set cj, only ci"));
    s.finish()
}

#[tokio::test]
async fn diff_foretells_what_a_swap_does_to_a_held_change() -> Result<()> {
    let s = start("diff", json!({"settings": {"waitUntil": FAR_OFF}})).await?;
    s.tenant.apply(&s.manifest("ci").min(1).label("same", "a").label("gone", "a")).await?;
    let held = s.idle_runners(1).await?;
    s.ready("ci").await?;
    let next = json!({"settings": {"labels": [["centre", "next"]], "name": "next"}});
    s.controller.files().write("mounted/next.yaml", config(next.clone()))?;
    let diff = format!("policy diff {CONFIG} mounted/next.yaml -n {}", s.tenant.namespace());
    let before = paddock(&s, &diff, 1).await?;
    assert!(before.contains("The swap itself replaces no runner") && !before.contains("pending"), "{before}");

    s.tenant.apply(&s.manifest("ci").min(1).max(3).label("same", "a").runner("image", "newer")).await?;
    let change = "change of template, limits, label gone";
    explained(&s, &[&format!("rollout for a {change}, at")]).await?;
    s.quiet().await?;
    assert_eq!(s.github.runners(), held);
    let report = paddock(&s, &diff, 1).await?;
    for phrase in [
        &format!("pending {change}\n    - wait until 2100-01-01T00:00:00Z, then replace idle runners\n    + replace"),
        &format!("would replace the idle runners of {}/ci.", s.tenant.namespace()),
        "+ label centre=next",
        "+ next-xxxxxxxx",
    ] {
        assert!(report.contains(phrase), "`{phrase}` is not in:\n{report}");
    }

    deploy(&s, next, PUPPET)?;
    labelled(&s, 1, Kind::POD, "next").await?;
    let pods = async || s.tenant.children(Kind::POD, "ci").await;
    s.eventually("the new runner alone", pods, |pods| pods.len() == 1 && pods[0].name().starts_with("next-")).await?;
    s.finish()
}
