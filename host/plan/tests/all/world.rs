//! One scale set, with an executor that is never late unless told, and a clock that moves only when told.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a fixture fails its test by panicking")]

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use paddock_api::{
    Kind, ObjectName, Resource,
    declaration::Declaration,
    listener::SessionRecord,
    meta::ObjectMeta,
    pod::Pod,
    runner::Job,
    runner_set::{ChildMarks, ChildNames},
    scale_set::{Registration, ScaleSet},
};
use paddock_plan::*;
use serde_json::{Value, json};

pub(crate) struct World {
    pub(crate) decisions: Decisions,
    pub(crate) now: Timestamp,
    /// Runners that GitHub refuses to remove.
    pub(crate) busy: Vec<String>,
    pub(crate) github_is_down: bool,
    /// How long a status takes to write.
    pub(crate) status_lag: SignedDuration,
    /// Launches that are left in flight.
    pub(crate) held_launches: Option<Vec<Action>>,
    objects: BTreeMap<ObjectName, Value>,
    memory: Memory,
    listening: bool,
    serial: i64,
}

impl World {
    /// A scale set that is listening, with its spare runners running.
    pub(crate) fn new(min: u32, max: u32) -> Self {
        let names = ChildNames { listener: "ci-listener".into(), runner_set: "ci".into(), runner: "ci-runner".into() };
        let mut world = Self {
            decisions: Decisions { names: Some(names), marks: Some(ChildMarks::default()), ..Decisions::default() },
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            busy: Vec::new(),
            github_is_down: false,
            status_lag: SignedDuration::ZERO,
            held_launches: None,
            objects: BTreeMap::new(),
            memory: Memory::new(1),
            listening: false,
            serial: 0,
        };
        let spec = json!({
            "githubConfigUrl": "https://github.com/acme",
            "githubConfigSecret": "auth",
            "minRunners": min,
            "maxRunners": max,
            "template": {"spec": {"containers": [{"name": "runner", "image": "old"}]}},
        });
        world.create(
            Kind::ScaleSet,
            json!({"metadata": {"name": "ci", "namespace": "ci", "generation": 1}, "spec": spec}),
        );
        world.settle();
        world.start_pods();
        world
    }

    pub(crate) fn scale_set(&mut self) -> &mut Value {
        self.object(&ObjectName::new(Kind::ScaleSet, "ci"))
    }

    pub(crate) fn release_launches(&mut self) {
        for action in self.held_launches.take().unwrap() {
            let outcome = self.execute(&action);
            self.memory.finish(&action, outcome, self.now);
        }
        self.settle();
    }

    /// The oldest of the held launches ends so.
    pub(crate) fn fail_a_launch(&mut self, failure: Failure) {
        let action = self.held_launches.as_mut().unwrap().remove(0);
        self.memory.finish(&action, Outcome::Failed(failure), self.now);
    }

    pub(crate) fn runner_phase(&mut self, name: &str) -> Value {
        self.object(&ObjectName::new(Kind::Runner, name))["status"]["phase"].clone()
    }

    fn object(&mut self, object: &ObjectName) -> &mut Value {
        self.objects.get_mut(object).unwrap()
    }

    pub(crate) fn names(&self, kind: Kind) -> Vec<String> {
        self.objects.keys().filter(|object| object.kind == kind).map(|object| object.name.clone()).collect()
    }

    pub(crate) fn pods_with_image(&self, image: &str) -> usize {
        self.objects.values().filter(|object| object["spec"]["containers"][0]["image"] == image).count()
    }

    pub(crate) fn start_pods(&mut self) {
        for pod in self.names(Kind::Pod) {
            self.object(&ObjectName::new(Kind::Pod, pod))["status"] = json!({"phase": "Running"});
        }
        self.settle();
    }

    pub(crate) fn exit(&mut self, runner: &str) -> Vec<Action> {
        self.busy.retain(|busy| busy != runner);
        self.object(&ObjectName::new(Kind::Pod, runner))["status"] = json!({"phase": "Succeeded"});
        self.settle()
    }

    pub(crate) fn message(&mut self, assigned: u32, running: u32, started: &[&String], completed: &[&String]) {
        self.busy.extend(started.iter().map(|runner| (*runner).clone()));
        self.busy.retain(|busy| !completed.contains(&busy));
        let runner = |name: &&String| JobRunner { name: (*name).clone(), id: 0 };
        let message = ListenerEvent::Message {
            statistics: Some(Statistics { assigned, running }),
            started: started.iter().map(|name| (runner(name), Job::default())).collect(),
            completed: completed.iter().map(runner).collect(),
        };
        self.memory.hear(message, self.now);
        self.settle();
    }

    pub(crate) fn wait(&mut self, seconds: i64) -> Vec<Action> {
        self.now += SignedDuration::from_secs(seconds);
        self.settle()
    }

    /// Plans and executes until a plan is empty, and gives what was done.
    pub(crate) fn settle(&mut self) -> Vec<Action> {
        let mut done = Vec::new();
        for _ in 0..100 {
            let observed = self.observe();
            let survey = self.memory.survey(&observed, self.now);
            if let (Some(steps), Some(deletion)) = (&survey.steps, &mut self.decisions.deletion) {
                deletion.order.clone_from(&steps.remaining);
            }
            let plan = plan(&survey, &self.decisions, &self.memory);
            self.memory.begin(&plan, self.now);
            if !self.steer_listener(plan.listener) && plan.actions.is_empty() {
                return done;
            }
            for Planned { action, .. } in plan.actions {
                if let (Action::Launch(_), Some(held)) = (&action, &mut self.held_launches) {
                    held.push(action);
                    continue;
                }
                let outcome = self.execute(&action);
                self.memory.finish(&action, outcome, self.now);
                done.push(action);
            }
        }
        panic!("the planner does not converge: {:#?}", done.last());
    }

    fn steer_listener(&mut self, goal: Option<ListenerGoal>) -> bool {
        let events = match (std::mem::replace(&mut self.listening, goal.is_some()), goal) {
            (false, Some(_)) => {
                let (session, statistics) = (SessionRecord::default(), Statistics::default());
                vec![ListenerEvent::Started, ListenerEvent::Connected { session, statistics }]
            }
            (true, None) => {
                vec![ListenerEvent::Stopped { left_open: self.github_is_down.then(SessionRecord::default) }]
            }
            _ => return false,
        };
        events.into_iter().for_each(|event| self.memory.hear(event, self.now));
        true
    }

    fn observe(&self) -> Observed {
        let mut children = Children::default();
        for (ObjectName { kind, name }, object) in self.objects.clone() {
            match kind {
                Kind::Listener => drop(children.listeners.insert(name, Resource::decode(&object).unwrap().into())),
                Kind::RunnerSet => drop(children.runner_sets.insert(name, Resource::decode(&object).unwrap().into())),
                Kind::Runner => drop(children.runners.insert(name, Resource::decode(&object).unwrap().into())),
                Kind::Pod => drop(children.pods.insert(name, Pod::decode(&object).unwrap().into())),
                _ => {}
            }
        }
        let scale_set = ScaleSet::decode(&self.objects[&ObjectName::new(Kind::ScaleSet, "ci")]).unwrap();
        Observed {
            declaration: Arc::new(Declaration::of(&scale_set)),
            scale_set: Arc::new(scale_set),
            vanished: false,
            children: Arc::new(children),
            anchor: None,
            namespace_going: false,
            inputs: Inputs { settled: true, access: Some(Access::default()), ..Inputs::default() },
        }
    }

    fn create(&mut self, kind: Kind, mut manifest: Value) -> ObjectMeta {
        self.serial += 1;
        manifest["metadata"]["uid"] = json!(format!("uid-{}", self.serial));
        manifest["metadata"]["creationTimestamp"] = json!(self.now);
        let metadata = ObjectMeta::of(&manifest).unwrap();
        assert!(self.objects.insert(ObjectName::new(kind, &metadata.name), manifest).is_none());
        metadata
    }

    fn execute(&mut self, action: &Action) -> Outcome {
        if self.github_is_down && action.github_url().is_some() {
            return Outcome::Failed(Failure::new(FailureClass::GitHubUnavailable, "GitHub is down"));
        }
        match action {
            Action::Create { kind, manifest } => drop(self.create(*kind, manifest.clone())),
            Action::Mark { object, metadata } => {
                for (field, value) in metadata.as_object().unwrap() {
                    self.object(object)["metadata"][field] = value.clone();
                }
            }
            Action::WriteSpec { object, spec, .. } => self.object(object)["spec"] = spec.clone(),
            Action::WriteStatus { object, status, .. } => {
                self.now += self.status_lag;
                self.objects.entry(object.clone()).and_modify(|object| object["status"] = status.unpack());
            }
            Action::Delete { object, .. } => drop(self.objects.remove(object)),
            Action::RemoveRunner { name, .. } => self.objects.retain(|object, _| object.name != *name),
            Action::Register { target, .. } => {
                return Outcome::Registered(Registration { id: 7, url: target.url.to_string(), ..Default::default() });
            }
            Action::Launch(launch) => {
                let runner = self.create(Kind::Runner, launch.manifest.unpack());
                self.create(Kind::Pod, launch.pod_with(&runner, self.serial));
                return Outcome::Launched { runner_id: self.serial };
            }
            Action::Deregister(runner) if self.busy.contains(&runner.name) => return Outcome::Busy,
            _ => {}
        }
        Outcome::Done
    }
}
