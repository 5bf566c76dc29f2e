//! The sandbox's own tests: a simulator that is too lenient would let a wrong controller pass.

mod client;
mod credentials;
mod faults;
mod messages;
mod network;
mod runners;
mod scratch;
