//! ARC's command line, which `paddock run` accepts so that ARC's values and arguments still work.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

const NO_LISTENER_PODS: &str = "listeners run inside the controller";
const ONE_ENDPOINT: &str = "the listeners' metrics are served with the controller's, at --metrics-addr";
const NO_QUEUE: &str = "each scale set is driven on its own, within fixed bounds";
const LEGACY_RUNNERS: &str = "it serves ARC's legacy mode; a scale set's template describes its runners";
const LEGACY_LOGIN: &str = "it serves ARC's legacy mode; a scale set names its own URL and credentials";

const SWITCHES: [&str; 2] = ["auto-scaling-runner-set-only", "runner-status-update-hook"];

/// The flags of ARC's controller, from 0.9 on, that Paddock has no use for.
const UNNEEDED: [(&str, &str); 30] = [
    ("auto-scaling-runner-set-only", "that is the only mode"),
    ("auto-scaler-image-pull-secrets", NO_LISTENER_PODS),
    ("listener-metrics-addr", ONE_ENDPOINT),
    ("listener-metrics-endpoint", ONE_ENDPOINT),
    ("runner-max-concurrent-reconciles", NO_QUEUE),
    ("k8s-client-rate-limiter-qps", NO_QUEUE),
    ("k8s-client-rate-limiter-burst", NO_QUEUE),
    ("workqueue-rate-limiter", NO_QUEUE),
    ("sync-period", "the controller acts on changes, not on a timer"),
    ("update-strategy", "a rollout keeps within maxRunners, and the rollout hook decides the rest"),
    ("pprof-addr", "there is no Go profiler"),
    ("port", "there is no webhook"),
    ("common-runner-labels", LEGACY_RUNNERS),
    ("default-scale-down-delay", LEGACY_RUNNERS),
    ("docker-gid", LEGACY_RUNNERS),
    ("docker-image", LEGACY_RUNNERS),
    ("docker-registry-mirror", LEGACY_RUNNERS),
    ("runner-image", LEGACY_RUNNERS),
    ("runner-image-pull-secret", LEGACY_RUNNERS),
    ("runner-status-update-hook", LEGACY_RUNNERS),
    ("github-app-id", LEGACY_LOGIN),
    ("github-app-installation-id", LEGACY_LOGIN),
    ("github-app-private-key", LEGACY_LOGIN),
    ("github-basicauth-password", LEGACY_LOGIN),
    ("github-basicauth-username", LEGACY_LOGIN),
    ("github-enterprise-url", LEGACY_LOGIN),
    ("github-token", LEGACY_LOGIN),
    ("github-upload-url", LEGACY_LOGIN),
    ("github-url", LEGACY_LOGIN),
    ("runner-github-url", LEGACY_LOGIN),
];

/// Those that were given. Their values are never read: some are credentials.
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
        let flags = UNNEEDED.map(|(flag, _)| {
            let arg = Arg::new(flag).long(flag).hide(true).action(ArgAction::Append);
            if SWITCHES.contains(&flag) { arg.num_args(0..=1).require_equals(true) } else { arg }
        });
        // As in Go, the last of a repeated flag counts.
        command.args(flags).args_override_self(true)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// Rewrites the arguments of `paddock run` from Go's spellings: one dash, a value that starts with a dash, `1` or
/// `T` for true, and a number for a log level. Anything else is left for clap to judge.
pub(crate) fn respell(paddock: &Command, arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = arguments.into_iter().peekable();
    let mut respelt: Vec<OsString> = arguments.by_ref().take(2).collect();
    let run = paddock.find_subcommand("run").filter(|_| respelt.get(1).is_some_and(|command| command == "run"));
    while let Some(argument) = arguments.next() {
        let Some((flag, name, mut value)) = run.zip(argument.to_str()).and_then(|(run, text)| flag(run, text)) else {
            respelt.push(argument);
            continue;
        };
        let switch = flag.is_require_equals_set() || !flag.get_action().takes_values();
        if !switch && value.is_none() {
            let is_value = |next: &OsString| next.to_str().is_some_and(|next| !next.starts_with("--"));
            value = arguments.next_if(is_value).and_then(|next| next.into_string().ok());
        }
        respelt.push(match value {
            Some(value) if switch => format!("--{name}={}", boolean(&value)).into(),
            Some(value) if name == "log-level" => format!("--{name}={}", level(&value)).into(),
            Some(value) => format!("--{name}={value}").into(),
            None => format!("--{name}").into(),
        });
    }
    respelt
}

fn flag<'a>(run: &'a Command, argument: &'a str) -> Option<(&'a Arg, &'a str, Option<String>)> {
    let bare = argument.strip_prefix("--").or(argument.strip_prefix('-'))?;
    let (name, value) = bare.split_once('=').map_or((bare, None), |(name, value)| (name, Some(value.into())));
    let has_name =
        |flag: &&Arg| flag.get_long() == Some(name) || flag.get_all_aliases().unwrap_or_default().contains(&name);
    Some((run.get_arguments().find(has_name)?, name, value))
}

fn boolean(value: &str) -> &str {
    match value {
        "1" | "t" | "T" | "TRUE" | "True" => "true",
        "0" | "f" | "F" | "FALSE" | "False" => "false",
        other => other,
    }
}

/// ARC takes the numbers of its logging library, in which lower is more verbose.
fn level(value: &str) -> &str {
    match value.parse::<i8>() {
        Ok(..0) => "debug",
        Ok(0) => "info",
        Ok(1) => "warn",
        Ok(2..) => "error",
        Err(_) => value,
    }
}
