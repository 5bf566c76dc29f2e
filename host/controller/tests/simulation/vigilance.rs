//! The checks themselves: a rogue that shares the controller's seam is caught breaking each rule.

use std::time::Duration;

use paddock_api::{Kind, ObjectName};
use paddock_controller::cluster::{Cluster, Patch};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    faults::Link,
    objects::{text, uid},
    run::simulate,
    tenant::{NAME, Step, TOKEN_PREFIX},
};

#[test]
fn a_broken_guarantee_is_noticed() {
    let report = simulate(0, async |run| {
        run.sim.world().install("red", 0, 1, true);
        run.sim.world().take_step(0, Step::Job { seconds: 60 });
        sleep(Duration::from_secs(20)).await;
        let rogue = Link { sim: run.sim.clone(), process: 0 };
        let pod = run.sim.world().objects.of(Kind::Pod, "red").next().unwrap().1.clone();
        let name = text(&pod["metadata"]["name"]);

        let twin = json!({"metadata": {"name": "Twin"}, "spec": pod["spec"]});
        rogue.create("red", Kind::Pod, &twin, false).await.unwrap();
        sleep(Duration::from_secs(10)).await;
        rogue.delete("red", &ObjectName::new(Kind::Pod, name), uid(&pod)).await.unwrap();
        let twin = rogue.get("red", &ObjectName::new(Kind::Pod, "Twin")).await.unwrap();
        rogue.delete("red", &ObjectName::new(Kind::Pod, "Twin"), uid(&twin)).await.unwrap();

        let scale_set = ObjectName::new(Kind::ScaleSet, NAME);
        let edit = json!({"spec": {"maxRunners": 2}, "metadata": {"annotations": {"note": TOKEN_PREFIX}}});
        rogue.patch("red", &scale_set, Patch::Merge(&edit)).await.unwrap();
        tokio::spawn(async move {
            loop {
                sleep(Duration::from_mins(5)).await;
                rogue.patch("red", &scale_set, Patch::Merge(&json!({}))).await.unwrap();
            }
        });
        run.settle().await;
    });
    for guarantee in [1, 2, 3, 4, 5, 8] {
        let noticed = report.violations.iter().any(|what| what.starts_with(&format!("guarantee {guarantee}:")));
        assert!(noticed, "guarantee {guarantee} is not among {:#?}", report.violations);
    }
}
