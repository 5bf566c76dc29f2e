//! A real Kubernetes control plane on loopback, and the means to use and observe it.

mod access;
mod account;
mod audit;
mod client;
mod control_plane;
mod kind;

pub use access::Cluster;
pub use account::{Account, Rule};
pub use audit::{ApiRequest, Audit, CONTROLLER_MANAGER_USER};
pub use client::Kube;
pub use control_plane::ControlPlane;
pub use kind::Kind;
pub use kube::api::PropagationPolicy as Cascade;
