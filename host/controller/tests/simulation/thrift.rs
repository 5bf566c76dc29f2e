//! Work that the controller spares itself.

use std::time::Duration;

use tokio::time::sleep;

use crate::{faults::Rig, policies::Site, run::simulate, tenant::Step};

fn scaling_calls_during_jobs(site: Site) -> u64 {
    let mut calls = 0;
    let report = simulate(0, async |run| {
        run.switch_policies(site);
        run.sim.world().install("red", 0, 3, true);
        run.settle().await;
        let series = r#"paddock_policy_calls_total{policy="default",hook="scaling"}"#;
        let before = run.counter(series);
        (0..5).for_each(|_| run.sim.world().take_step(0, Step::Job { seconds: 5 }));
        run.settle().await;
        calls = run.counter(series) - before;
    });
    assert_eq!(report.failure(""), None);
    calls
}

#[test]
fn the_scaling_hook_hears_of_new_counts_only_if_it_reads_them() {
    assert_eq!(scaling_calls_during_jobs(Site::Default), 0);
    assert!(scaling_calls_during_jobs(Site::Curious) >= 5);
}

fn registrations_while_secrets_are_throttled(seconds: u64) -> usize {
    let report = simulate(0, async |run| {
        run.sim.world().weather.rigged.insert("create Secret", Rig::Throttled);
        run.sim.world().install("red", 1, 1, true);
        sleep(Duration::from_secs(seconds)).await;
        run.sim.world().weather.rigged.clear();
        run.settle().await;
    });
    assert_eq!(report.failure(""), None);
    report.trace.iter().filter(|line| line.contains("register runner")).count()
}

#[test]
fn a_registration_is_kept_for_a_minute_while_its_secret_is_throttled() {
    assert_eq!(registrations_while_secrets_are_throttled(50), 1);
    assert_eq!(registrations_while_secrets_are_throttled(90), 2);
}
