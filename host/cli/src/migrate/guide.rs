//! The changes that a site has to make where its manifests are kept. A sync would undo any that were made for it.

use paddock_api::installation::{Account, Product};

use super::{
    plan::{Lack, Plan},
    site::Release,
};

pub(super) fn changes(plan: &Plan) -> Vec<String> {
    if plan.is_empty() && plan.staying.is_empty() {
        return Vec::new();
    }
    let estates = || plan.moving.iter().chain(plan.staying.iter().map(|(estate, _)| estate));
    let (replaced, remaining): (Vec<_>, Vec<_>) = plan.site.deployments(Product::Arc).partition(|arc| {
        estates().any(|estate| arc.installation.serves(&estate.namespace)) || Release::of(arc) == plan.release
    });
    let named = |arc| {
        Release::of(arc).map_or(format!("ARC's Deployment {}", arc.name), |release| format!("the release {release}"))
    };

    let mut changes = Vec::new();
    for arc in replaced.iter().copied() {
        changes.push(format!("Before --apply: suspend the syncing of {}, which would start ARC again.", named(arc)));
    }
    for arc in remaining {
        changes.push(format!(
            "Before --apply: keep {} from restoring ARC's CRDs (Argo CD: skipCrds; Flux: crds: Skip).",
            named(arc)
        ));
    }
    for Lack { namespace, account: Account { namespace: home, name }, of_scale_set, of_controller } in &plan.lacking {
        if !of_scale_set.is_empty() {
            changes.push(format!(
                "Before --apply: in the values of each scale set in {namespace}, set \
                 controllerServiceAccount: {{namespace: {home}, name: {name}}}."
            ));
        }
        if !of_controller.is_empty() {
            changes.push(format!("Before --apply: add {namespace} to the watchNamespaces of Paddock's release."));
        }
    }

    for estate in estates() {
        let vault = estate.scale_set.as_ref().and_then(|scale_set| scale_set.spec.connection.vault());
        if let Some(azure) = vault.and_then(|vault| vault.azure_key_vault.as_ref()) {
            changes.push(format!(
                "Before --apply: for {estate}, add to the vaults in Paddock's values, and see that the file is PEM: \
                 {{namespaces: [{}], url: {:?}, certificatePath: {:?}}}.",
                estate.namespace, azure.url, azure.certificate_path
            ));
        }
    }

    let mut unserved: Vec<&str> = estates().map(|estate| estate.namespace.as_str()).collect();
    unserved.retain(|namespace| plan.site.serving(Product::Paddock, namespace).next().is_none());
    unserved.sort_unstable();
    unserved.dedup();
    for arc in replaced.iter().copied() {
        changes.push(if Release::of(arc) == plan.release {
            unserved.retain(|namespace| !arc.installation.serves(namespace));
            format!(
                "After --apply: change {} to the chart paddock, with its name, namespace and values but Paddock's image, \
                 and resume it. New jobs wait until then.",
                named(arc)
            )
        } else {
            format!("After --apply: remove {}, but keep the CRDs and any account that Paddock uses.", named(arc))
        });
    }
    if !unserved.is_empty() {
        let release = plan.release.as_ref().map(|release| format!(" as the release {release}")).unwrap_or_default();
        changes.push(format!(
            "After --apply: run the chart paddock{release}, with watchNamespaces: [{}]. New jobs wait until then.",
            unserved.join(", ")
        ));
    }
    if estates().next().is_some() {
        changes.push(
            "If you like, once no ARC serves their namespaces: change the scale sets to the chart paddock-scale-set."
                .into(),
        );
    }
    changes
}
