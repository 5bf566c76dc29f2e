//! End-to-end scenarios: the built `paddock`, with narrow rights, on a real control plane.

#[cfg(feature = "arc")]
mod arc_chart;
mod arc_flags;
mod arc_schemas;
mod argocd;
mod bad_input;
mod benchmark;
mod charts;
mod check;
mod container_hooks;
mod credentials;
mod deletion;
mod faults;
mod guides;
mod idle;
mod leadership;
mod migration;
mod monitoring;
mod names;
mod network;
mod pacing;
mod pod_contract;
mod policies;
mod registration;
mod releases;
mod rights;
mod rollouts;
mod scaling;
mod status;
mod uninstall;
mod vault;
