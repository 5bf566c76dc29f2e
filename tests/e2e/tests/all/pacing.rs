//! GitHub's limit on runner registrations.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Endpoint, JobState, RegistrationLimit, Scenario, Setup, items};
use serde_json::json;

use crate::charts::helm::{CONTROLLER, Release, find};

#[tokio::test]
async fn two_scale_sets_stay_under_the_limit_that_they_share() -> Result<()> {
    let s = Scenario::prepare("pacing", Setup::default()).await?;
    let limit = RegistrationLimit { count: 10, window: Duration::from_secs(8) };
    s.github.configure(|github| github.registration_limit = Some(limit));
    s.controller.args(["--registration-limit=10/8s"]).start()?;
    for name in ["one", "two"] {
        s.tenant.apply(&s.manifest(name)).await?;
        s.ready(name).await?;
    }
    for name in ["one", "two"] {
        s.github.queue(12, &s.workload(name));
    }
    s.condition(&s.tenant, "one", "Degraded", |found| found.reason == "RegistrationLimit").await?;
    s.jobs(24, JobState::Running).await?;

    let statuses: Vec<_> = s.github.calls_to(Endpoint::GenerateJitConfig).iter().map(|call| call.status).collect();
    assert_eq!(statuses, [Some(200); 24]);
    s.finish()
}

#[tokio::test]
async fn the_chart_passes_the_limit_on_however_yaml_reads_it() -> Result<()> {
    for (value, flag) in [(json!("3000/5m"), Some("3000/5m")), (json!(false), Some("off")), (json!(null), None)] {
        let objects = Release::new("helm4", "system", "paddock")?
            .render(CONTROLLER, &json!({"registrationLimit": value}))
            .await?;
        let args = &find(&objects, "Deployment", "")?["spec"]["template"]["spec"]["containers"][0]["args"];
        assert_eq!(items(args).find_map(|arg| arg.as_str()?.strip_prefix("--registration-limit=")), flag);
    }
    Ok(())
}
