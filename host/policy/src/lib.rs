//! Loads, sandboxes, chains and checks policies. Internal to Paddock, and synchronous: every call
//! may run guest code, so async callers go through a blocking pool.
//!
//! - A [`Module`] is a checked, compiled component; [`componentize`] makes one from a core module.
//! - A [`Policy`] is a module with settings, a [`Match`] and a mode.
//! - A [`Chain`] is policies in order, `default` first. It has one method for each hook, which
//!   gives an [`Outcome`]: the checked decision or a [`Failure`], and the [`Record`] of it.
//! - [`Live`] keeps the chain of a config file current, and hands out [`Snapshot`]s.
//! - `sandbox` makes one call in a fresh instance, within the [`limits`].
//! - [`serve`] is the engine's end of the SDK's test harness, and [`sdk_files`] the SDK itself.
//!
//! Inputs, decisions and records are plain data from `paddock-policy-model`, exported here too.

mod builtin;
mod chain;
mod compile;
mod config;
mod contract;
mod draft;
mod error;
mod files;
pub mod limits;
mod live;
mod module;
mod policy;
mod precedence;
mod printable;
mod record;
mod redact;
mod sandbox;
mod sdk;
mod selector;
mod serve;
pub mod syntax;
mod watch;
pub mod yaml;

pub use builtin::BUILTINS;
pub use chain::{Chain, Options};
pub use contract::{WIT_VERSION, componentize};
pub use error::LoadError;
pub use live::{Answer, Live, Refusal, Snapshot};
pub use module::{Module, ModuleInfo};
pub use paddock_policy_model::*;
pub use policy::{Match, Policy};
pub use printable::printable;
pub use sdk::sdk_files;
pub use selector::Selector;
pub use serve::{answer, serve};
