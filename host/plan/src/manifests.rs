//! The objects that Paddock creates, with ARC's labels and its runner pod contract.

use paddock_api::{
    ConfigUrl, Kind, keys,
    meta::{Marks, ObjectMeta, OwnerReference, StringMap},
    names,
    runner_set::ChildMarks,
    scale_set::Registration,
    template::Template,
};
use serde_json::{Map, Value, json};

use crate::Observed;

/// The key of a runner's Secret that holds its JIT config.
const JIT_KEY: &str = "jitToken";

pub(crate) struct Manifests<'a> {
    observed: &'a Observed,
    /// Paddock's own marks, which win over any that a policy or the spec gives.
    own: Marks,
}

impl<'a> Manifests<'a> {
    pub(crate) fn new(observed: &'a Observed, registration: &Registration) -> Self {
        let scale_set = &observed.scale_set.metadata;
        let url = registration.url.parse::<ConfigUrl>().ok();
        let url = url.as_ref();
        let labels = [
            (keys::SCALE_SET_UID, Some(scale_set.uid.as_str())),
            (keys::SCALE_SET_NAME, Some(&scale_set.name)),
            (keys::SCALE_SET_NAMESPACE, Some(&scale_set.namespace)),
            (keys::PART_OF, Some("gha-runner-scale-set")),
            (keys::ENTERPRISE, url.and_then(ConfigUrl::enterprise)),
            (keys::ORGANIZATION, url.and_then(ConfigUrl::organization)),
            (keys::REPOSITORY, url.and_then(ConfigUrl::repository)),
        ];
        let annotations = [
            (keys::OWNER_NAME, &scale_set.name),
            (keys::GITHUB_GROUP, &registration.runner_group),
            (keys::GITHUB_NAME, &registration.name),
        ];
        let own = Marks {
            labels: labels
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), names::label_value(value?))))
                .collect(),
            annotations: annotations.into_iter().map(|(key, value)| (key.into(), value.clone())).collect(),
        };
        Self { observed, own }
    }

    fn marks(&self, decided: &Marks, component: &str) -> Marks {
        let mut marks = decided.clone().overlaid(&self.own);
        marks.labels.insert(keys::COMPONENT.into(), component.into());
        marks
    }

    pub(crate) fn listener_marks(&self, decided: &ChildMarks) -> Marks {
        with_managed_keys(self.marks(&decided.listener, "runner-scale-set-listener"))
    }

    pub(crate) fn runner_set_marks(&self, decided: &ChildMarks) -> Marks {
        with_managed_keys(self.marks(&decided.runner_set, "runner-set"))
    }

    /// As in ARC, the template's marks win over those that flow from the scale set.
    pub(crate) fn pod_marks(&self, decided: &Marks, template: &Template) -> Marks {
        let mut marks = self.marks(&decided.clone().overlaid(template.marks()), "runner");
        marks.labels.insert(keys::RUNNER_POD.into(), "True".into());
        marks.labels.insert(keys::POD_TEMPLATE_HASH.into(), template.digest().chars().take(10).collect());
        marks
    }

    fn object(&self, kind: Kind, name: &str, marks: &Marks, owners: &[OwnerReference]) -> Value {
        json!({
            "apiVersion": kind.api_version(),
            "kind": kind.name(),
            "metadata": {
                "name": name,
                "namespace": self.observed.scale_set.metadata.namespace,
                "labels": marks.labels,
                "annotations": marks.annotations,
                "ownerReferences": owners,
            },
        })
    }

    fn scale_set_owner(&self) -> OwnerReference {
        self.observed.scale_set.metadata.as_controller(Kind::ScaleSet)
    }

    pub(crate) fn listener(&self, name: &str, decided: &ChildMarks, spec: Value) -> Value {
        let mut listener = self.object(Kind::Listener, name, &self.listener_marks(decided), &[self.scale_set_owner()]);
        listener["metadata"]["finalizers"] = json!([keys::LISTENER_FINALIZER]);
        listener["spec"] = spec;
        listener
    }

    pub(crate) fn runner_set(&self, name: &str, decided: &ChildMarks, spec: Value) -> Value {
        let owners: Vec<_> = [self.scale_set_owner()].into_iter().chain(self.observed.anchor.clone()).collect();
        let mut runner_set = self.object(Kind::RunnerSet, name, &self.runner_set_marks(decided), &owners);
        runner_set["spec"] = spec;
        runner_set
    }

    pub(crate) fn runner(&self, name: &str, decided: &ChildMarks, runner_set: &ObjectMeta, spec: Value) -> Value {
        let owner = runner_set.as_controller(Kind::RunnerSet);
        let mut runner = self.object(Kind::Runner, name, &self.marks(&decided.runner, "runner"), &[owner]);
        runner["metadata"]["finalizers"] = json!([keys::RUNNER_FINALIZER]);
        runner["spec"] = spec;
        runner
    }

    pub(crate) fn runner_secret(&self, name: &str, decided: &ChildMarks) -> Value {
        self.object(Kind::Secret, name, &self.marks(&decided.secret, "runner"), &[])
    }

    pub(crate) fn proxy_secret(&self, decided: &ChildMarks) -> Value {
        let marks = self.marks(&decided.secret, "runner-proxy");
        self.object(Kind::Secret, &proxy_secret_name(self.observed), &marks, &[self.scale_set_owner()])
    }

    pub(crate) fn pod(&self, name: &str, decided: &ChildMarks, template: &Template) -> Value {
        let from_secret = |variable: &str, secret: &str, key: &str| json!({"name": variable, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}});
        let mut env = vec![
            from_secret("ACTIONS_RUNNER_INPUT_JITCONFIG", name, JIT_KEY),
            json!({"name": "GITHUB_ACTIONS_RUNNER_EXTRA_USER_AGENT", "value": concat!("paddock/", env!("CARGO_PKG_VERSION"))}),
            json!({"name": "ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE", "value": "1"}),
        ];
        let variables = self.observed.inputs.access.iter().flat_map(|access| &access.proxy_variables);
        env.extend(variables.map(|variable| from_secret(variable, &proxy_secret_name(self.observed), variable)));

        let mut pod = self.object(Kind::Pod, name, &self.pod_marks(&decided.pod, template), &[]);
        pod["spec"] = template.pod_spec(env);
        pod
    }
}

impl crate::Launch {
    /// Completes a runner's Secret with what GitHub gave for it.
    pub fn secret_with(&self, runner: &ObjectMeta, runner_id: i64, jit_config: &str) -> Value {
        let mut secret = self.secret.unpack();
        secret["metadata"]["ownerReferences"] = json!([runner.as_controller(Kind::Runner)]);
        secret["stringData"] = json!({
            JIT_KEY: jit_config,
            "runnerName": self.runner.name,
            "runnerId": runner_id.to_string(),
            "scaleSetId": self.runner.scale_set_id.to_string(),
        });
        secret
    }

    pub fn pod_with(&self, runner: &ObjectMeta, runner_id: i64) -> Value {
        owned_pod(self.pod.unpack(), runner, runner_id)
    }
}

pub(crate) fn owned_pod(mut pod: Value, runner: &ObjectMeta, runner_id: i64) -> Value {
    pod["metadata"]["ownerReferences"] = json!([runner.as_controller(Kind::Runner)]);
    pod["metadata"]["annotations"][keys::RUNNER_ID] = runner_id.to_string().into();
    pod
}

pub(crate) fn proxy_secret_name(observed: &Observed) -> String {
    let scale_set = &observed.scale_set.metadata;
    names::unique_name(&format!("{}-runner-proxy", scale_set.name), &[&scale_set.uid])
}

fn with_managed_keys(mut marks: Marks) -> Marks {
    let managed = json!([marks.labels.keys().collect::<Vec<_>>(), marks.annotations.keys().collect::<Vec<_>>()]);
    marks.annotations.insert(keys::MANAGED_KEYS.into(), managed.to_string());
    marks
}

/// The merge patch that gives an object these marks, and takes off the others that Paddock put there.
pub(crate) fn marks_patch(object: &ObjectMeta, wanted: &Marks) -> Option<Value> {
    let managed = object.annotation(keys::MANAGED_KEYS).and_then(|keys| serde_json::from_str(keys).ok());
    let (managed_labels, managed_annotations): (Vec<String>, Vec<String>) = managed.unwrap_or_default();
    let difference = |present: &StringMap, wanted: &StringMap, managed: Vec<String>| -> Map<String, Value> {
        let dropped = managed.into_iter().filter(|key| present.contains_key(key) && !wanted.contains_key(key));
        let changed = wanted.iter().filter(|(key, value)| present.get(*key) != Some(value));
        dropped.map(|key| (key, Value::Null)).chain(changed.map(|(key, value)| (key.clone(), json!(value)))).collect()
    };
    let labels = difference(&object.labels, &wanted.labels, managed_labels);
    let annotations = difference(&object.annotations, &wanted.annotations, managed_annotations);
    (!labels.is_empty() || !annotations.is_empty()).then(|| json!({"labels": labels, "annotations": annotations}))
}

/// The merge patch that takes the controller's finalizers off an object, if it has any.
pub(crate) fn finalizers_off(object: &ObjectMeta) -> Option<Value> {
    let others = object.others_finalizers();
    (others.len() < object.finalizers.len()).then(|| json!({"finalizers": others}))
}
