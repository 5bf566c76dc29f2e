//! The client against small scripted servers on loopback.

#![cfg(test)]

mod calls;
mod credentials;
mod failures;
mod keys;
mod messages;
mod server;
mod sessions;
mod sign_in;
mod transport;

/// Property tests are seeded, so a failure repeats.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
