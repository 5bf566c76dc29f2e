//! Mistakes that show in a scale set's own text.

use std::sync::LazyLock;

use paddock_api::{API_VERSION, Kind, crds};
use serde_json::Value;

use super::{
    Subject,
    findings::{Finding, Topic::Spec},
};

/// That of a scale set's spec.
static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let definition = crds::all().into_iter().find(|crd| crd["spec"]["names"]["kind"] == Kind::ScaleSet.name());
    definition.unwrap_or_default()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].take()
});

pub(super) fn check(manifest: &Value, subject: &Subject) -> Vec<Finding> {
    let mut findings: Vec<_> = subject.declaration.mistakes().into_iter().map(|m| Finding::failed(Spec, m)).collect();
    if manifest["apiVersion"] != API_VERSION {
        findings.push(Finding::failed(Spec, format!("apiVersion is not one that is served. Set it to {API_VERSION}")));
    }
    for field in unknown_fields("spec", &manifest["spec"], &SCHEMA) {
        let message = format!("{field} is not a known field, so it would be refused or dropped. Check its spelling");
        // ARC's chart renders this one, which ARC's own CRD lacks too.
        let finding = if field.ends_with(".secretKey") { Finding::warning } else { Finding::failed };
        findings.push(finding(Spec, message));
    }
    findings.extend(subject.declaration.tuning.mistakes.iter().map(|mistake| Finding::warning(Spec, mistake)));
    if findings.is_empty() {
        findings.push(Finding::ok(Spec, "It is valid"));
    }
    findings
}

fn unknown_fields(path: &str, value: &Value, schema: &Value) -> Vec<String> {
    let (Some(fields), Some(known)) = (value.as_object(), schema["properties"].as_object()) else { return Vec::new() };
    let unknown = fields.iter().flat_map(|(name, value)| match known.get(name) {
        Some(schema) => unknown_fields(&format!("{path}.{name}"), value, schema),
        None => vec![format!("{path}.{name}")],
    });
    unknown.collect()
}
