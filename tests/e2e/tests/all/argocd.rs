//! Under Argo CD, nothing of Paddock's is pruned, everything is shown, and deletion ends no job.

mod health;
mod model;

use anyhow::{Result, ensure};
use paddock_e2e::{Cascade, JobState, Kind, Object, SCALE_SET_UID_LABEL, Scenario};
use serde_json::{Value, json};

use self::model::{Application, BY_LABEL, CHILDREN, Tracking};
use crate::releases;

/// Runs a job for each application, comparing and applying the prune rule all the while.
async fn stay_synced_through_a_job(s: &Scenario, applications: &[Application]) -> Result<()> {
    for application in applications {
        releases::apply(&s.tenant, &application.declared).await?;
        s.github.queue(1, &s.workload(application.name));
    }
    s.controller.start()?;
    for state in [JobState::Running, JobState::Completed] {
        let refresh = async || {
            let reached = s.github.jobs_in(state).len() == applications.len();
            let live = model::live(s).await?;
            for application in applications {
                assert_eq!(application.pruned(&live), [""; 0], "would be pruned");
                assert_eq!(application.out_of_sync(&live), [""; 0], "differ from their manifests");
            }
            Ok(reached.then_some(live))
        };
        let live = s.eventually(&format!("the jobs to be {state:?}"), refresh, Option::is_some).await?;
        if state == JobState::Running {
            applications
                .iter()
                .try_for_each(|application| all_is_shown(application, live.as_deref().unwrap_or(&[])))?;
        }
        s.github.release_all();
    }
    Ok(())
}

fn all_is_shown(application: &Application, live: &[Value]) -> Result<()> {
    let set = live.iter().find(|object| Kind::of(object) == Kind::SCALE_SET && object.name() == application.name);
    for kind in CHILDREN {
        let children = live.iter().filter(|object| Kind::of(object) == kind);
        let shown: Vec<bool> = children
            .filter(|object| object.label(SCALE_SET_UID_LABEL) == set.map(Object::uid))
            .map(|object| application.shows(object, live))
            .collect();
        ensure!(shown == [true], "{}'s {} in the tree: {shown:?}", application.name, kind.name);
    }
    Ok(())
}

#[tokio::test]
async fn report_crash_loop_under_argo_cd() -> Result<()> {
    let s = releases::prepare("argocd").await?;
    let mut applications = Vec::new();
    for (name, tracking) in [
        ("label", BY_LABEL),
        ("custom-label", Tracking::Label("example.com/app")),
        ("annotation", Tracking::Annotation),
        ("both", Tracking::AnnotationAndLabel),
    ] {
        let manifests = releases::render(&s, &s.tenant, name, &json!({"minRunners": 0})).await?;
        applications.push(Application::new(name, tracking, manifests));
    }
    stay_synced_through_a_job(&s, &applications).await?;

    // What ARC 0.9.2 made: a child with its scale set's labels and no owner.
    let labels = &applications[0].declared[0]["metadata"]["labels"];
    let metadata = json!({"name": "copy", "namespace": s.controller.account().namespace, "labels": labels});
    s.kube.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})).await?;
    assert_eq!(applications[0].pruned(&model::live(&s).await?).len(), 1, "the model must be able to prune");
    s.finish()
}

#[cfg(feature = "arc")]
#[tokio::test]
async fn report_crash_loop_under_argo_cd_with_arcs_chart() -> Result<()> {
    let s = releases::prepare("argocd-arc").await?;
    let application = Application::new("ci", BY_LABEL, s.arc_manifests("0.9.3-dind.yaml")?);
    stay_synced_through_a_job(&s, &[application]).await?;
    s.finish()
}

#[tokio::test]
async fn foreground_background_and_orphan_deletion_all_let_jobs_finish() -> Result<()> {
    let s = releases::prepare("cascades").await?;
    s.controller.start()?;
    let mut applications = Vec::new();
    for (name, cascade) in
        [("foreground", Cascade::Foreground), ("background", Cascade::Background), ("orphan", Cascade::Orphan)]
    {
        let application = Application::new(name, BY_LABEL, releases::render(&s, &s.tenant, name, &json!({})).await?);
        releases::apply(&s.tenant, &application.declared).await?;
        s.github.queue(1, &s.workload(name));
        applications.push((application, cascade));
    }
    s.jobs(3, JobState::Running).await?;
    s.idle_runners(3).await?;

    for (application, cascade) in &applications {
        for object in &application.declared {
            s.kube.delete(Kind::of(object), object.namespace(), object.name(), cascade.clone()).await?;
        }
    }
    for (application, _) in &applications {
        // The garbage collector has done all that it will once it has taken its own finalizer off.
        let finalizers =
            async || Ok(s.tenant.require(Kind::SCALE_SET, application.name).await?["metadata"]["finalizers"].take());
        s.eventually("the garbage collector", finalizers, |left| left.get(1).is_none()).await?;
        s.not_ready(application.name, &["1 running job"]).await?;
        assert!(!s.children(1, Kind::POD, application.name).await?[0].is_deleting());
        assert_eq!(application.pruned(&model::live(&s).await?), [""; 0]);
    }

    s.github.release_all();
    for (application, _) in &applications {
        releases::gone(&s, &s.tenant, application.name).await?;
    }
    s.jobs(3, JobState::Completed).await?;
    assert_eq!((s.github.scale_sets(), s.github.runners()), (vec![], vec![]));
    s.finish()
}
