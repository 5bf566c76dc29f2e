//! What the cluster holds for one scale set. It may lag, but never behind this process's own writes.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use paddock_api::{
    declaration::Declaration,
    digest,
    listener::Listener,
    meta::{OwnerReference, StringMap},
    pod::Pod,
    runner::Runner,
    runner_set::RunnerSet,
    scale_set::ScaleSet,
};

use crate::Problem;

#[derive(Clone, Debug)]
pub struct Observed {
    pub scale_set: Arc<ScaleSet>,
    pub declaration: Arc<Declaration>,
    /// The scale set's object is gone and `scale_set` stands in for it, so that its children can be drained.
    pub vanished: bool,
    pub children: Arc<Children>,
    /// An owner outside any cascade, which keeps foreground deletion away from the runner sets.
    pub anchor: Option<OwnerReference>,
    pub namespace_going: bool,
    pub inputs: Inputs,
}

/// The objects that carry the scale set's UID, by name.
#[derive(Clone, Debug, Default)]
pub struct Children {
    pub listeners: BTreeMap<String, Arc<Listener>>,
    pub runner_sets: BTreeMap<String, Arc<RunnerSet>>,
    pub runners: BTreeMap<String, Arc<Runner>>,
    pub pods: BTreeMap<String, Arc<Pod>>,
}

/// What came of reading the Secrets and ConfigMaps that the spec refers to.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Each has been read, or found missing or forbidden.
    pub settled: bool,
    /// The latest usable access, which outlives the deletion of its Secret.
    pub access: Option<Access>,
    pub problem: Option<Problem>,
    /// A digest, by `Kind/name`, of each readable object that the template refers to.
    pub references: StringMap,
}

/// The credentials, proxy and CA in force, as digests: the planner sees no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub credentials: String,
    pub proxy: String,
    pub ca: String,
    pub secret_name: String,
    pub secret_version: String,
    pub expires_at: Option<Timestamp>,
    /// The keys of the Secret that gives runners their proxy; empty when there is none.
    pub proxy_variables: Vec<&'static str>,
}

impl Access {
    /// Changes whenever GitHub has to be asked again whether the access works.
    pub fn identity(&self) -> String {
        digest([&self.credentials, &self.proxy, &self.ca])
    }
}

impl Observed {
    pub fn is_deleting(&self) -> bool {
        self.vanished || self.scale_set.metadata.is_terminating()
    }

    /// The listener's record, unless someone has deleted it.
    pub fn listener(&self) -> Option<&Listener> {
        let mut listeners = self.children.listeners.values();
        listeners.find(|listener| !listener.metadata.is_terminating()).map(Arc::as_ref)
    }

    /// The runner set that new runners come from.
    pub fn current_set(&self) -> Option<&RunnerSet> {
        let live = self.children.runner_sets.values().filter(|set| !set.metadata.is_terminating());
        let own = live.filter(|set| set.undecodable.is_none() && !set.spec.revision.is_adopted());
        own.max_by_key(|set| set.spec.revision.number).map(Arc::as_ref)
    }
}

impl Children {
    /// Pods are left out: with their runners gone, the garbage collector sees to them.
    pub fn is_empty(&self) -> bool {
        self.listeners.is_empty() && self.runner_sets.is_empty() && self.runners.is_empty()
    }
}
