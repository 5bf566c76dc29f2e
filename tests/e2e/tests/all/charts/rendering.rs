//! What the charts render with no cluster, as under Argo CD.

use anyhow::{Context, Result};
use paddock_e2e::{Object, items, paddock_crds, parse_manifests};
use serde_json::{Value, json};

use super::helm::{CONTROLLER, HELMS, Release, SCALE_SET, find, scale_set_values};

async fn controller(values: Value) -> Result<Vec<Value>> {
    Release::new("helm4", "paddock-system", "paddock")?.render(CONTROLLER, &values).await
}

async fn scale_set(values: Value) -> Result<Vec<Value>> {
    Release::new("helm4", "runners", "ci")?.render(SCALE_SET, &scale_set_values(values)).await
}

async fn pod_spec(values: Value) -> Result<Value> {
    Ok(find(&scale_set(values).await?, "AutoscalingRunnerSet", "")?["spec"]["template"]["spec"].clone())
}

#[test]
fn the_charts_crds_and_versions_are_the_binarys() -> Result<()> {
    let read = |path: String| parse_manifests(&std::fs::read_to_string(path)?);
    assert!(read(format!("{CONTROLLER}/files/crds.yaml"))? == paddock_crds()?, "the CRDs are stale: run `make crds`");
    for chart in [CONTROLLER, SCALE_SET] {
        let about = &read(format!("{chart}/Chart.yaml"))?[0];
        assert_eq!([&about["version"], &about["appVersion"]], [env!("CARGO_PKG_VERSION"); 2], "{chart}");
    }
    Ok(())
}

#[tokio::test]
async fn both_helms_render_the_same_and_the_defaults_fit_together() -> Result<()> {
    let (ours, theirs) = (controller(json!({})).await?, scale_set(json!({})).await?);
    assert_eq!(Release::new(HELMS[0], "paddock-system", "paddock")?.render(CONTROLLER, &json!({})).await?, ours);
    assert_eq!(Release::new(HELMS[0], "runners", "ci")?.render(SCALE_SET, &scale_set_values(json!({}))).await?, theirs);

    let account = find(&ours, "ServiceAccount", "")?;
    let subject = json!([{"kind": "ServiceAccount", "name": account.name(), "namespace": account.namespace()}]);
    assert_eq!(find(&theirs, "RoleBinding", "-manager")?["subjects"], subject);
    let sizes: Vec<_> =
        ours.iter().filter(|o| o["kind"] == "CustomResourceDefinition").map(|crd| crd.to_string().len()).collect();
    assert!(sizes.len() == 4 && sizes.iter().all(|size| *size < 200_000), "{sizes:?}");
    Ok(())
}

#[tokio::test]
async fn mistakes_in_values_are_named() -> Result<()> {
    for (values, words) in [
        (json!({"replicas": 2}), "replicas"),
        (json!({"flags": {"loglevel": "debug"}}), "loglevel"),
        (json!({"policies": [{"builtin": "argo"}]}), "builtin"),
        (json!({"policies": [{"builtin": "flux", "setings": {}}]}), "setings"),
        (json!({"policies": [{"builtin": "flux", "configMap": {"name": "x"}}]}), "policies[0]: give exactly one"),
        (json!({"policies": [{"builtin": "flux"}, {"builtin": "flux"}]}), "policies[1]: give it a name"),
        (json!({"watchNamespaces": ["a,b"]}), "watchNamespaces"),
        (json!({"registrationLimit": "1500"}), "registrationLimit"),
        (json!({"allowedGitHubHosts": ["https://git.test"]}), "allowedGitHubHosts"),
        (json!({"vaults": [{"url": "https://vault.test", "certificatePath": "/c.pem"}]}), "namespaces"),
        (json!({"serviceAccount": {"name": "default"}}), "cannot be `default`"),
        (json!({"serviceAccount": {"create": false}}), "set serviceAccount.name"),
        (json!({"metrics": {"controllerManagerAddr": ":8081"}}), "different ports"),
        (json!({"image": {"repository": "mirror.test/actions/gha-runner-scale-set-controller"}}), "ARC's image"),
    ] {
        let error = controller(values).await.err().context(words)?;
        assert!(error.to_string().contains(words), "{error}");
    }
    for (values, words) in [
        (json!({"maxRunner": 2}), "maxRunner"),
        (json!({"maxRunners": -1}), "maxRunners"),
        (json!({"minRunners": 10, "maxRunners": "9"}), "minRunners is above maxRunners"),
        (json!({"containerMode": {"type": "docker"}}), "type"),
        (json!({"template": {"containers": []}}), "containers"),
        (json!({"githubConfigUrl": ""}), "set githubConfigUrl"),
        (json!({"githubConfigUrl": "github.com/acme"}), "githubConfigUrl"),
        (json!({"githubConfigSecret": null}), "set githubConfigSecret"),
        (json!({"githubConfigSecret": ""}), "set githubConfigSecret"),
        (
            json!({"githubConfigSecret": {"github_app_id": 1, "github_app_installation_id": 2}}),
            "github_app_private_key",
        ),
        (json!({"runnerScaleSetName": "x".repeat(46)}), "at most 45"),
    ] {
        let error = scale_set(values).await.err().context(words)?;
        assert!(error.to_string().contains(words), "{error}");
    }
    Ok(())
}

#[tokio::test]
async fn the_controller_has_no_right_to_secrets_and_none_to_write_pods() -> Result<()> {
    for (values, cluster_roles) in [(json!({}), 1), (json!({"watchNamespaces": ["a", "b"]}), 0)] {
        let objects = controller(values).await?;
        assert_eq!(objects.iter().filter(|object| object["kind"] == "ClusterRole").count(), cluster_roles);
        for rule in objects.iter().flat_map(|object| items(&object["rules"])) {
            let has =
                |field: &str, word: &str| items(&rule[field]).filter_map(Value::as_str).any(|it| it.starts_with(word));
            assert!(!has("resources", "secrets") && !has("resources", "*") && !has("verbs", "*"), "{rule}");
            assert!(!has("resources", "pods") || rule["verbs"] == json!(["list", "watch"]), "{rule}");
            assert!(!has("resources", "autoscalingrunnersets") || !has("verbs", "delete"), "{rule}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn changing_vaults_replaces_the_pod() -> Result<()> {
    let annotations = async |namespace: &str| {
        let vault = json!({"namespaces": [namespace], "url": "https://vault.test", "certificatePath": "/c.pem"});
        let objects = controller(json!({"vaults": [vault], "podAnnotations": {"own": 1}})).await?;
        anyhow::Ok(find(&objects, "Deployment", "")?["spec"]["template"]["metadata"]["annotations"].clone())
    };
    let (before, after) = (annotations("a").await?, annotations("b").await?);
    assert!(before != after && after["own"] == "1", "{before} {after}");
    Ok(())
}

#[tokio::test]
async fn changing_policies_leaves_the_pod_as_it_is() -> Result<()> {
    let site = json!({"configMap": {"name": "site"}});
    let later =
        json!({"name": "gpu", "configMap": {"name": "later", "key": "gpu.wasm"}, "settings": {"limit": 5_000_000}});
    let before = controller(json!({"policyConfigMaps": ["later"], "policies": [site]})).await?;
    let after =
        controller(json!({"policyConfigMaps": ["later"], "policies": [later, {"builtin": "flux"}, site]})).await?;
    assert_eq!(find(&before, "Deployment", "")?, find(&after, "Deployment", "")?);

    let config = find(&after, "ConfigMap", "")?["data"]["policies.yaml"].as_str().context("no config")?;
    let expected = json!({"policies": [
        {"name": "gpu", "module": "/etc/paddock/modules/later/gpu.wasm", "settings": {"limit": 5_000_000}},
        {"name": "flux", "builtin": "flux"},
        {"name": "site", "module": "/etc/paddock/modules/site/policy.wasm"},
    ]});
    assert_eq!(parse_manifests(config)?, [expected]);
    Ok(())
}

#[tokio::test]
async fn app_ids_come_out_as_digits() -> Result<()> {
    for id in [json!(12_345_678), json!(12_345_678.0), json!("12345678")] {
        let app = json!({"github_app_id": id, "github_app_installation_id": id, "github_app_private_key": "a\nb\n"});
        let objects = scale_set(json!({"githubConfigSecret": app})).await?;
        let value = |key| find(&objects, "Secret", "").ok()?.secret_value(key);
        assert_eq!(value("github_app_id").as_deref(), Some("12345678"));
        assert_eq!(value("github_app_installation_id").as_deref(), Some("12345678"));
        assert_eq!(value("github_app_private_key").as_deref(), Some("a\nb\n"));
    }
    Ok(())
}

#[tokio::test]
async fn the_docker_daemon_can_be_adjusted_without_copying_the_template() -> Result<()> {
    let resources = json!({"limits": {"memory": "4Gi"}});
    let dind = json!({"image": "mirror.test/dind", "extraArgs": ["--mtu=1400"], "resources": resources, "initResources": resources});
    let spec = pod_spec(json!({"containerMode": {"type": "dind", "dind": dind}})).await?;
    let (copier, daemon) = (&spec["initContainers"][0], &spec["initContainers"][1]);
    assert_eq!([&copier["resources"], &daemon["resources"]], [&resources; 2]);
    assert_eq!(
        [&daemon["image"], &daemon["args"][0], &daemon["args"][3]],
        ["mirror.test/dind", "dockerd", "--mtu=1400"]
    );

    let spec =
        pod_spec(json!({"containerMode": {"type": "dind", "dind": {"nativeSidecar": false, "args": ["own"]}}})).await?;
    assert_eq!(spec["containers"][1]["args"], json!(["own"]));
    Ok(())
}

#[tokio::test]
async fn the_template_wins_over_what_a_mode_adds() -> Result<()> {
    let (variable, mount) =
        (json!({"name": "DOCKER_HOST", "value": "mine"}), json!({"name": "work", "mountPath": "/w"}));
    let volume = json!({"name": "work", "emptyDir": {"medium": "Memory"}});
    let runner = json!({"name": "runner", "image": "r", "env": [variable], "volumeMounts": [mount]});
    let template = json!({"spec": {"containers": [runner], "volumes": [volume], "futureField": 1}});
    let spec = pod_spec(json!({"containerMode": {"type": "dind"}, "template": template})).await?;
    for (list, own) in [
        (&spec["containers"][0]["env"], variable),
        (&spec["containers"][0]["volumeMounts"], mount),
        (&spec["volumes"], volume),
    ] {
        assert_eq!(items(list).filter(|item| item["name"] == own["name"]).collect::<Vec<_>>(), [&own]);
    }
    assert_eq!(spec["futureField"], 1);
    Ok(())
}
