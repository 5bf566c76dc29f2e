//! From ARC's scale set chart to Paddock's, with the same values.

use anyhow::Result;
use paddock_e2e::{JobState, Kind, Object, Scenario, Setup};
use serde_json::{Value, json};

use super::{
    helm::{HELMS, Release, SCALE_SET},
    running::values_for,
};

/// The values from which ARC's manifests were rendered.
fn values(s: &Scenario, mode: &str) -> Value {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "standard", "resources": {"requests": {"storage": "1Gi"}}});
    let mut values = values_for(s);
    values["maxRunners"] = json!(5);
    values["containerMode"] = json!({"type": mode.replace("default", ""), "kubernetesModeWorkVolumeClaim": claim});
    values
}

#[tokio::test]
async fn an_upgrade_from_arcs_chart_recreates_nothing() -> Result<()> {
    for (mode, helm) in [("default", HELMS[0]), ("dind", HELMS[1]), ("kubernetes", HELMS[0])] {
        let s = Scenario::prepare("chart-upgrade", Setup { role: None, ..Setup::default() }).await?;
        let release = Release::new(helm, s.tenant.namespace(), "ci")?.on(&s.cluster);
        let arcs = s.arc_manifests(&format!("0.14.2-{mode}.yaml"))?;
        release.apply(release.chart_of(&arcs)?, &json!({}), &[]).await?;
        s.controller.start()?;
        s.github.queue(1, &s.workload("ci"));
        s.jobs(1, JobState::Running).await?;

        // A scale set's generation counts the changes to its spec.
        let identities = async || -> Result<Vec<String>> {
            let mut objects = [s.tenant.list(Kind::POD).await?, s.tenant.list(Kind::RUNNER_SET).await?].concat();
            for object in &arcs {
                objects.push(s.tenant.require(Kind::of(object), object.name()).await?);
            }
            let generation = &s.tenant.require(Kind::SCALE_SET, "ci").await?["metadata"]["generation"];
            Ok(objects.iter().map(|o| format!("{} {} {} {generation}", o.name(), o.uid(), o.is_deleting())).collect())
        };
        let before = identities().await?;
        release.apply(SCALE_SET, &values(&s, mode), &[]).await?;
        s.quiet().await?;
        assert_eq!(identities().await?, before);
        assert_eq!(release.manifest().await?.len(), arcs.len());

        s.github.release_all();
        s.jobs(1, JobState::Completed).await?;
        s.finish()?;
    }
    Ok(())
}
