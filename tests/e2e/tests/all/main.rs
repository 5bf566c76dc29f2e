//! End-to-end scenarios: the built `paddock`, with narrow rights, on a real control plane.

#[cfg(feature = "arc")]
mod arc_chart;
mod bad_input;
mod deletion;
mod idle;
mod pod_contract;
mod registration;
mod rights;
mod scaling;
