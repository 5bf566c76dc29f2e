//! The CustomResourceDefinitions, generated from the types that Paddock decodes.

use std::borrow::Cow;

use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema, transform::RecursiveTransform,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Kind, keys,
    listener::{ArcListenerFields, ListenerSpec, ListenerStatus},
    runner::{ArcRunnerStatusFields, RunnerSpec, RunnerStatus},
    runner_set::{ArcRunnerSetFields, RunnerSetSpec, RunnerSetStatus},
    scale_set::{ArcScaleSetStatusFields, ScaleSetSpec, ScaleSetStatus},
};

/// An object that is stored as given, so that fields newer than Paddock survive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Opaque(pub Map<String, Value>);

impl Opaque {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl JsonSchema for Opaque {
    fn schema_name() -> Cow<'static, str> {
        "Opaque".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}

/// A value whose type differs between ARC's versions.
pub(crate) struct Anything;

impl JsonSchema for Anything {
    fn schema_name() -> Cow<'static, str> {
        "Anything".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-preserve-unknown-fields": true})
    }
}

/// The four definitions, ready to apply.
pub fn all() -> [Value; 4] {
    let mut scale_set_spec = schema::<ScaleSetSpec>();
    // One of ARC's charts renders each empty set of marks as null, which server-side apply refuses where it is not allowed.
    let fields = scale_set_spec["properties"].as_object_mut().into_iter().flat_map(Map::values_mut);
    fields.filter(|field| field["properties"]["labels"].is_object()).for_each(|marks| marks["nullable"] = json!(true));

    let mut scale_set_status = merged(schema::<ScaleSetStatus>(), &schema::<ArcScaleSetStatusFields>());
    // Without these, kstatus takes an object that the controller has not seen for ready.
    scale_set_status["default"] = json!({"observedGeneration": -1});
    scale_set_status["properties"]["conditions"]["x-kubernetes-list-type"] = json!("map");
    scale_set_status["properties"]["conditions"]["x-kubernetes-list-map-keys"] = json!(["type"]);
    scale_set_status["properties"]["conditions"]["items"]["required"] = json!(["type"]);

    let condition = |kind: &str, field: &str| format!(".status.conditions[?(@.type==\"{kind}\")].{field}");
    let label = keys::SCALE_SET_NAME.replace('.', "\\.");
    let scale_set = column("Scale Set", "string", &format!(".metadata.labels.{label}"));
    [
        definition(
            Kind::ScaleSet,
            scale_set_spec,
            scale_set_status,
            vec![
                column("Ready", "string", &condition("Ready", "status")),
                column("Reason", "string", &condition("Ready", "reason")),
                column("Degraded", "string", &condition("Degraded", "status")),
                column("Min", "integer", ".spec.minRunners"),
                column("Max", "integer", ".spec.maxRunners"),
                column("Jobs", "integer", ".status.assignedJobs"),
                column("Waiting", "integer", ".status.waitingJobs"),
                column("Runners", "integer", ".status.currentRunners"),
                column("Pending", "integer", ".status.pendingEphemeralRunners"),
                column("Busy", "integer", ".status.busyRunners"),
                wide(column("URL", "string", ".spec.githubConfigUrl")),
                wide(column("Message", "string", &condition("Ready", "message"))),
                wide(column("Warning", "string", &condition("Degraded", "message"))),
            ],
        ),
        definition(
            Kind::Listener,
            merged(schema::<ListenerSpec>(), &schema::<ArcListenerFields>()),
            schema::<ListenerStatus>(),
            vec![
                column("Scale Set", "string", ".spec.autoscalingRunnerSetName"),
                column("URL", "string", ".spec.githubConfigUrl"),
                column("State", "string", ".status.state"),
                wide(column("Message", "string", ".status.message")),
            ],
        ),
        definition(
            Kind::RunnerSet,
            merged(schema::<RunnerSetSpec>(), &schema::<ArcRunnerSetFields>()),
            schema::<RunnerSetStatus>(),
            vec![
                scale_set.clone(),
                column("Revision", "integer", ".spec.revision.number"),
                column("Phase", "string", ".status.phase"),
                column("Runners", "integer", ".status.currentReplicas"),
                column("Pending", "integer", ".status.pendingEphemeralRunners"),
                column("Running", "integer", ".status.runningEphemeralRunners"),
            ],
        ),
        definition(
            Kind::Runner,
            schema::<RunnerSpec>(),
            merged(schema::<RunnerStatus>(), &schema::<ArcRunnerStatusFields>()),
            vec![
                scale_set,
                column("Phase", "string", ".status.phase"),
                column("Reason", "string", ".status.reason"),
                column("Repository", "string", ".status.jobRepositoryName"),
                column("Job", "string", ".status.jobDisplayName"),
                column("Run", "integer", ".status.workflowRunId"),
                wide(column("Runner ID", "integer", ".status.runnerId")),
                wide(column("Workflow", "string", ".status.jobWorkflowRef")),
                wide(column("Message", "string", ".status.message")),
            ],
        ),
    ]
}

fn definition(kind: Kind, mut spec: Value, status: Value, mut columns: Vec<Value>) -> Value {
    columns.push(column("Age", "date", ".metadata.creationTimestamp"));
    let description = spec.as_object_mut().and_then(|spec| spec.remove("description"));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.actions.github.com", kind.plural())},
        "spec": {
            "group": "actions.github.com",
            "scope": "Namespaced",
            "names": {
                "kind": kind.name(),
                "listKind": format!("{kind}List"),
                "plural": kind.plural(),
                "singular": kind.name().to_ascii_lowercase(),
                "categories": ["paddock"],
            },
            "versions": [{
                "name": "v1alpha1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": {
                    "type": "object",
                    "description": description,
                    "properties": {
                        "apiVersion": {"type": "string"},
                        "kind": {"type": "string"},
                        "metadata": {"type": "object"},
                        "spec": spec,
                        "status": status,
                    },
                }},
            }],
        },
    })
}

fn column(name: &str, r#type: &str, path: &str) -> Value {
    json!({"name": name, "type": r#type, "jsonPath": path})
}

fn wide(mut column: Value) -> Value {
    column["priority"] = json!(1);
    column
}

fn schema<T: JsonSchema>() -> Value {
    // A default would make the live object differ from its manifest. Nothing is required or nullable, so
    // that the API server drops the nulls of Helm's templates and Paddock can explain what is missing.
    let plain = RecursiveTransform(|schema: &mut Schema| {
        for keyword in ["$schema", "title", "default", "required", "nullable"] {
            schema.remove(keyword);
        }
    });
    SchemaSettings::openapi3()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(plain)
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

fn merged(mut schema: Value, more: &Value) -> Value {
    for (name, property) in more["properties"].as_object().into_iter().flatten() {
        schema["properties"][name] = property.clone();
    }
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_definition_fits_a_client_side_apply() {
        for definition in all() {
            assert!(definition.to_string().len() < 200_000, "{}", definition["metadata"]["name"]);
        }
    }

    #[test]
    fn no_spec_has_a_default_that_would_differ_from_its_manifest() {
        for definition in all() {
            let spec = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
            assert!(spec["properties"].is_object());
            assert!(!spec.to_string().contains("\"default\":"), "{}", definition["metadata"]["name"]);
        }
    }
}
