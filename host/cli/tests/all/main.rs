//! The built `paddock` as its users run it, with nothing installed but Rust.

mod cases;
mod desk;
mod diff;
mod laws;
mod packing;
mod running;
mod scaffolding;

/// A site policy that does what its settings say.
const PUPPET: &[u8] = include_bytes!("../../../policy/tests/puppet/puppet.wasm");
