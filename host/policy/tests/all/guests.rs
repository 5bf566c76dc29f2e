use paddock_policy::*;
use serde_json::Value;

pub(crate) const PUPPET: &[u8] = include_bytes!("../puppet/puppet.wasm");

pub(crate) fn load(component: &[u8]) -> Result<Module, LoadError> {
    Module::load_within(component, std::time::Duration::MAX)
}

/// A policy that does what `settings` say.
pub(crate) fn puppet(name: &str, settings: Value) -> Policy {
    Policy::new(name, load(PUPPET).unwrap(), settings).unwrap()
}

pub(crate) fn chain(policies: impl IntoIterator<Item = Policy>) -> Chain {
    Chain::new(policies.into_iter().collect(), &Options::default()).unwrap()
}

/// `default`, then a puppet called `site`.
pub(crate) fn site(settings: Value) -> Chain {
    chain([puppet("site", settings)])
}

/// A component with a naming hook, in parts that a test can replace.
pub(crate) struct Handmade<'a> {
    pub(crate) version: &'a str,
    pub(crate) export: &'a str,
    pub(crate) imports: &'a str,
    /// More items in the core module.
    pub(crate) items: &'a str,
    /// Runs in the hook, which then passes.
    pub(crate) body: &'a str,
}

impl Default for Handmade<'_> {
    fn default() -> Self {
        Self { version: WIT_VERSION, export: "naming", imports: "", items: "", body: "" }
    }
}

impl Handmade<'_> {
    pub(crate) fn build(&self) -> Vec<u8> {
        let Self { version, export, imports, items, body } = self;
        wat::parse_str(format!(
            r#"(component
                {imports}
                (import "paddock:policy/naming-types@{version}" (instance $types
                    (export "request" (type (sub resource)))
                    (export "decision" (type (sub resource)))))
                (alias export $types "request" (type $request))
                (alias export $types "decision" (type $decision))
                (core func $drop-request (canon resource.drop $request))
                (core func $drop-decision (canon resource.drop $decision))
                (core module $guest
                    (import "host" "drop-request" (func $drop-request (param i32)))
                    (import "host" "drop-decision" (func $drop-decision (param i32)))
                    (memory (export "memory") 1)
                    (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
                    (func (export "decide") (param i32 i32 i32 i32) (result i32)
                        (call $drop-request (local.get 2))
                        (call $drop-decision (local.get 3))
                        {body}
                        i32.const 0)
                    {items})
                (core instance $guest (instantiate $guest (with "host" (instance
                    (export "drop-request" (func $drop-request))
                    (export "drop-decision" (func $drop-decision))))))
                (alias core export $guest "memory" (core memory $memory))
                (alias core export $guest "realloc" (core func $realloc))
                (func $decide
                    (param "settings" string)
                    (param "request" (borrow $request))
                    (param "decision" (borrow $decision))
                    (result (result (option string) (error string)))
                    (canon lift (core func $guest "decide") (memory $memory) (realloc $realloc)))
                (instance $hook (export "decide" (func $decide)))
                (export "paddock:policy/{export}@{version}" (instance $hook)))"#
        ))
        .unwrap()
    }

    pub(crate) fn ask(&self) -> Outcome<NamingDecision> {
        let policy = Policy::new("handmade", load(&self.build()).unwrap(), Value::Null).unwrap();
        chain([policy]).naming(&NamingInput::default())
    }
}

/// Steps with these ids, and the host's constraints on them.
pub(crate) fn deletion(ids: &[&str], constraints: &[(&str, &str)]) -> DeletionInput {
    DeletionInput {
        steps: ids.iter().map(|id| DeletionStep { id: (*id).into(), ..Default::default() }).collect(),
        constraints: constraints.iter().map(|(a, b)| ((*a).into(), (*b).into())).collect(),
        ..Default::default()
    }
}

pub(crate) fn default_inputs() -> impl Iterator<Item = Input> {
    Hook::ALL.into_iter().map(|hook| Input::from_value(hook, serde_json::json!({})).unwrap())
}

pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

#[track_caller]
pub(crate) fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}
