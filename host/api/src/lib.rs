//! Paddock's custom resources and validated types. Internal to Paddock: nothing here is a stable API.
//!
//! - The four resources, as they are stored: [`scale_set`], [`listener`], [`runner_set`] and [`runner`],
//!   with the field groups that they share in [`connection`], and their schemas in [`crds`].
//! - What Paddock reads of other objects: [`meta`], [`pod`] and [`installation`].
//! - What a scale set's author declared, validated once: [`declaration`], built from [`ConfigUrl`],
//!   [`template`], [`tuning`] and [`vault`].
//! - What people are told: [`remedy`] and [`ignored`].
//! - How objects are named and marked: [`names`] and [`keys`].

mod config_url;
pub mod connection;
pub mod crds;
pub mod declaration;
mod digest;
pub mod ignored;
pub mod installation;
pub mod keys;
mod kind;
pub mod listener;
pub mod meta;
pub mod names;
mod packed;
pub mod pod;
pub mod remedy;
mod resource;
pub mod runner;
pub mod runner_set;
pub mod scale_set;
pub mod template;
pub mod tuning;
pub mod vault;

pub use config_url::{ConfigUrl, ConfigUrlError, Scope};
pub use digest::digest;
pub use kind::{API_VERSION, Kind, ObjectName};
pub use packed::Packed;
pub use resource::Resource;
