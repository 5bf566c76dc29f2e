//! Test Paddock policies from Rust, in the production engine and under its limits.
//!
//! ```no_run
//! use paddock_harness::*;
//!
//! let policy = Harness::this_crate().settings(json!({"label": "cost-centre"}));
//! let scale_set = ScaleSet::default().with_namespace_label("cost-centre", "4711");
//! let decision = policy.labels(LabelsInput { scale_set, ..Default::default() });
//! assert_eq!(decision.labels["cost-centre"], "4711");
//! ```
//!
//! The engine is the installed `paddock` binary, or the one that the environment variable
//! `PADDOCK` names. So tests need no wasmtime build, and meet the version that you deploy. The
//! policy runs after `default`, as it does in the controller.
//!
//! This is test code: it panics, with the engine's message, where it cannot give what was asked.

#![warn(missing_docs)]
#![allow(clippy::panic, reason = "a panic is how a test fails")]

mod binary;

use std::path::PathBuf;

use paddock_policy_model::wire::{Link, Request, Response, Source};
pub use paddock_policy_model::*;
pub use serde_json::{Value, json};

/// A chain under test: `default`, then the policies given.
#[derive(Clone, Debug)]
#[must_use]
pub struct Harness {
    policies: Vec<Link>,
    engine: fn(&str) -> String,
}

macro_rules! hooks {
    ($($method:ident: $hook:ident($input:ty) -> $decision:ty;)*) => {$(
        #[doc = concat!("The chain's decision in the ", stringify!($method), " hook. Panics on a failure.")]
        #[track_caller]
        pub fn $method(&self, input: $input) -> $decision {
            match self.ask(Input::$hook(input)).result {
                Ok(Decision::$hook(decision)) => decision,
                Ok(other) => panic!("the engine answered another hook: {other:?}"),
                Err(failure) => panic!("{failure}"),
            }
        }
    )*};
}

impl Harness {
    /// The policy whose tests are running, built once by `paddock policy build`.
    #[track_caller]
    pub fn this_crate() -> Self {
        Self::module(binary::build_this_crate())
    }

    /// A component that is already built.
    pub fn module(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let path = std::path::absolute(&path).unwrap_or(path);
        Self::of("policy", Source::Module(path))
    }

    /// A bundled policy.
    pub fn builtin(name: &str) -> Self {
        Self::of(name, Source::Builtin(name.into()))
    }

    fn of(name: &str, source: Source) -> Self {
        Self { policies: vec![Link { name: name.into(), source, settings: Value::Null }], engine: binary::answer }
    }

    /// Sets the last policy's settings, as the config file would.
    pub fn settings(mut self, settings: Value) -> Self {
        if let Some(last) = self.policies.last_mut() {
            last.settings = settings;
        }
        self
    }

    /// Appends another harness's policies to the chain.
    pub fn then(mut self, next: Self) -> Self {
        for mut link in next.policies {
            if self.policies.iter().any(|earlier| earlier.name == link.name) {
                link.name = format!("{}-{}", link.name, self.policies.len() + 1);
            }
            self.policies.push(link);
        }
        self
    }

    /// Uses an engine in this process, as Paddock's own tests do, instead of the binary.
    pub fn engine(self, engine: fn(&str) -> String) -> Self {
        Self { engine, ..self }
    }

    hooks! {
        labels: Labels(LabelsInput) -> LabelsDecision;
        naming: Naming(NamingInput) -> NamingDecision;
        rollout: Rollout(RolloutInput) -> RolloutDecision;
        deletion: Deletion(DeletionInput) -> DeletionDecision;
        scaling: Scaling(ScalingInput) -> ScalingDecision;
    }

    /// The whole outcome: the decision or failure, each policy's reason and cost, and the log,
    /// which is also printed. Panics if the chain does not load.
    #[track_caller]
    pub fn ask(&self, input: Input) -> Outcome<Decision> {
        match self.send(Some(input)) {
            Response::Decided(outcome) => {
                outcome.logs.iter().for_each(|line| println!("{} {}: {}", line.level, line.policy, line.message));
                *outcome
            }
            Response::Refused(message) => panic!("the chain does not load: {message}"),
            Response::Loaded => panic!("the engine ignored the input"),
        }
    }

    /// Why the chain does not load, as with wrong settings. Panics if it does.
    #[track_caller]
    pub fn refusal(&self) -> String {
        match self.send(None) {
            Response::Refused(message) => message,
            _ => panic!("the chain loads, but a refusal was expected"),
        }
    }

    #[track_caller]
    fn send(&self, input: Option<Input>) -> Response {
        let request = json!(Request { policies: self.policies.clone(), input });
        match serde_json::from_str(&(self.engine)(&request.to_string())) {
            Ok(response) => response,
            Err(error) => panic!("cannot read paddock's answer ({error}); use an SDK as new as paddock"),
        }
    }
}

/// An RFC 3339 time such as `2027-01-04T09:00:00+01:00`. Panics on anything else.
#[track_caller]
pub fn time(text: &str) -> Timestamp {
    match text.parse() {
        Ok(time) => time,
        Err(error) => panic!("`{text}` is not a time: {error}"),
    }
}
