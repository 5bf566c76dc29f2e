//! What Argo CD does with live objects, modelled from its source (v3.5.1). Argo CD itself is not run.

use anyhow::Result;
use paddock_e2e::{Kind, Object, Scenario, items};
use serde_json::Value;

const INSTANCE: &str = "app.kubernetes.io/instance";
const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub(super) const CHILDREN: [Kind<'_>; 5] = [Kind::LISTENER, Kind::RUNNER_SET, Kind::RUNNER, Kind::POD, Kind::SECRET];

#[derive(Clone, Copy)]
pub(super) enum Tracking {
    Label(&'static str),
    Annotation,
    AnnotationAndLabel,
}

pub(super) const BY_LABEL: Tracking = Tracking::Label(INSTANCE);

pub(super) struct Application {
    pub name: &'static str,
    pub declared: Vec<Value>,
    tracking: Tracking,
}

impl Application {
    pub(super) fn new(name: &'static str, tracking: Tracking, manifests: Vec<Value>) -> Self {
        let tracked = manifests.into_iter().map(|mut object| {
            match tracking {
                Tracking::Label(key) => object["metadata"]["labels"][key] = name.into(),
                Tracking::AnnotationAndLabel => object["metadata"]["labels"][INSTANCE] = name.into(),
                Tracking::Annotation => {}
            }
            if !matches!(tracking, Tracking::Label(_)) {
                let group = Kind::of(&object).api_version.split_once('/').map_or("", |(group, _)| group);
                let id = format!("{name}:{group}/{}:{}/{}", Kind::of(&object).name, object.namespace(), object.name());
                object["metadata"]["annotations"][TRACKING_ID] = id.into();
            }
            object
        });
        Self { name, declared: tracked.collect(), tracking }
    }

    fn declares(&self, live: &Value) -> bool {
        self.declared.iter().any(|object| is_same(object, live))
    }

    /// By the rule for deleting an application, which unlike the prune rule also takes a copied tracking id.
    fn would_prune(&self, live: &Value) -> bool {
        let application = match self.tracking {
            Tracking::Label(key) => live.label(key),
            _ => live.annotation(TRACKING_ID).and_then(|id| id.split(':').next()),
        };
        application == Some(self.name) && live["metadata"]["ownerReferences"].is_null() && !self.declares(live)
    }

    pub(super) fn pruned(&self, live: &[Value]) -> Vec<String> {
        live.iter().filter(|object| self.would_prune(object)).map(describe).collect()
    }

    pub(super) fn out_of_sync(&self, live: &[Value]) -> Vec<String> {
        let in_sync = |object: &Value| live.iter().any(|live| is_same(object, live) && includes(live, object));
        self.declared.iter().filter(|object| !in_sync(object)).map(describe).collect()
    }

    /// Whether owner references lead from the object to a declared one.
    pub(super) fn shows(&self, object: &Value, live: &[Value]) -> bool {
        self.declares(object) || live.iter().any(|owner| object.is_owned_by(owner) && self.shows(owner, live))
    }
}

/// Everything in the tenant's namespace and in the controller's.
pub(super) async fn live(s: &Scenario) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for namespace in [s.tenant.namespace(), &s.controller.account().namespace] {
        for kind in [Kind::SCALE_SET, Kind::SERVICE_ACCOUNT, Kind::ROLE, Kind::ROLE_BINDING].into_iter().chain(CHILDREN)
        {
            all.extend(s.kube.list(kind, namespace, "").await?);
        }
    }
    Ok(all)
}

fn is_same(one: &Value, other: &Value) -> bool {
    describe(one) == describe(other)
}

fn describe(object: &Value) -> String {
    format!("{} {}/{}", Kind::of(object).name, object.namespace(), object.name())
}

/// Added map keys are no difference, while added list items are. `stringData` is never stored.
fn includes(live: &Value, declared: &Value) -> bool {
    match declared {
        Value::Null => true,
        Value::Object(fields) => fields.iter().all(|(key, value)| key == "stringData" || includes(&live[key], value)),
        Value::Array(list) => {
            items(live).count() == list.len() && items(live).zip(list).all(|(live, declared)| includes(live, declared))
        }
        scalar => live == scalar,
    }
}
