//! What a real API server makes of the charts. No controller runs here.

use anyhow::{Context, Result, ensure};
use paddock_e2e::{ControlPlane, Kind, Kube, Object, Scenario, Setup, items, paddock_crds};
use serde_json::{Value, json};

use super::helm::{CONTROLLER, HELMS, Release, SCALE_SET, find, scale_set_values};
use crate::migration::{self, arc};

/// Fails if the server dropped or changed anything that was declared, which a GitOps tool would
/// show as a difference for ever.
fn ensure_kept(declared: &Value, live: &Value, path: &str) -> Result<()> {
    match (declared, live) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().try_for_each(|(key, value)| ensure_kept(value, &live[key], &format!("{path}.{key}")))
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).try_for_each(|(ours, theirs)| ensure_kept(ours, theirs, path))
        }
        _ => {
            ensure!(
                declared == live && !declared.is_null(),
                "{path} is {declared} in the manifest and {live} in the cluster"
            );
            Ok(())
        }
    }
}

async fn ensure_in_sync(kube: &Kube, release: &Release) -> Result<Vec<Value>> {
    let objects = release.manifest().await?;
    for object in &objects {
        let live = kube.get(Kind::of(object), object.namespace(), object.name()).await?.context("it is missing")?;
        ensure_kept(object, &live, &format!("{} {}", object["kind"], object.name()))?;
    }
    Ok(objects)
}

/// Creates the pod of an object's template, which puts it through validation and admission.
async fn create_pod(kube: &Kube, owner: &Value) -> Result<()> {
    let metadata = json!({"generateName": "pod-", "namespace": owner.namespace()});
    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": owner["spec"]["template"]["spec"]});
    kube.create(&pod).await.map(drop)
}

/// As much of the Prometheus Operator's CRD as Helm needs.
fn service_monitor_crd() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
        "spec": {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": "ServiceMonitor", "plural": "servicemonitors"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

#[tokio::test]
async fn the_controller_installs_restricted_and_in_sync_and_its_crds_are_upgraded_and_kept() -> Result<()> {
    for helm in HELMS {
        let plane = ControlPlane::start(&[service_monitor_crd()]).await?;
        let kube = plane.cluster().admin().await?;
        let restricted = json!({"name": "ci-system", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
        kube.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": restricted})).await?;
        let release = Release::new(helm, "ci-system", "paddock")?.on(plane.cluster());

        let mut older = find(&release.render(CONTROLLER, &json!({})).await?, "CustomResourceDefinition", "")?.clone();
        older["spec"]["versions"][0]["additionalPrinterColumns"] = json!([]);
        release.apply(release.chart_of(&[older])?, &json!({}), &[]).await?;
        let everything = json!({
            "replicaCount": 2,
            "policies": [{"builtin": "flux"}, {"configMap": {"name": "site.policy"}}],
            "serviceMonitor": {"enabled": true, "interval": "30s"},
            "networkPolicy": {"enabled": true},
            "labels": {"cost-centre": 1_234_567},
            "podAnnotations": {"prometheus.io/scrape": true},
        });
        // Flux gives an OCI chart a version like this.
        let from_flux = release.package(CONTROLLER, "0.2.0+0123456789ab").await?;
        for (chart, values) in [(CONTROLLER.into(), json!({})), (from_flux, everything)] {
            release.apply(chart, &values, &[]).await?;
            create_pod(&kube, find(&ensure_in_sync(&kube, &release).await?, "Deployment", "")?).await?;
        }
        let installed = release.manifest().await?;
        for kind in ["PodDisruptionBudget", "ServiceMonitor", "NetworkPolicy"] {
            find(&installed, kind, "")?;
        }

        release.uninstall().await?;
        for object in &installed {
            let live = kube.get(Kind::of(object), object.namespace(), object.name()).await?;
            assert_eq!(
                live.is_some_and(|live| !live.is_deleting()),
                Kind::of(object) == Kind::CRD,
                "{}",
                object.name()
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn every_container_mode_and_any_name_is_accepted_and_in_sync() -> Result<()> {
    let s = Scenario::prepare("chart-modes", Setup::default()).await?;
    let cases = [
        ("", "x86_64"),
        ("dind", "Große: \"Läufer\" #1"),
        ("kubernetes", &"k".repeat(45)),
        ("kubernetes-novolume", "1234567"),
    ];
    for (index, (mode, name)) in cases.into_iter().enumerate() {
        let values = scale_set_values(json!({
            "runnerScaleSetName": name,
            "containerMode": {"type": mode},
            "controllerServiceAccount": {"namespace": "paddock-system", "name": "paddock"},
            "minRunners": 0,
            "maxRunners": 2_000_000,
            "proxy": {"http": null, "https": {"url": "http://proxy.test:3128", "credentialSecretRef": null}, "noProxy": []},
            "githubServerTLS": {"certificateFrom": {"configMapKeyRef": {"name": "ca", "key": "ca.crt"}}, "runnerMountPath": "/ca/"},
            "resourceMeta": {"ephemeralRunner": {"labels": {"spot": true}}, "managerRole": {"annotations": {"wave": -1}}},
        }));
        let release = Release::new(HELMS[index % 2], s.tenant.namespace(), &format!("set-{index}"))?.on(&s.cluster);
        release.apply(SCALE_SET, &values, &[]).await?;
        let objects = ensure_in_sync(&s.kube, &release).await?;
        let set = find(&objects, "AutoscalingRunnerSet", "")?;
        assert_eq!(set["spec"]["runnerScaleSetName"], name);
        create_pod(&s.kube, set).await?;

        let annotations = set["metadata"]["annotations"].as_object().context("no annotations")?;
        let mut named: Vec<_> = annotations.values().filter_map(Value::as_str).collect();
        let held = objects.iter().filter(|object| items(&object["metadata"]["finalizers"]).count() > 0);
        let mut held: Vec<_> = held.map(Object::name).collect();
        named.sort_unstable();
        held.sort_unstable();
        assert_eq!(named, held, "the controller releases only what an annotation names");
    }
    Ok(())
}

/// What matters of ARC's controller release `arc`.
fn arc_release() -> [Value; 2] {
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": arc::CONTROLLER}});
    [account, arc::deployment(arc::CONTROLLER, &[])]
}

#[tokio::test]
async fn it_takes_the_place_of_arcs_release_but_never_runs_beside_it() -> Result<()> {
    for helm in HELMS {
        // Like ARC's, these belong to no release and have another schema.
        let mut crds = paddock_crds()?;
        for crd in &mut crds {
            crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = json!({"type": "object"});
        }
        let plane = ControlPlane::start(&crds).await?;
        let kube = plane.cluster().admin().await?;
        let release = Release::new(helm, arc::HOME, "arc")?.on(plane.cluster());
        release.apply(release.chart_of(&arc_release())?, &json!({}), &[]).await?;
        let account =
            async || kube.get(Kind::SERVICE_ACCOUNT, arc::HOME, "arc-gha-rs-controller").await?.context("no account");
        let before = account().await?;

        let values = json!({
            "env": null,
            "flags": {"logLevel": "debug", "updateStrategy": "eventual", "runnerMaxConcurrentReconciles": 2, "watchSingleNamespace": ""},
            "metrics": {"controllerManagerAddr": ":8080", "listenerAddr": ":8080", "listenerEndpoint": "/metrics"},
            "resources": {"limits": {"cpu": "10m"}},
            "pprof": {},
        });
        let runners = Release::new(helm, "runners", "ci")?.on(plane.cluster());
        let early =
            runners.apply(SCALE_SET, &scale_set_values(json!({})), &[]).await.err().context("ARC would delete it")?;
        assert!(early.to_string().contains("replace it with Paddock first"), "{early}");
        let beside = release.apply(CONTROLLER, &values, &[]).await.err().context("two controllers would run")?;
        assert!(beside.to_string().contains("paddock migrate"), "{beside}");

        let migrated =
            migration::command(&plane.cluster().admin_kubeconfig(), &["-A", "--stop-arc", "--apply"])?.output().await?;
        assert!(migrated.status.success(), "{migrated:?}");
        let notes = release.apply(CONTROLLER, &values, &[]).await?;
        assert!(notes.contains("flags.updateStrategy"), "{notes}");
        assert_eq!(account().await?.uid(), before.uid());
        let objects = ensure_in_sync(&kube, &release).await?;
        assert_eq!(find(&objects, "Deployment", "")?["spec"]["selector"], arc_release()[1]["spec"]["selector"]);

        runners.apply(SCALE_SET, &scale_set_values(json!({})), &[]).await?;
        let found = json!([{"kind": "ServiceAccount", "namespace": arc::HOME, "name": "arc-gha-rs-controller"}]);
        assert_eq!(find(&runners.manifest().await?, "RoleBinding", "-manager")?["subjects"], found);
    }
    Ok(())
}
