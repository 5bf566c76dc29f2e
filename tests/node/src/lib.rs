//! A one-node cluster whose pods are real containers, for the test in `tests/node.rs`.
//!
//! `scripts/test-node` starts the test in network, mount and process namespaces of its own, with no
//! route out. Within them:
//!
//! - [`Machine`] adds containerd, a kubelet, a scheduler and the workload controllers to the
//!   sandbox's control plane, on the `network` that pods share with the simulated GitHub.
//! - `image` builds the images without a container engine, and loads them without a registry.
//! - [`Shell`] runs commands as a user would, and [`manual`] finds those that the docs give.

mod image;
mod machine;
pub mod manual;
mod network;
mod shell;

use std::path::Path;

pub use image::{CONTROLLER_IMAGE, RUNNER_IMAGE};
pub use machine::Machine;
pub use network::NODE_ADDRESS;
pub use shell::Shell;

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}
