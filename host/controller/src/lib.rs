//! Watches, listeners and the executor. Internal to Paddock: nothing here is a stable API.
//!
//! - All I/O goes through two seams, [`cluster`] and [`github`], and the clock in [`Context`].
//! - `store` sorts what the watches see into one slot for each scale set.
//! - `supervisor` keeps one `driver` running for each slot. A driver repeats: observe, ask the policies
//!   (`advisor`, with [`policy_input`]), plan, and start the actions in the `executor`.
//! - A driver also runs the scale set's `listener`, and follows its Secrets and ConfigMaps (`follow`).
//! - [`tenancy`] holds the operator's word on which hosts and vaults a scale set may name.
//! - An [`Election`] decides which of several processes acts.
//! - [`cleanup`] runs the drivers of deleted scale sets where there is no controller.
//! - Scale sets meet in three places only: `claims` on GitHub's scale sets, the `pacing` of registrations, and
//!   `held`, which releases the objects that charts protect for them.

mod advisor;
mod claims;
pub mod cleanup;
pub mod cluster;
mod context;
mod driver;
mod election;
mod events;
mod executor;
mod follow;
pub mod github;
mod held;
mod listener;
pub mod metrics;
mod pacing;
pub mod policy_input;
pub mod server;
mod store;
mod supervisor;
pub mod tenancy;

pub use cluster::kubernetes::connect;
pub use context::{Clock, Context, Policies};
pub use driver::{NoLogin, Rehearsal};
pub use election::{Election, Term};
pub use pacing::RegistrationLimit;
pub use supervisor::Controller;
