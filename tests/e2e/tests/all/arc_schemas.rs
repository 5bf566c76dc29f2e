//! Paddock's CRDs can take the place of any ARC's from 0.9 on.

use anyhow::Result;
use paddock_e2e::{Kind, Scenario, Setup};
use serde_json::{Value, json};

/// Whether `stored` has all that `written` has.
fn holds(stored: &Value, written: &Value) -> bool {
    match written.as_object() {
        Some(fields) => fields.iter().all(|(key, value)| holds(&stored[key], value)),
        None => stored == written,
    }
}

#[tokio::test]
async fn objects_in_older_shapes_are_stored_whole() -> Result<()> {
    let s = Scenario::prepare("arc-shapes", Setup::default()).await?;
    let failures = json!({"before-0-12": true, "since": "2026-01-02T03:04:05Z"});
    let runner = json!({"runnerId": 0, "jobId": "", "jobRequestId": 9_000_000_000_i64, "runnerJITConfig": "e30=", "failures": failures});
    let pod = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "runner"}]}});
    let listener =
        json!({"image": "arc", "imagePullSecrets": [{"name": "pull"}], "maxRunners": i32::MAX, "template": pod});
    for (kind, spec, status) in [
        (Kind::SCALE_SET, json!({"template": pod, "listenerTemplate": pod}), json!({"state": "", "currentRunners": 1})),
        (Kind::LISTENER, listener, json!({})),
        (
            Kind::RUNNER_SET,
            json!({"replicas": 1, "patchID": 0, "ephemeralRunnerSpec": pod}),
            json!({"currentReplicas": 1}),
        ),
        (Kind::RUNNER, pod.clone(), runner),
    ] {
        let mut object =
            json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": "old"}, "spec": spec});
        s.kube.patch_status(&s.tenant.apply_json(&object).await?, &status).await?;
        object["status"] = status;
        let stored = s.tenant.require(kind, "old").await?;
        assert!(holds(&stored, &object), "{object:#}\nwas stored as\n{stored:#}");
    }
    s.finish()
}

#[cfg(feature = "arc")]
#[test]
fn every_field_of_arcs_schemas_is_kept_with_its_type_and_no_new_constraint() -> Result<()> {
    use paddock_e2e::{Object, items, paddock_crds};

    /// Gives how many of ARC's fields it has compared.
    fn compare(arcs: &Value, ours: &Value, path: &str) -> usize {
        assert!(ours.is_object(), "{path} would be pruned");
        assert!(ours["type"].is_null() || ours["type"] == arcs["type"], "{path} has another type");
        for constraint in ["required", "minimum", "maximum", "enum", "pattern", "maxLength"] {
            assert!(
                ours[constraint].is_null() || ours[constraint] == arcs[constraint],
                "{path} has a new {constraint}"
            );
        }
        if ours["x-kubernetes-preserve-unknown-fields"] == true {
            return 1;
        }
        let named = arcs["properties"].as_object().into_iter().flatten();
        let named = named.map(|(name, schema)| compare(schema, &ours["properties"][name], &format!("{path}.{name}")));
        let unnamed = ["items", "additionalProperties"].into_iter().filter(|key| arcs[key].is_object());
        1 + named.chain(unnamed.map(|key| compare(&arcs[key], &ours[key], &format!("{path}[]")))).sum::<usize>()
    }

    let file = std::fs::read(paddock_e2e::arc_folder()?.join("crds-0.14.2.json"))?;
    let (arcs, ours): (Value, _) = (serde_json::from_slice(&file)?, paddock_crds()?);
    let schema = |crd: &Value| crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    for crd in &ours {
        let arcs = items(&arcs["items"]).find(|arcs| arcs.name() == crd.name());
        let compared = compare(&arcs.map(schema).unwrap_or_default(), &schema(crd), crd.name());
        assert!(compared > 20, "only {compared} fields of {} were compared", crd.name());
    }
    Ok(())
}
