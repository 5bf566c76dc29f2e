//! The policies that a run switches between. Those that have a chain run real components in wasmtime.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use paddock_policy::{Chain, Module, Options, Policy, Snapshot};
use serde_json::json;

const PUPPET: &[u8] = include_bytes!("../../../policy/tests/puppet/puppet.wasm");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Site {
    Default,
    /// No config has loaded.
    NoChain,
    /// A guest that traps in every hook.
    Trapping,
    /// A guest that asks for one name for everything, too many runners, and a rollout at each change.
    Unwise,
    /// A guest that reads all that it can, and changes nothing.
    Curious,
}

static SNAPSHOTS: LazyLock<[Arc<Snapshot>; 5]> = LazyLock::new(|| {
    let chain = |policies| Some(Arc::new(Chain::new(policies, &Options::default()).unwrap()));
    let puppet = Module::load_within(PUPPET, Duration::MAX).unwrap();
    let site = |settings| chain(vec![Policy::new("site", puppet.clone(), settings).unwrap()]);
    let unwise = json!({"name": "ci-listener", "spare": 99, "capacity": 99, "replace": true, "batchSize": 1});
    [chain(Vec::new()), None, site(json!({"then": {"panic": "broken"}})), site(unwise), site(json!({"then": "echo"}))]
        .map(|chain| Arc::new(Snapshot { chain, refusal: None }))
});

impl Site {
    /// Those that a storm picks from.
    pub(crate) const ALL: [Self; 4] = [Self::Default, Self::NoChain, Self::Trapping, Self::Unwise];

    pub(crate) fn snapshot(self) -> Arc<Snapshot> {
        Arc::clone(&SNAPSHOTS[self as usize])
    }
}
