//! Paddock's own settings for one scale set. They are annotations, as ARC's chart can set nothing else.

use jiff::SignedDuration;

use crate::meta::StringMap;

const PREFIX: &str = "paddock/";
const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// Take no new jobs, and keep no spare runners.
    pub paused: bool,
    /// How long a pod may take to start its runner container.
    pub startup_timeout: SignedDuration,
    /// How long a runner may live on after its job has ended.
    pub exit_grace: SignedDuration,
    /// How long runners and GitHub's counts may disagree before registrations are checked.
    pub registration_check: SignedDuration,
    /// How long to wait before trying a runner version again that GitHub has retired.
    pub outdated_retry: SignedDuration,
    /// How long cleanup keeps trying to reach GitHub.
    pub cleanup_timeout: SignedDuration,
    /// Log this scale set at the debug level, whatever the controller's level is.
    pub debug: bool,
    /// One message for each annotation that was ignored.
    pub mistakes: Vec<String>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            paused: false,
            startup_timeout: SignedDuration::from_mins(15),
            exit_grace: SignedDuration::from_secs(30),
            registration_check: SignedDuration::from_mins(1),
            outdated_retry: SignedDuration::from_mins(10),
            cleanup_timeout: SignedDuration::from_mins(2),
            debug: false,
            mistakes: Vec::new(),
        }
    }
}

impl Tuning {
    /// Keys that it does not know are left to the policies.
    pub fn parse(annotations: &StringMap) -> Self {
        let mut tuning = Self::default();
        for (key, value) in annotations {
            let value = value.trim();
            let applied = match key.strip_prefix(PREFIX) {
                Some("paused") => flag(value).map(|paused| tuning.paused = paused),
                Some("startup-timeout") => duration(value).map(|value| tuning.startup_timeout = value),
                Some("exit-grace") => duration(value).map(|value| tuning.exit_grace = value),
                Some("registration-check") => duration(value).map(|value| tuning.registration_check = value),
                Some("outdated-retry") => duration(value).map(|value| tuning.outdated_retry = value),
                Some("cleanup-timeout") => duration(value).map(|value| tuning.cleanup_timeout = value),
                Some("log-level") => is_debug(value).map(|debug| tuning.debug = debug),
                // The default policy acts on it, and has no way to report a mistake.
                Some("protect-busy-runners") => flag(value).map(drop),
                _ => Ok(()),
            };
            if let Err(expected) = applied {
                tuning.mistakes.push(format!("The annotation {key} is ignored. Set it to {expected}."));
            }
        }
        tuning
    }
}

fn flag(text: &str) -> Result<bool, &'static str> {
    text.to_ascii_lowercase().parse().map_err(|_| "\"true\" or \"false\"")
}

/// No level is quieter than the controller's: a scale set's author cannot hide warnings from the operator.
fn is_debug(level: &str) -> Result<bool, &'static str> {
    match level.to_ascii_lowercase().as_str() {
        "debug" => Ok(true),
        "info" | "" => Ok(false),
        _ => Err("\"debug\" or \"info\""),
    }
}

fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    let duration = text.parse::<SignedDuration>().ok();
    duration
        .filter(|duration| (SignedDuration::from_secs(1)..=LONGEST).contains(duration))
        .ok_or("a duration from 1s to 720h, such as 90s or 1h30m")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(key: &str, value: &str) -> Tuning {
        Tuning::parse(&StringMap::from([(key.into(), value.into())]))
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        assert_eq!(parse("paddock/startup-timeout", " 1h30m\n").startup_timeout, SignedDuration::from_mins(90));
        assert!(parse("paddock/paused", "True").paused);
        assert!(parse("paddock/log-level", "DEBUG ").debug);
    }

    #[test]
    fn a_bad_value_keeps_the_default_and_is_reported() {
        for value in ["30", "-5m", "0s", "soon", "9999h"] {
            let tuning = parse("paddock/exit-grace", value);
            assert_eq!(tuning.exit_grace, Tuning::default().exit_grace, "{value}");
            assert!(tuning.mistakes[0].contains("paddock/exit-grace"));
        }
    }
}
