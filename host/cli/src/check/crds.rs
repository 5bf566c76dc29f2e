//! Whether the CRDs are there, and can hold all that this version stores.

use super::{
    findings::{Finding, Topic::Crds},
    objects::Objects,
};
use crate::schemas::{self, Definition};

pub(super) async fn check(objects: &Objects) -> Finding {
    let definitions = match definitions(objects).await {
        Ok(definitions) => definitions,
        Err(cause) => return Finding::skipped(Crds, cause),
    };
    let absent = definitions.iter().filter(|definition| definition.installed.is_none());
    let absent: Vec<&str> = absent.map(|definition| definition.name.as_str()).collect();
    if !absent.is_empty() {
        let remedy = "Install the controller's chart, or run `paddock crds | kubectl apply --server-side -f -`";
        return Finding::failed(Crds, format!("The cluster lacks {}. {remedy}", absent.join(", ")));
    }
    match definitions.iter().find_map(|definition| Some((&definition.name, definition.missing_field()?))) {
        Some((name, field)) => Finding::failed(
            Crds,
            format!(
                "{name} has no field {field}, which the API server would drop. If the CRDs are ARC's, run paddock \
                 migrate; if they are an older Paddock's, upgrade the controller's chart"
            ),
        ),
        None => Finding::ok(Crds, "All four can hold what this version stores"),
    }
}

async fn definitions(objects: &Objects) -> Result<Vec<Definition>, String> {
    let declared = paddock_api::crds::all().into_iter().map(|wanted| {
        let name = wanted["metadata"]["name"].as_str()?.to_owned();
        let found = objects.declared("CustomResourceDefinition").find(|crd| crd["metadata"]["name"] == name)?;
        Some(Definition { installed: Some(serde_json::from_value(found.clone()).ok()?), name, wanted })
    });
    match (declared.collect(), objects.client()) {
        (Some(declared), _) => Ok(declared),
        (None, Some(client)) => schemas::definitions(client).await.map_err(|error| format!("{error:#}")),
        (None, None) => Err("They are not in the files, and --local asks no cluster".into()),
    }
}
