//! Runs in which a seed picks the tenants, what they do and what goes wrong.

use std::{env, ops::Range, time::Duration};

use paddock_api::Kind;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    faults::Weather,
    guarantees::BYSTANDER,
    objects::Key,
    policies::Site,
    run::{Report, Run, simulate},
    tenant::Step,
};

/// Shorter than `paddock/cleanup-timeout`, so that a storm is no excuse for leaving anything on GitHub.
const STORM: Duration = Duration::from_secs(50);
const NAMESPACES: [&str; 2] = ["red", "blue"];

#[derive(Clone, Copy)]
enum Happening {
    Tenant(usize, Step),
    Policies(Site),
    Crash,
}

fn limits(rng: &mut fastrand::Rng) -> (u32, u32) {
    let max = rng.u32(1..=3);
    (rng.u32(0..=max.min(2)), max)
}

fn job(rng: &mut fastrand::Rng) -> Step {
    // Some outlast the cleanup timeout.
    Step::Job { seconds: if rng.u8(..6) == 0 { 300 } else { rng.u64(1..20) } }
}

fn happening(rng: &mut fastrand::Rng, tenant: usize) -> Happening {
    let step = match rng.u8(..16) {
        0 | 1 => Step::EditTemplate,
        2 => Step::BreakTemplate,
        3 | 4 => {
            let (min, max) = limits(rng);
            Step::Limit { min, max }
        }
        5 | 6 => Step::RotateToken { revoke_after: Duration::from_secs(rng.u64(0..10)) },
        7 => Step::MoveToAnotherOrganisation,
        8..=10 => Step::Evict,
        11 => Step::DeleteChild(rng.choice([Kind::Listener, Kind::RunnerSet, Kind::Runner]).unwrap()),
        12 => Step::PurgeOnGitHub,
        13 => return Happening::Crash,
        _ => return Happening::Policies(rng.choice(Site::ALL).unwrap()),
    };
    Happening::Tenant(tenant, step)
}

/// What happens, by the millisecond of the storm.
fn agenda(rng: &mut fastrand::Rng, tenants: usize) -> Vec<(u64, Happening)> {
    let (mut agenda, end) = (Vec::new(), STORM.as_millis() as u64);
    for tenant in 0..tenants {
        for _ in 0..rng.u8(1..=4) {
            agenda.push((rng.u64(..end), Happening::Tenant(tenant, job(rng))));
        }
        for _ in 0..rng.u8(0..=4) {
            agenda.push((rng.u64(..end), happening(rng, tenant)));
        }
        if rng.u8(..5) < 2 {
            let at = rng.u64(end / 4..end);
            if rng.u8(..5) == 0 {
                agenda.push((at, Happening::Tenant(tenant, Step::CutOff)));
            }
            agenda.push((at, Happening::Tenant(tenant, Step::Uninstall { foreground: rng.bool() })));
        }
    }
    agenda.sort_by_key(|(at, _)| *at);
    agenda
}

fn install(run: &Run, rng: &mut fastrand::Rng, tenants: usize) {
    let mut world = run.sim.world();
    world.github.offers_jobs = rng.u8(..4) == 0;
    for namespace in &NAMESPACES[..tenants] {
        let (min, max) = limits(rng);
        world.install(namespace, min, max, rng.bool());
        if rng.u8(..4) == 0 {
            let namesake = json!({"metadata": {"labels": {BYSTANDER: ""}}});
            world.create(&Key::new(Kind::Listener, namespace, "ci-listener"), namesake).unwrap();
        }
    }
}

pub(crate) fn storm(seed: u64) -> Report {
    simulate(seed, async |run| {
        let rng = &mut run.sim.world().rng.fork();
        let tenants = if rng.u8(..5) == 0 { 2 } else { 1 };
        install(run, rng, tenants);
        // Some storms meet the installation, and others a scale set that is serving.
        sleep(Duration::from_secs(if rng.u8(..3) == 0 { 0 } else { 10 })).await;
        let (weather, start) = (Weather::storm(rng), Instant::now());
        run.sim.world().note(format_args!("{weather:?}"));
        run.sim.world().weather = weather;
        for (at, happening) in agenda(rng, tenants) {
            sleep_until(start + Duration::from_millis(at)).await;
            match happening {
                Happening::Tenant(tenant, step) => run.sim.world().take_step(tenant, step),
                Happening::Policies(site) => run.switch_policies(site),
                Happening::Crash => run.sim.world().crash(),
            }
        }
        sleep_until(start + STORM).await;
        calm(run, tenants).await;
    })
}

async fn calm(run: &mut Run, tenants: usize) {
    run.sim.world().note("CALM");
    run.sim.world().weather = Weather::default();
    sleep(Duration::from_secs(15)).await;
    // Guarantee 7: failing policies stay, unless a scale set has no stored decision to go on.
    let decided = |namespace: &&str| run.sim.world().objects.of(Kind::RunnerSet, namespace).next().is_some();
    if run.site() == Site::Unwise || (run.site() != Site::Default && !NAMESPACES[..tenants].iter().all(decided)) {
        run.switch_policies(Site::Default);
    }
    for tenant in 0..tenants {
        run.sim.world().take_step(tenant, Step::Job { seconds: 1 });
    }
    run.settle().await;
    if run.restarts() > 0 {
        run.sim.world().violate("a scale set's task panicked or stalled".into());
    }
}

/// `PADDOCK_SEEDS` replaces `default` with one seed, whose trace is then printed, or with `FROM..TO`.
fn weather_all(default: Range<u64>) {
    let number = |text: &str| text.trim().parse::<u64>().expect("PADDOCK_SEEDS is N or FROM..TO");
    let seeds = env::var("PADDOCK_SEEDS").map_or(default, |chosen| match chosen.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(&chosen)..number(&chosen) + 1,
    });
    let alone = seeds.end == seeds.start + 1;
    let failure = |seed: u64| {
        let report = storm(seed);
        if alone {
            println!("{}", report.trace.join("\n"));
        }
        Some(format!("seed {seed}: {}", report.failure(&format!("PADDOCK_SEEDS={seed}"))?))
    };
    let failures: Vec<String> = seeds.filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_guarantees_hold_through_any_storm() {
    weather_all(0..200);
}

#[test]
fn the_same_seed_gives_the_same_trace() {
    for seed in 0..12 {
        let (first, second) = (storm(seed).trace, storm(seed).trace);
        assert_eq!(first.iter().zip(&second).find(|(first, second)| first != second), None, "seed {seed}");
        assert_eq!(first.len(), second.len(), "seed {seed}");
    }
    assert_ne!(storm(0).trace, storm(1).trace);
}
