//! Decoding of stored resources, such that one bad object affects only itself.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::meta::ObjectMeta;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resource<Spec, Status> {
    pub metadata: ObjectMeta,
    pub spec: Spec,
    pub status: Status,
    /// Why `spec` is empty although the object has one. Such an object can still be reported on and deleted.
    pub undecodable: Option<String>,
}

impl<Spec: DeserializeOwned + Default, Status: DeserializeOwned + Default> Resource<Spec, Status> {
    /// Gives `None` only for a value that is no Kubernetes object.
    pub fn decode(object: &Value) -> Option<Self> {
        let metadata = ObjectMeta::of(object)?;
        let (spec, undecodable) = match object.get("spec").map(serde_path_to_error::deserialize) {
            Some(Ok(spec)) => (spec, None),
            Some(Err(error)) => (Spec::default(), Some(format!("spec.{}: {}", error.path(), error.inner()))),
            None => (Spec::default(), None),
        };
        // The controller writes the status anew, so one in an unknown shape is as good as none.
        let status = object.get("status").and_then(|status| Status::deserialize(status).ok()).unwrap_or_default();
        Some(Self { metadata, spec, status, undecodable })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{runner::Runner, scale_set::ScaleSet};

    #[test]
    fn an_undecodable_spec_keeps_the_metadata_and_names_the_field() {
        let object = json!({"metadata": {"name": "ci"}, "spec": {"maxRunners": "many"}});
        let scale_set = ScaleSet::decode(&object).unwrap();
        assert_eq!(scale_set.metadata.name, "ci");
        assert!(scale_set.undecodable.unwrap().starts_with("spec.maxRunners: "));
    }

    #[test]
    fn a_runner_in_the_shape_of_arc_0_9_is_read_as_busy() {
        let status = json!({"runnerId": 7, "jobRequestId": 9, "failures": {"uid": true}, "runnerJITConfig": "x"});
        let runner = Runner::decode(&json!({"metadata": {"name": "r"}, "status": status})).unwrap();
        assert_eq!(runner.status.runner_id, Some(7));
        assert_eq!(runner.status.job().map(|job| job.request_id), Some(9));
    }
}
