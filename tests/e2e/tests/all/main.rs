//! End-to-end scenarios: the built `paddock`, with narrow rights, on a real control plane.

#[cfg(feature = "arc")]
mod arc_chart;
mod bad_input;
mod charts;
mod deletion;
mod idle;
mod pod_contract;
mod policies;
mod registration;
mod rights;
mod scaling;
