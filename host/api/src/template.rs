//! The runner's pod template: checked for what Paddock relies on, and otherwise passed through.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Kind, ObjectName, crds::Opaque, digest, meta::Marks, names, runner::RunnerSpec};

pub const RUNNER_CONTAINER: &str = "runner";

/// A pod template that has a container named `runner`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    metadata: Map<String, Value>,
    spec: Map<String, Value>,
    marks: Marks,
    digest: String,
}

impl Template {
    /// The error names the field and the remedy.
    pub fn parse(template: &Opaque) -> Result<Self, String> {
        let mut template = Value::Object(template.0.clone());
        drop_nulls(&mut template);
        let part = |name: &str| template[name].as_object().cloned().unwrap_or_default();
        let (metadata, spec) = (part("metadata"), part("spec"));

        let containers = template["spec"]["containers"].as_array().map(Vec::as_slice).unwrap_or_default();
        let Some(runner) = containers.iter().find(|container| container["name"] == RUNNER_CONTAINER) else {
            let found: Vec<String> = containers.iter().map(|container| container["name"].to_string()).collect();
            let found = if found.is_empty() { "none".into() } else { found.join(", ") };
            return Err(format!(
                "spec.template.spec.containers has no container named \"runner\" (found {found}). \
                 Give that name to the container that runs the GitHub Actions runner."
            ));
        };
        if !matches!(runner["env"], Value::Null | Value::Array(_)) {
            return Err("spec.template.spec.containers: env of \"runner\" is not a list. \
                        Write each variable as an item with name and value."
                .into());
        }
        let marks = serde_path_to_error::deserialize(&Value::Object(metadata.clone())).map_err(|error| {
            format!("spec.template.metadata.{}: {}. Put the value in quotes.", error.path(), error.inner())
        })?;
        let mut canonical = json!([metadata, spec]);
        canonical.sort_all_objects();
        Ok(Self { metadata, spec, marks, digest: digest([canonical.to_string()]) })
    }

    /// The template that a runner set stores.
    pub fn stored(spec: &RunnerSpec) -> Result<Self, String> {
        let template = json!({"metadata": spec.metadata, "spec": spec.spec});
        Self::parse(&Opaque::deserialize(template).unwrap_or_default())
    }

    pub fn store_in(&self, spec: &mut RunnerSpec) {
        spec.metadata = Opaque(self.metadata.clone());
        spec.spec = Opaque(self.spec.clone());
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn marks(&self) -> &Marks {
        &self.marks
    }

    /// The runner's working directory, which GitHub takes as its work folder.
    pub fn work_folder(&self) -> &str {
        let mut containers = self.spec.get("containers").and_then(Value::as_array).into_iter().flatten();
        let runner = containers.find(|container| container["name"] == RUNNER_CONTAINER);
        runner.and_then(|runner| runner["workingDir"].as_str()).unwrap_or_default()
    }

    /// The pod's spec with `env` added to the runner, which is never restarted: its JIT config works once.
    pub fn pod_spec(&self, env: Vec<Value>) -> Value {
        let mut spec = Value::Object(self.spec.clone());
        spec["restartPolicy"] = json!("Never");
        let mut containers = spec["containers"].as_array_mut().into_iter().flatten();
        if let Some(Value::Object(runner)) = containers.find(|container| container["name"] == RUNNER_CONTAINER) {
            runner.remove("restartPolicy");
            runner.remove("restartPolicyRules");
            if let Value::Array(declared) = runner.entry("env").or_insert_with(|| json!([])) {
                declared.retain(|variable| env.iter().all(|added| added["name"] != variable["name"]));
                declared.extend(env);
            }
        }
        spec
    }

    /// The Secrets and ConfigMaps that the pod reads through its volumes and environment.
    pub fn references(&self) -> BTreeSet<ObjectName> {
        let mut found = BTreeSet::new();
        for list in ["containers", "initContainers", "volumes"].iter().filter_map(|list| self.spec.get(*list)) {
            collect_references(list, &mut found);
        }
        found
    }
}

fn collect_references(value: &Value, found: &mut BTreeSet<ObjectName>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_references(item, found)),
        Value::Object(fields) => {
            for (field, value) in fields {
                let kind = match field.as_str() {
                    "secret" | "secretRef" | "secretKeyRef" => Kind::Secret,
                    "configMap" | "configMapRef" | "configMapKeyRef" => Kind::ConfigMap,
                    _ => {
                        collect_references(value, found);
                        continue;
                    }
                };
                let name = value["name"].as_str().or(value["secretName"].as_str());
                found.extend(name.filter(|name| names::is_subdomain(name)).map(|name| ObjectName::new(kind, name)));
            }
        }
        _ => {}
    }
}

/// Helm renders an empty key as null, which means the same as leaving it out and must not roll runners.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(template: Value) -> Result<Template, String> {
        Template::parse(&serde_json::from_value(template).unwrap())
    }

    #[test]
    fn a_template_without_a_runner_lists_what_it_has() {
        let error = parse(json!({"spec": {"containers": [{"name": "main"}]}})).unwrap_err();
        assert!(error.contains("no container named \"runner\" (found \"main\")"), "{error}");
    }

    #[test]
    fn an_unquoted_label_value_is_named() {
        let template = json!({"metadata": {"labels": {"gpu": true}}, "spec": {"containers": [{"name": "runner"}]}});
        assert!(parse(template).unwrap_err().starts_with("spec.template.metadata.labels.gpu: "));
    }

    #[test]
    fn empty_keys_and_storage_do_not_change_the_digest() {
        let plain = parse(json!({"spec": {"containers": [{"name": "runner"}]}})).unwrap();
        let rendered = parse(json!({"metadata": null, "spec": {"containers": [{"name": "runner", "env": null}]}}));
        assert_eq!(rendered.unwrap().digest(), plain.digest());
        let mut spec = RunnerSpec::default();
        plain.store_in(&mut spec);
        assert_eq!(Template::stored(&spec).unwrap().digest(), plain.digest());
    }

    #[test]
    fn the_pod_never_restarts_and_keeps_unknown_fields() {
        let runner = json!({"name": "runner", "restartPolicy": "Always", "env": [{"name": "A"}, {"name": "B"}]});
        let template = parse(json!({"spec": {"restartPolicy": "Always", "future": 1, "containers": [runner]}}));
        let env = [json!({"name": "A"}), json!({"name": "B", "value": "ours"})];
        assert_eq!(
            template.unwrap().pod_spec(vec![env[1].clone()]),
            json!({"restartPolicy": "Never", "future": 1, "containers": [{"name": "runner", "env": env}]})
        );
    }

    #[test]
    fn references_come_from_volumes_and_the_environment() {
        let template = parse(json!({"spec": {
            "containers": [{
                "name": "runner",
                "envFrom": [{"configMapRef": {"name": "env"}}],
                "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "key", "key": "a"}}}],
            }],
            "volumes": [{"secret": {"secretName": "files"}}, {"projected": {"sources": [{"configMap": {"name": "ca"}}]}}],
        }}));
        let found: Vec<String> = template.unwrap().references().iter().map(ToString::to_string).collect();
        assert_eq!(found, ["Secret/files", "Secret/key", "ConfigMap/ca", "ConfigMap/env"]);
    }
}
