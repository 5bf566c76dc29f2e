//! How the simulated node runs a pod.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;

/// Chosen once for each pod, when the node first sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Behaviour {
    /// Starts at once, runs one job, and exits 0. Other containers live on, as real ones do.
    #[default]
    Normal,
    /// Stays in `ContainerCreating` for this long.
    SlowStart(Duration),
    /// Stays in `ContainerCreating` until [`Node::unblock`](super::Node::unblock).
    NeverStarts,
    /// Stays unbound until [`Node::unblock`](super::Node::unblock).
    Unschedulable,
    /// Stays in `ImagePullBackOff` until [`Node::unblock`](super::Node::unblock).
    ImagePullFails,
    /// The first init container exits 1, which fails the pod. The template must have one.
    InitContainerFails,
    /// Uses its JIT config, takes no job, and exits with this code. GitHub still lists the runner.
    Exits(i32),
    /// Completes its job, and then runs on until it is deleted or told to exit.
    HangsAfterJob,
    /// The pod shows the exit, and GitHub completes the job this much later.
    ExitsBeforeCompletion(Duration),
    /// GitHub completes the job, and the pod shows the exit this much later.
    ExitsAfterCompletion(Duration),
}

pub(super) type Chooser = Box<dyn FnMut(&Value) -> Behaviour + Send>;

#[derive(Default)]
pub(super) struct Script {
    pub next: VecDeque<Behaviour>,
    pub otherwise: Option<Chooser>,
}

impl Script {
    pub(super) fn choose(&mut self, pod: &Value) -> Behaviour {
        let chosen = self.next.pop_front().or_else(|| Some(self.otherwise.as_mut()?(pod)));
        chosen.unwrap_or_default()
    }
}
