//! The harness of the end-to-end tests, which are in `tests/all`.
//!
//! A [`Scenario`] is one test's world: its own namespace, simulated GitHub, node and controller,
//! on a control plane that the tests of a process share. `waits` holds what a test can wait for,
//! and `arc` installs the manifests of ARC's chart.

mod arc;
mod command;
mod scenario;
mod shared;
mod waits;

pub use arc::arc_folder;
pub use command::printed;
pub use paddock_sandbox::github::*;
pub use paddock_sandbox::*;
pub use scenario::{OWNER, SECRET, Scenario, Setup};
