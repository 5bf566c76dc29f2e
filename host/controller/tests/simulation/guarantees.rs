//! The guarantees, checked from the world's side alone: at each write, and on the state at the end.

use std::{collections::BTreeSet, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_api::{Kind, keys};
use serde_json::Value;

use crate::{
    github::Stage,
    objects::{Key, is_terminating, items, text},
    tenant::{NAME, TOKEN_PREFIX, Tenant},
    world::World,
};

/// On an object that belongs to something else.
pub(crate) const BYSTANDER: &str = "bystander";
/// A lower `maxRunners` may take this long to pass a broken and then lagging watch, and a hanging launch.
const NEWS_OF_A_LIMIT: Duration = Duration::from_secs(90);
/// By then a cleanup that began in the storm has given up on GitHub, and removed all that it safely can.
const GIVEN_UP: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) violations: Vec<String>,
    /// Attempts count too.
    pub(crate) writes: u64,
    recorded_jobs: BTreeSet<String>,
    recorded_scale_sets: BTreeSet<i64>,
    /// Scale sets on which the controller met a session that it could not tell from another controller's.
    contested: BTreeSet<i64>,
}

fn is_valid_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&name.len()) && name.chars().all(allowed) && name.trim_matches('-') == name
}

fn is_alive(pod: &Value) -> bool {
    !is_terminating(pod) && !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}

fn is_bystander(object: &Value) -> bool {
    !object["metadata"]["labels"][BYSTANDER].is_null()
}

impl World {
    pub(crate) fn violate(&mut self, what: String) {
        self.note(format_args!("VIOLATION {what}"));
        self.ledger.violations.push(what);
    }

    fn require(&mut self, holds: bool, key: &Key, otherwise: &str) {
        if !holds {
            self.violate(format!("{otherwise}: {} {}/{}", key.kind, key.namespace, key.name));
        }
    }

    fn audit_content(&mut self, key: &Key, written: &Value) {
        let written = written.to_string();
        let copied = written.contains(TOKEN_PREFIX) || written.contains(&BASE64_STANDARD.encode(TOKEN_PREFIX)[..5]);
        self.require(!copied, key, "guarantee 4: a token was copied");
    }

    pub(crate) fn audit_creation(&mut self, key: &Key, object: &Value) {
        self.audit_content(key, object);
        if key.kind == Kind::Event {
            return;
        }
        let metadata = &object["metadata"];
        let owned = !items(&metadata["ownerReferences"]).is_empty()
            && text(&metadata["labels"][keys::SCALE_SET_UID]).starts_with("uid-");
        self.require(
            owned && is_valid_name(&key.name),
            key,
            "guarantee 5: a child lacks its owner, label or valid name",
        );

        if key.kind == Kind::Pod {
            let maxima = self.tenant(&key.namespace).maxima.iter();
            let known = maxima.filter(|(_, until)| until.is_none_or(|until| until.elapsed() < NEWS_OF_A_LIMIT));
            let max = known.map(|(max, _)| *max as usize).max().unwrap();
            let registered = |name: &str| self.github.runners.values().any(|runner| runner.name == name);
            let pods = self.objects.of(Kind::Pod, &key.namespace);
            let runners = pods.filter(|(key, pod)| is_alive(pod) && registered(&key.name)).count();
            self.require(runners <= max, key, "maxRunners is exceeded");
        }
    }

    pub(crate) fn audit_change(&mut self, key: &Key, before: &Value, after: &Value, patch: &Value) {
        self.audit_content(key, patch);
        self.require(!is_bystander(before), key, "guarantee 5: another's object was changed");
        let status = &after["status"];
        match key.kind {
            Kind::ScaleSet => {
                let declared = |set: &Value| (set["spec"].clone(), set["metadata"]["labels"]["team"].clone());
                self.require(declared(before) == declared(after), key, "guarantee 2: declared fields were rewritten");
                let observed = |set: &Value| set["status"]["observedGeneration"].as_i64();
                self.require(observed(before) <= observed(after), key, "an earlier status replaced a later one");
                self.ledger.recorded_scale_sets.extend(status["scaleSet"]["id"].as_i64());
            }
            Kind::Runner if !status["jobId"].is_null() => self.ledger.recorded_jobs.extend([key.name.clone()]),
            _ => {}
        }
    }

    pub(crate) fn audit_deletion(&mut self, key: &Key, object: &Value) {
        self.require(key.kind != Kind::ScaleSet, key, "guarantee 2: the user's object was deleted");
        self.require(!is_bystander(object), key, "guarantee 5: another's object was deleted");
    }

    /// Called when a busy pod is deleted by the controller, or by the garbage collector on its behalf.
    pub(crate) fn audit_ended_job(&mut self, pod: &Key) {
        let given_up = self.tenant(&pod.namespace).cut_off && !self.ledger.recorded_jobs.contains(&pod.name);
        self.require(given_up, pod, "guarantee 1: a running job was ended");
    }

    /// A session is recognisable only if its id was stored, in a record that is still there.
    pub(crate) fn audit_conflict(&mut self, scale_set: i64, session: &str) {
        let namespace = &self.github.scale_sets[&scale_set].namespace;
        if !self.objects.of(Kind::Listener, namespace).any(|(_, record)| record["status"]["session"]["id"] == session) {
            self.ledger.contested.insert(scale_set);
        }
    }

    pub(crate) fn jobs_not_started(&self) -> Vec<String> {
        let waiting = self
            .github
            .jobs
            .iter()
            .filter(|(_, job)| matches!(job.stage, Stage::Queued | Stage::Offered | Stage::Assigned));
        waiting.map(|(id, job)| format!("job {id} is {:?}", job.stage)).collect()
    }

    /// How the world differs from what it should settle in.
    pub(crate) fn unsettled(&self, policies_work: bool) -> Vec<String> {
        let mut differences = Vec::new();
        for tenant in &self.tenants {
            let mut differs = |what: String| differences.push(format!("{}: {what}", tenant.namespace));
            if tenant.uninstalled {
                self.check_uninstalled(tenant, &mut differs);
            } else {
                self.check_serving(tenant, policies_work, &mut differs);
            }
            if !tenant.cut_off {
                self.check_github(tenant, &mut differs);
            }
        }
        differences
    }

    fn check_uninstalled(&self, tenant: &Tenant, differs: &mut impl FnMut(String)) {
        // Only GitHub can tell such a runner from a busy one, and guarantee 1 comes first.
        let pods: Vec<&Key> = self.objects.of(Kind::Pod, tenant.namespace).map(|(key, _)| key).collect();
        let only_hung = !pods.is_empty() && pods.iter().all(|pod| self.node.hung.contains(*pod));
        if tenant.cut_off && only_hung && self.started.elapsed() > GIVEN_UP {
            return;
        }
        for (key, object) in self.objects.stored.iter().filter(|(key, _)| key.namespace == tenant.namespace) {
            if key.kind != Kind::ServiceAccount && !is_bystander(object) {
                differs(format!("guarantee 6: {} {} is left", key.kind, key.name));
            }
        }
    }

    fn check_serving(&self, tenant: &Tenant, policies_work: bool, differs: &mut impl FnMut(String)) {
        let namespace = tenant.namespace;
        for (id, job) in self.github.jobs.iter().filter(|(_, job)| job.namespace == namespace) {
            if !matches!(job.stage, Stage::Completed | Stage::Interrupted) {
                differs(format!("job {id} is {:?}", job.stage));
            }
        }
        let spare = tenant.min as usize;
        let expected = [
            (Kind::Listener, 1),
            (Kind::RunnerSet, 1),
            (Kind::Runner, spare),
            (Kind::Pod, spare),
            (Kind::Secret, spare + 1),
        ];
        for (kind, count) in expected {
            let found = self.objects.of(kind, namespace).filter(|(_, object)| !is_bystander(object)).count();
            if found != count {
                differs(format!("there are {found} {}, not {count}", kind.plural()));
            }
        }
        for (key, pod) in self.objects.of(Kind::Pod, namespace) {
            let current = pod["spec"]["containers"][0]["image"] == tenant.image();
            if !is_alive(pod) || (policies_work && !current) {
                differs(format!("{} is dead, or of an earlier template", key.name));
            }
        }
        let scale_set = &self.objects.stored[&Key::new(Kind::ScaleSet, namespace, NAME)];
        let status = &scale_set["status"];
        let ready =
            items(&status["conditions"]).iter().any(|found| found["type"] == "Ready" && found["status"] == "True");
        if !ready
            || status["observedGeneration"] != scale_set["metadata"]["generation"]
            || status["currentRunners"] != spare
        {
            differs(format!("the status is {status}"));
        }
        let on_github = self.github.scale_sets.values().find(|set| set.url == tenant.url());
        if on_github.and_then(|set| set.session.as_ref()).is_none_or(|open| open.credentials != tenant.latest_token()) {
            differs("guarantee 4: nothing listens with the latest token".into());
        }
    }

    fn check_github(&self, tenant: &Tenant, differs: &mut impl FnMut(String)) {
        for runner in self.github.runners.values().filter(|runner| runner.namespace == tenant.namespace) {
            if !self.objects.stored.contains_key(&Key::new(Kind::Pod, tenant.namespace, &runner.name)) {
                differs(format!("the registration of {} has leaked", runner.name));
            }
        }
        for (id, set) in self.github.scale_sets.iter().filter(|(_, set)| set.namespace == tenant.namespace) {
            // Paddock deletes only what it can tell is its own, and unused.
            let own = self.ledger.recorded_scale_sets.contains(id) && !self.ledger.contested.contains(id);
            if own && (tenant.uninstalled || set.url != tenant.url()) {
                differs(format!("scale set {id} has leaked on GitHub"));
            }
        }
    }
}
