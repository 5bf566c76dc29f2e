//! The faults of a soak. Progress paces them, not time, so a slow machine meets as many as a fast one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use paddock_sandbox::github::{Endpoint, Fault, RunnerState};
use serde_json::json;

use super::fleet::Fleet;

/// What each swapped-in policy puts on new pods.
pub(super) const SWAP_LABEL: &str = "swap";

/// How long hangs and outages of GitHub last.
const OUTAGE: Duration = Duration::from_secs(4);
/// The node waits for a pod that it does not know, and the chosen one may just have gone.
const EVICTION_WAIT: Duration = Duration::from_millis(100);

const ENDPOINTS: [Endpoint; 8] = [
    Endpoint::Poll,
    Endpoint::Acknowledge,
    Endpoint::GenerateJitConfig,
    Endpoint::RemoveRunner,
    Endpoint::CreateSession,
    Endpoint::DeleteSession,
    Endpoint::FindScaleSet,
    Endpoint::RegistrationToken,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Blow {
    ControllerKill,
    ApiServerRestart,
    GitHubErrors,
    GitHubHang,
    GitHubOutage,
    SessionExpiry,
    Eviction,
    TokenRotation,
    PolicySwap,
}

/// Each blow, the jobs between two of them, and the fewest in a run.
const RATES: [(Blow, usize, usize); 8] = [
    (Blow::ControllerKill, 500, 2),
    (Blow::GitHubErrors, 100, 4),
    (Blow::GitHubHang, 500, 2),
    (Blow::GitHubOutage, 2500, 1),
    (Blow::SessionExpiry, 1000, 1),
    (Blow::Eviction, 100, 4),
    (Blow::TokenRotation, 500, 2),
    (Blow::PolicySwap, 500, 3),
];

pub(super) struct Chaos {
    /// By the number of ended jobs at which each is due, latest first.
    schedule: Vec<(usize, Blow)>,
    dealt: BTreeMap<Blow, usize>,
    evicted: BTreeSet<String>,
    heal_at: Option<Instant>,
    random: fastrand::Rng,
}

impl Chaos {
    pub(super) fn new(jobs: usize, mut random: fastrand::Rng) -> Self {
        let mut schedule = vec![(jobs * 3 / 10, Blow::ApiServerRestart)];
        for (blow, every, fewest) in RATES {
            // One process serves the rest of the run, or kills would hide a leak of memory.
            let span = if blow == Blow::ControllerKill { jobs * 4 / 10 } else { jobs };
            schedule.extend((0..(span / every).max(fewest)).map(|_| (random.usize(1..span), blow)));
        }
        schedule.sort_by(|a, b| b.cmp(a));
        Self { schedule, dealt: BTreeMap::new(), evicted: BTreeSet::new(), heal_at: None, random }
    }

    pub(super) fn has_evicted(&self, runner: &str) -> bool {
        self.evicted.contains(runner)
    }

    pub(super) fn summary(&self) -> String {
        self.dealt.iter().map(|(blow, times)| format!("{blow:?} {times}")).collect::<Vec<_>>().join(", ")
    }

    pub(super) async fn advance(&mut self, fleet: &mut Fleet, ended: usize) -> Result<()> {
        if self.heal_at.take_if(|at| *at <= Instant::now()).is_some() {
            fleet.github.heal();
        }
        while let Some((_, blow)) = self.schedule.pop_if(|(due, _)| *due <= ended) {
            if self.deal(fleet, blow).await? {
                *self.dealt.entry(blow).or_default() += 1;
            }
        }
        Ok(())
    }

    /// Gives whether there was anything to hit.
    async fn deal(&mut self, fleet: &mut Fleet, blow: Blow) -> Result<bool> {
        match blow {
            Blow::ControllerKill => {
                fleet.controller.kill().await?;
                fleet.controller.start()?;
            }
            Blow::ApiServerRestart => fleet.plane.start_api_server().await?,
            Blow::GitHubErrors => {
                for endpoint in self.random.choose_multiple(ENDPOINTS, 3) {
                    let limited = Fault::RetryAfter { status: 429, seconds: 1 };
                    let faults = [Fault::Status(500), Fault::Cut, Fault::LoseReply, Fault::EmptyOk, limited];
                    // An empty 200 to a removal is a success that did not happen, which no client can tell.
                    let faults =
                        faults.into_iter().filter(|f| endpoint == Endpoint::Poll || !matches!(f, Fault::EmptyOk));
                    if let Some(fault) = self.random.choice(faults.collect::<Vec<_>>()) {
                        fleet.github.fail_next(self.random.usize(1..=4), endpoint, fault);
                    }
                }
            }
            Blow::GitHubHang => {
                ENDPOINTS.into_iter().for_each(|endpoint| fleet.github.fail_next(3, endpoint, Fault::Hang));
                self.heal_at = Some(Instant::now() + OUTAGE);
            }
            Blow::GitHubOutage => {
                fleet.github.go_down();
                self.heal_at = Some(Instant::now() + OUTAGE);
            }
            Blow::SessionExpiry => fleet.github.expire_sessions(),
            Blow::Eviction => {
                let mut runners = fleet.github.runners();
                runners.retain(|runner| runner.state != RunnerState::Offline);
                let Some(runner) = self.random.choice(runners) else { return Ok(false) };
                let evicted = tokio::time::timeout(EVICTION_WAIT, fleet.node.evict(&runner.name)).await;
                return Ok(matches!(evicted, Ok(Ok(()))) && self.evicted.insert(runner.name));
            }
            Blow::TokenRotation => fleet.rotate_token(&mut self.random).await?,
            Blow::PolicySwap => {
                let swap = self.dealt.get(&blow).copied().unwrap_or_default();
                let settings =
                    json!({"extraLabels": {SWAP_LABEL: swap.to_string()}, "protectBusyRunners": swap % 3 == 0});
                // The third is no policy, so that config is refused.
                let second = ["argocd", "flux", "missing"][swap % 3];
                fleet.put_policies(&json!([{"builtin": "default", "settings": settings}, {"builtin": second}]))?;
            }
        }
        Ok(true)
    }
}
