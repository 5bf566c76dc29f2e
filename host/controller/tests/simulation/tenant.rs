//! A team with one namespace and one scale set, and what can be done to it.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_api::{Kind, keys};
use paddock_github::Credentials;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{objects::Key, world::World};

pub(crate) const NAME: &str = "ci";
pub(crate) const MANAGER: &str = "ci-manager";
pub(crate) const TOKEN_PREFIX: &str = "ghp_";
/// The model API server refuses a pod with this image.
pub(crate) const BAD_IMAGE: &str = " ";
const SECRET: &str = "ci-token";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Job {
        seconds: u64,
    },
    EditTemplate,
    /// Sets a template that the API server refuses, and corrects it a little later.
    BreakTemplate,
    Limit {
        min: u32,
        max: u32,
    },
    RotateToken {
        revoke_after: Duration,
    },
    MoveToAnotherOrganisation,
    Evict,
    DeleteChild(Kind),
    PurgeOnGitHub,
    /// GitHub cannot be reached from now on.
    CutOff,
    Uninstall {
        foreground: bool,
    },
}

pub(crate) struct Tenant {
    pub(crate) namespace: &'static str,
    pub(crate) may_watch_secret: bool,
    pub(crate) min: u32,
    /// Each value of `maxRunners`, and when it was replaced.
    pub(crate) maxima: Vec<(u32, Option<Instant>)>,
    pub(crate) cut_off: bool,
    pub(crate) uninstalled: bool,
    image: u32,
    organisation: u32,
    /// Those that GitHub accepts, by serial number.
    tokens: BTreeMap<u32, [u8; 32]>,
}

impl Tenant {
    pub(crate) fn url(&self) -> String {
        format!("https://github.example/{}-{}", self.namespace, self.organisation)
    }

    pub(crate) fn image(&self) -> String {
        format!("runner:{}", self.image)
    }

    pub(crate) fn latest_token(&self) -> [u8; 32] {
        *self.tokens.values().next_back().unwrap()
    }

    pub(crate) fn accepts(&self, url: &str, token: [u8; 32]) -> bool {
        url.contains(self.namespace) && self.tokens.values().any(|valid| *valid == token)
    }

    /// Gives the new token's serial number, and the Secret's content.
    fn issue_token(&mut self) -> (u32, Value) {
        let serial = self.tokens.keys().next_back().map_or(0, |last| last + 1);
        let token = format!("{TOKEN_PREFIX}{}{serial}", self.namespace);
        let credentials = Credentials::from_secret(&[("github_token".into(), token.clone().into_bytes())].into());
        self.tokens.insert(serial, credentials.unwrap().fingerprint());
        (serial, json!({"data": {"github_token": BASE64_STANDARD.encode(token)}}))
    }

    fn spec(&self) -> Value {
        json!({"spec": {
            "githubConfigUrl": self.url(),
            "githubConfigSecret": SECRET,
            "minRunners": self.min,
            "maxRunners": self.maxima.last().unwrap().0,
            "template": template(&self.image()),
        }})
    }
}

fn template(image: &str) -> Value {
    json!({"spec": {"containers": [{"name": "runner", "image": image}]}})
}

fn chart_objects(namespace: &str) -> [(Key, &'static str); 3] {
    [
        (Kind::Secret, SECRET, "secret"),
        (Kind::Role, MANAGER, "manager-role"),
        (Kind::RoleBinding, MANAGER, "manager-role-binding"),
    ]
    .map(|(kind, name, component)| (Key::new(kind, namespace, name), component))
}

impl World {
    pub(crate) fn tenant(&self, namespace: &str) -> &Tenant {
        self.tenants.iter().find(|tenant| tenant.namespace == namespace).unwrap()
    }

    /// Applies what the scale set chart renders.
    pub(crate) fn install(&mut self, namespace: &'static str, min: u32, max: u32, may_watch_secret: bool) {
        let mut tenant = Tenant {
            namespace,
            may_watch_secret,
            min,
            maxima: vec![(max, None)],
            cut_off: false,
            uninstalled: false,
            image: 0,
            organisation: 0,
            tokens: BTreeMap::new(),
        };
        self.create(&Key::new(Kind::ServiceAccount, namespace, "default"), json!({})).unwrap();
        for (key, component) in chart_objects(namespace) {
            let mut object = if key.kind == Kind::Secret { tenant.issue_token().1 } else { json!({}) };
            let labels = json!({keys::SCALE_SET_NAME: NAME, keys::COMPONENT: component});
            object["metadata"] = json!({"labels": labels, "finalizers": [keys::HELD_FINALIZER]});
            self.create(&key, object).unwrap();
        }
        let mut scale_set = tenant.spec();
        scale_set["metadata"] = json!({"labels": {"team": namespace}, "annotations": {
            "actions.github.com/cleanup-github-secret-name": SECRET,
            "actions.github.com/cleanup-manager-role-binding": MANAGER,
            "actions.github.com/cleanup-manager-role-name": MANAGER,
        }});
        self.create(&Key::new(Kind::ScaleSet, namespace, NAME), scale_set).unwrap();
        self.tenants.push(tenant);
    }

    pub(crate) fn take_step(&mut self, index: usize, step: Step) {
        let namespace = self.tenants[index].namespace;
        if self.tenants[index].uninstalled && !matches!(step, Step::Evict) {
            return;
        }
        self.note(format_args!("{namespace} STEP {step:?}"));
        let (key, url) = (Key::new(Kind::ScaleSet, namespace, NAME), self.tenants[index].url());
        let on_github = self.github.scale_sets.iter().find(|(_, set)| set.url == url).map(|(id, _)| *id);
        let tenant = &mut self.tenants[index];
        match step {
            Step::Job { seconds } => self.queue_job(namespace, Duration::from_secs(seconds)),
            Step::EditTemplate => {
                tenant.image += 1;
                self.apply(index);
            }
            Step::BreakTemplate => {
                self.edit(&key, &json!({"spec": {"template": template(BAD_IMAGE)}}));
                self.after(Duration::from_secs(10), move |world| world.apply(index));
            }
            Step::Limit { min, max } => {
                tenant.min = min;
                tenant.maxima.last_mut().unwrap().1 = Some(Instant::now());
                tenant.maxima.push((max, None));
                self.apply(index);
            }
            Step::RotateToken { revoke_after } => {
                let (serial, secret) = tenant.issue_token();
                self.edit(&Key::new(Kind::Secret, namespace, SECRET), &secret);
                self.after(revoke_after, move |world| {
                    world.tenants[index].tokens.retain(|issued, _| *issued >= serial)
                });
            }
            Step::MoveToAnotherOrganisation => {
                tenant.organisation += 1;
                self.apply(index);
                // The jobs that stay behind are started again in the new place.
                if let Some(id) = on_github {
                    self.after(Duration::from_secs(30), move |world| world.github.requeue(id));
                }
            }
            Step::Evict => self.evict(namespace),
            Step::DeleteChild(kind) => {
                let ours = |child: &Value| !child["metadata"]["labels"][keys::SCALE_SET_UID].is_null();
                let children = self.objects.of(kind, namespace).filter(|(_, child)| ours(child));
                if let Some(child) = self.rng.choice(children.map(|(key, _)| key.clone()).collect::<Vec<_>>()) {
                    self.delete(&child, false);
                }
            }
            Step::PurgeOnGitHub => {
                on_github.map(|id| self.github.delete_scale_set(id));
            }
            Step::CutOff => tenant.cut_off = true,
            Step::Uninstall { foreground } => {
                tenant.uninstalled = true;
                for key in chart_objects(namespace).map(|(key, _)| key).into_iter().chain([key]) {
                    let delay = self.millis(0..300);
                    self.after(delay, move |world| drop(world.delete(&key, foreground)));
                }
            }
        }
    }

    fn apply(&mut self, index: usize) {
        let tenant = &self.tenants[index];
        self.edit(&Key::new(Kind::ScaleSet, tenant.namespace, NAME), &tenant.spec());
    }
}
