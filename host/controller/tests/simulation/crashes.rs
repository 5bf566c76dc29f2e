//! One scale set's whole life, with a crash after each of the controller's writes in turn.

use std::{env, time::Duration};

use tokio::time::sleep;

use crate::{
    run::{Report, simulate},
    tenant::Step,
    world::World,
};

/// Each step follows a pause, in seconds.
const LIFE: [(u64, Step); 6] = [
    (6, Step::Job { seconds: 12 }),
    (3, Step::EditTemplate),
    (6, Step::RotateToken { revoke_after: Duration::from_secs(2) }),
    (6, Step::Limit { min: 0, max: 1 }),
    (4, Step::Job { seconds: 200 }),
    (0, Step::Uninstall { foreground: true }),
];

fn life(crash_after_write: Option<u64>) -> Report {
    simulate(0, async |run| {
        run.sim.world().weather.crash_after_write = crash_after_write;
        run.sim.world().install("red", 1, 2, true);
        for (pause, step) in LIFE {
            sleep(Duration::from_secs(pause)).await;
            if matches!(step, Step::Uninstall { .. }) {
                run.until(Duration::from_mins(5), World::jobs_not_started).await;
            }
            run.sim.world().take_step(0, step);
        }
        run.settle().await;
    })
}

#[test]
fn a_crash_after_any_write_loses_nothing() {
    let chosen = env::var("PADDOCK_CRASH_AFTER").ok().map(|write| write.parse::<u64>().unwrap());
    let undisturbed = life(None);
    assert_eq!(undisturbed.failure(""), None);
    assert!(undisturbed.writes > 40, "the scenario makes only {} writes", undisturbed.writes);

    let failure = |write: u64| {
        let report = life(Some(write));
        if chosen.is_some() {
            println!("{}", report.trace.join("\n"));
        }
        assert!(report.trace.iter().any(|line| line.ends_with("CRASH")), "write {write} was never made");
        Some(format!("after write {write}: {}", report.failure(&format!("PADDOCK_CRASH_AFTER={write}"))?))
    };
    let failures: Vec<String> =
        chosen.map_or(1..=undisturbed.writes, |write| write..=write).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
