//! Everything around the `paddock` binary that a test or the demo needs, on one machine.
//!
//! - [`ControlPlane`] runs a real etcd, API server and controller manager. [`Cluster`] is the way
//!   into one: a [`Kube`] client, kubeconfigs and the [`Audit`] log.
//! - [`github`] simulates GitHub over real HTTP, and [`Proxy`] can stand in front of it. [`KeyVault`] simulates Azure's.
//! - [`Node`] simulates the scheduler, the kubelet and the runner inside each pod.
//! - [`Controller`] runs the binary with narrow rights. [`Tenant`] and [`Manifest`] give it work.
//! - [`Prometheus`] is a real one that scrapes it.
//! - [`Scratch`] sees to it that no process or file outlives the run.
//!
//! The controller is a black box here: this crate shares no code with it.

pub mod by_hand;
mod cluster;
mod controller;
pub mod github;
mod manifest;
mod node;
mod object;
mod port;
mod process;
mod prometheus;
mod proxy;
mod rights;
mod scratch;
mod tenant;
mod tls;
mod vault;
mod wait;
mod web_server;

pub use cluster::{
    Account, ApiRequest, Audit, CONTROLLER_MANAGER_USER, Cascade, Cluster, ControlPlane, Kind, Kube, Rule,
};
pub use controller::{Controller, paddock_binary, paddock_crds};
pub use manifest::Manifest;
pub use nix::sys::signal::Signal;
pub use node::{Agent, Behaviour, News, Node};
pub use object::{Condition, Object, items, parse_manifests};
pub use port::Port;
pub use process::Process;
pub use prometheus::{Prometheus, promtool};
pub use proxy::{Proxy, ProxyRequest};
pub use rights::{CLUSTER_RIGHTS, ManagerRole};
pub use scratch::Scratch;
pub use tenant::{SCALE_SET_NAME_LABEL, SCALE_SET_UID_LABEL, Tenant};
pub use tls::PrivateCa;
pub use vault::{ClientCertificate, KeyVault};
pub use wait::{eventually, patience};
pub use web_server::WebServer;
