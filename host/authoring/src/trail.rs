//! Words the record of a decision: each policy's part, in the chain's order.

use anyhow::Result;
use paddock_policy::{Changes, FailurePolicy, LogLine, Mode, Record};
use serde_json::Value;

use crate::report::{Report, short, yaml};

pub(crate) fn policies(record: &Record, indent: usize, report: &mut Report) {
    let pad = " ".repeat(indent);
    for policy in &record.policies {
        let standing = match (policy.mode, policy.failure_policy, &policy.failure) {
            (Mode::Shadow, ..) => ", shadow: not applied",
            (_, FailurePolicy::Ignore, Some(_)) => ", skipped",
            _ => "",
        };
        let verdict = match (&policy.failure, &policy.reason) {
            (Some(failure), _) => format!("failed ({}): {}", failure.kind, failure.message),
            (None, Some(reason)) => reason.clone(),
            (None, None) => "left it alone".into(),
        };
        report.line(format_args!("{pad}{} ({}{standing}): {verdict}", policy.name, short(&policy.digest)));
        policy.changes.iter().for_each(|change| report.line(format_args!("{pad}    {change}")));
    }
    if let Some(failure) = record.failure.as_ref().filter(|failure| failure.policy.is_empty()) {
        report.line(format_args!("{pad}{failure}"));
    }
}

pub(crate) fn logs(lines: &[LogLine], indent: usize, report: &mut Report) {
    for LogLine { policy, level, message } in lines {
        report.line(format_args!("{:indent$}log of {policy}, {level}: {message}", ""));
    }
}

pub(crate) fn decision(decision: &Value, report: &mut Report) -> Result<()> {
    report.line("  decision:");
    report.block(6, &yaml(decision)?);
    Ok(())
}

/// Such as `template, label team`.
pub(crate) fn changes(changes: &Changes) -> String {
    let Changes { template, labels, annotations, limits, credentials, proxy, ca, references } = changes;
    let flags =
        [(template, "template"), (limits, "limits"), (credentials, "credentials"), (proxy, "proxy"), (ca, "CA")];
    let mut parts: Vec<String> = flags.into_iter().filter(|(set, _)| **set).map(|(_, name)| name.into()).collect();
    parts.extend(labels.iter().map(|key| format!("label {key}")));
    parts.extend(annotations.iter().map(|key| format!("annotation {key}")));
    parts.extend(references.iter().map(|object| format!("{} {}", object.kind, object.name)));
    if parts.is_empty() { "nothing".into() } else { parts.join(", ") }
}
