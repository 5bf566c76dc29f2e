//! The sandbox's tests that need a real control plane. None involves the controller.

#[expect(dead_code, reason = "only part of the protocol is spoken here")]
#[path = "../all/client.rs"]
mod client;
mod control_plane;
mod node;
