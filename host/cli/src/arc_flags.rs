//! ARC's flags that Paddock has no use for. They are accepted, so that ARC's values and arguments still work.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

const NO_LISTENER_PODS: &str = "listeners run inside the controller";
const NO_QUEUE: &str = "each scale set is driven on its own, within fixed bounds";
const SWITCH: &str = "auto-scaling-runner-set-only";

const UNNEEDED: [(&str, &str); 12] = [
    (SWITCH, "that is the only mode"),
    ("auto-scaler-image-pull-secrets", NO_LISTENER_PODS),
    ("listener-metrics-addr", NO_LISTENER_PODS),
    ("listener-metrics-endpoint", NO_LISTENER_PODS),
    ("runner-max-concurrent-reconciles", NO_QUEUE),
    ("k8s-client-rate-limiter-qps", NO_QUEUE),
    ("k8s-client-rate-limiter-burst", NO_QUEUE),
    ("workqueue-rate-limiter", NO_QUEUE),
    ("sync-period", "the controller acts on changes, not on a timer"),
    ("update-strategy", "the rollout hook decides how runners are replaced"),
    ("pprof-addr", "there is no Go profiler"),
    ("port", "there is no webhook"),
];

pub(crate) struct ArcFlags(Vec<(&'static str, &'static str)>);

impl ArcFlags {
    pub(crate) fn warn(&self) {
        for (flag, reason) in &self.0 {
            tracing::warn!("--{flag} is not needed and has no effect: {reason}");
        }
    }
}

impl FromArgMatches for ArcFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(UNNEEDED.into_iter().filter(|(flag, _)| matches.contains_id(flag)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Args for ArcFlags {
    fn augment_args(command: Command) -> Command {
        command.args(UNNEEDED.map(|(flag, _)| {
            let values = if flag == SWITCH { 0..=1 } else { 1..=1 };
            Arg::new(flag).long(flag).hide(true).action(ArgAction::Append).num_args(values)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
