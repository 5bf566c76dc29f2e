//! The real controller in a seeded model of its world, on one thread with a paused clock.
//!
//! - The `world` holds the API server (`objects`, `watches`), a `node`, `github` and each `tenant`.
//! - The controller reaches it through `cluster` and `client`, and each call passes through `faults`.
//! - A `run` keeps the controller alive under changing `policies`, and `guarantees` judges what it does.
//! - The tests are in `storms`, `crashes`, `races`, `isolation` and `thrift`, and `vigilance` tests the checks.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a broken model should fail its test")]

mod client;
mod cluster;
mod crashes;
mod faults;
mod github;
mod guarantees;
mod isolation;
mod node;
mod objects;
mod policies;
mod races;
mod run;
mod storms;
mod tenant;
mod thrift;
mod vigilance;
mod watches;
mod world;
