//! Spare runners by recurring windows, and rollouts held to maintenance windows.

mod window;

use paddock_sdk::prelude::*;
use paddock_sdk::time::Zone;
use window::Window;

/// Keeps a call well within the host's limits.
const MOST_WINDOWS: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Schedule {
    time_zone: Zone,
    /// In each of these, its `runners` take the place of `minRunners`.
    #[serde(default)]
    spare: Vec<Window>,
    /// If there are any, idle runners are replaced only inside one.
    #[serde(default)]
    maintenance: Vec<Window>,
}

#[policy]
impl Policy for Schedule {
    fn validate(&self) -> Result<(), Error> {
        if !(1..=MOST_WINDOWS).contains(&(self.spare.len() + self.maintenance.len())) {
            return Err(format!("give 1 to {MOST_WINDOWS} windows under `spare` and `maintenance`").into());
        }
        for (list, windows, counted) in [("spare", &self.spare, true), ("maintenance", &self.maintenance, false)] {
            for (index, window) in windows.iter().enumerate() {
                window.check(counted).map_err(|error| format!("{list}[{index}]: {error}"))?;
            }
        }
        Ok(())
    }

    fn scaling(&self, request: &ScalingRequest, decision: &mut ScalingDecision) -> Verdict {
        let now = request.now();
        let mut open = Vec::new();
        for window in &self.spare {
            let span = window.next(&self.time_zone, now)?;
            if span.contains(&now) {
                open.extend(window.runners.map(|runners| (runners, window)));
                decision.ask_again_at(span.end);
            } else {
                decision.ask_again_at(span.start);
            }
        }
        let Some((runners, window)) = open.into_iter().max_by_key(|(runners, _)| *runners) else {
            return pass();
        };
        decision.set_spare_runners(runners);
        because(format!("the window {window} in {} keeps {runners} spare", self.time_zone))
    }

    fn rollout(&self, request: &RolloutRequest, decision: &mut RolloutDecision) -> Verdict {
        if decision.action() != Action::Replace {
            return pass();
        }
        // An earlier policy's hold stands, and may itself end outside a window.
        let earliest = decision.wait_until().map_or(request.now(), |held| held.max(request.now()));
        let mut starts = Vec::new();
        for window in &self.maintenance {
            starts.push(window.next(&self.time_zone, earliest)?.start);
        }
        match starts.into_iter().min() {
            Some(start) if start > earliest => {
                decision.set_wait_until(start);
                because("runners are replaced in the next maintenance window")
            }
            _ => pass(),
        }
    }
}
