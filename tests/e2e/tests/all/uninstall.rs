//! An uninstall ends by itself, whatever removes the release and whatever goes wrong meanwhile.

mod adversity;
mod cleanup;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use paddock_e2e::{Cascade, Condition, Endpoint, JobState, Kind, Object, Tenant};
use serde_json::{Value, json};

use crate::releases::{self, chart, helm};

/// Flux's helm-controller uninstalls through Helm, and waits unless it is told not to.
async fn idle_and_busy_releases_go(program: &str) -> Result<()> {
    let s = releases::prepare(program).await?;
    s.controller.start()?;
    for wait in [" --wait", ""] {
        helm(&s, &s.tenant, &format!("{program} install idle --wait"), &chart(&s, &json!({}))?).await?;
        if program == "helm4" {
            assert!(s.tenant.condition("idle", "Ready").await?.is_some_and(|ready| ready.is_true()));
        }
        s.idle_runners(1).await?;
        let asked = Instant::now();
        helm(&s, &s.tenant, &format!("{program} uninstall idle{wait}"), &[]).await?;
        releases::gone(&s, &s.tenant, "idle").await?;
        println!("measured: {program} uninstall{wait}: an idle release was gone after {:.1?}", asked.elapsed());

        helm(&s, &s.tenant, &format!("{program} install busy"), &chart(&s, &json!({}))?).await?;
        s.github.queue(1, &s.workload("busy"));
        s.jobs(1, JobState::Running).await?;
        let finish_the_job = async {
            s.not_ready("busy", &["1 running job"]).await?;
            s.children(1, Kind::POD, "busy").await?;
            let ended = Instant::now();
            s.github.release_all();
            releases::gone(&s, &s.tenant, "busy").await?;
            println!("measured: {program} uninstall{wait}: a busy one {:.1?} after its job", ended.elapsed());
            Ok(())
        };
        let uninstall = format!("{program} uninstall busy{wait}");
        tokio::try_join!(helm(&s, &s.tenant, &uninstall, &[]), finish_the_job)?;
        assert_eq!((s.github.scale_sets(), s.github.runners()), (vec![], vec![]));
    }
    s.finish()
}

#[tokio::test]
async fn report_uninstall_hangs_under_flux_with_helm_3() -> Result<()> {
    idle_and_busy_releases_go("helm3").await
}

#[tokio::test]
async fn report_uninstall_hangs_under_flux_with_helm_4() -> Result<()> {
    idle_and_busy_releases_go("helm4").await
}

#[cfg(feature = "arc")]
#[tokio::test]
async fn report_uninstall_hangs_under_flux_with_arcs_chart() -> Result<()> {
    let s = releases::prepare("flux-arc").await?;
    s.controller.start()?;
    for file in ["0.9.3-kubernetes.yaml", "0.14.2-kubernetes.yaml"] {
        let release = s.arc_manifests(file)?;
        releases::apply(&s.tenant, &release).await?;
        s.github.queue(1, &s.workload("ci"));
        s.jobs(1, JobState::Running).await?;
        releases::delete(&s.tenant, &release).await?;
        s.not_ready("ci", &["1 running job"]).await?;
        s.github.release_all();
        releases::gone(&s, &s.tenant, "ci").await?;
        assert_eq!((s.github.scale_sets(), s.github.runners()), (vec![], vec![]));
    }
    s.finish()
}

#[tokio::test]
async fn a_release_installed_over_its_draining_predecessor_needs_one_upgrade() -> Result<()> {
    let s = releases::prepare("reinstall").await?;
    s.controller.start()?;
    let values = chart(&s, &json!({}))?;
    helm(&s, &s.tenant, "helm3 install ci", &values).await?;
    for (done, program) in [(2, "helm3"), (4, "helm4")] {
        s.github.queue(1, &s.workload("ci"));
        s.jobs(1, JobState::Running).await?;
        helm(&s, &s.tenant, &format!("{program} uninstall ci"), &[]).await?;
        // Helm adopts the objects that are on their way out.
        helm(&s, &s.tenant, &format!("{program} install ci"), &values).await?;
        s.not_ready("ci", &["1 running job"]).await?;
        s.github.release_all();
        releases::gone(&s, &s.tenant, "ci").await?;

        helm(&s, &s.tenant, &format!("{program} upgrade ci"), &values).await?;
        s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
        s.jobs(done, JobState::Completed).await?;
    }
    s.finish()
}

#[tokio::test]
async fn a_successor_elsewhere_serves_at_once_and_keeps_the_scale_set() -> Result<()> {
    let s = releases::prepare("predecessor").await?;
    let elsewhere = s.add_tenant("successor", None).await?;
    s.controller.start()?;
    let release = releases::render(&s, &s.tenant, "ci", &json!({})).await?;
    releases::apply(&s.tenant, &release).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;

    releases::delete(&s.tenant, &release).await?;
    releases::apply(&elsewhere, &release).await?;
    s.condition(&elsewhere, "ci", "Ready", Condition::is_true).await?;
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(1, JobState::Completed).await?;
    s.github.release_all();
    releases::gone(&s, &s.tenant, "ci").await?;
    assert_eq!(s.github.calls_to(Endpoint::DeleteScaleSet), []);
    s.finish()
}

/// Each release has a namespace of its own, so that no other's Role hides a right that is lost too early.
#[tokio::test]
async fn a_release_goes_in_any_order_pace_and_cascade() -> Result<()> {
    const CASES: u64 = 8;
    let s = releases::prepare("any-order").await?;
    let values = json!({"containerMode": {"type": "kubernetes-novolume"}});
    let template = serde_json::to_string(&releases::render(&s, &s.tenant, "seeded", &values).await?)?;
    let mut cases = Vec::new();
    for seed in 0..CASES {
        let tenant = s.add_tenant("order", None).await?;
        let release: Vec<Value> = serde_json::from_str(&template.replace("seeded", &format!("seed{seed}")))?;
        releases::apply(&tenant, &release).await?;
        cases.push((seed, tenant, release));
    }
    // Its polls set the pace.
    releases::apply(&s.tenant, &releases::render(&s, &s.tenant, "clock", &json!({"minRunners": 0})).await?).await?;
    s.github.configure(|settings| settings.poll_hold = Duration::from_millis(500));
    s.controller.start()?;
    s.idle_runners(cases.len()).await?;

    let mut moves: Vec<(u8, &Tenant, &Value, Cascade)> = Vec::new();
    for (seed, tenant, release) in &cases {
        let mut random = fastrand::Rng::with_seed(*seed);
        let mut order: Vec<&Value> = release.iter().collect();
        random.shuffle(&mut order);
        for object in order {
            let cascade = random.choice([Cascade::Background, Cascade::Foreground, Cascade::Orphan]);
            moves.push((random.u8(..4), tenant, object, cascade.context("no cascade")?));
        }
    }
    for round in 0..4 {
        for (_, tenant, object, cascade) in moves.iter().filter(|(when, ..)| *when == round) {
            s.kube.delete(Kind::of(object), tenant.namespace(), object.name(), cascade.clone()).await?;
        }
        s.empty_polls(2 * s.github.sessions().len()).await?;
    }
    for (seed, tenant, _) in &cases {
        releases::gone(&s, tenant, &format!("seed{seed}")).await?;
    }
    assert_eq!((s.github.scale_sets().len(), s.github.runners()), (1, vec![]));
    s.finish()
}
