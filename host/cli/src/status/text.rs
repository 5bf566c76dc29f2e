//! Lays summaries out. Jobs, policies and tenants choose much of the text, so none of it may steer a terminal.

use std::fmt::Write;

use paddock_policy::{Mode, printable};
use serde_json::Value;

use super::summary::{PolicySummary, Summary};

const CELL_BYTES: usize = 253;
const LINE_BYTES: usize = 4200;
const NONE: &str = "-";

/// The table, and under it what there is to say of each scale set.
pub(super) fn report(summaries: &[Summary], with_namespace: bool, with_runners: bool) -> String {
    let heading = [
        "NAMESPACE",
        "NAME",
        "STATE",
        "LISTENER",
        "WAITING",
        "BUSY",
        "IDLE",
        "STARTING",
        "MIN",
        "MAX",
        "POLICIES",
        "WHY",
    ];
    let skipped = usize::from(!with_namespace);
    let rows = summaries.iter().map(|summary| row(summary).into_iter().skip(skipped).collect());
    let mut text = table("", &heading[skipped..], rows);
    for summary in summaries {
        let details = details(summary, with_runners);
        if !details.is_empty() {
            text += "\n";
            text += &line(&format!("{}/{}", summary.namespace, summary.name));
            text += &details;
        }
    }
    text
}

fn row(summary: &Summary) -> [String; 12] {
    let Summary { runners, .. } = summary;
    let number = |number: Option<i64>| number.map(|number| number.to_string()).unwrap_or_default();
    [
        summary.namespace.clone(),
        summary.name.clone(),
        summary.state.into(),
        summary.listener.as_ref().map(|listener| listener.state.clone()).unwrap_or_default(),
        number(summary.queue.map(|queue| queue.waiting)),
        runners.busy.to_string(),
        runners.idle.to_string(),
        runners.starting.to_string(),
        summary.min_runners.to_string(),
        number(summary.max_runners),
        summary.policies.iter().map(policy).collect::<Vec<_>>().join(","),
        summary.why.iter().map(|finding| finding.reason.as_str()).collect::<Vec<_>>().join(","),
    ]
}

fn policy(policy: &PolicySummary) -> String {
    let shadow = if policy.mode == Mode::Shadow { "(shadow)" } else { "" };
    let failing = if policy.failure.is_some() { "(failing)" } else { "" };
    format!("{}{shadow}{failing}", policy.name)
}

fn details(summary: &Summary, with_runners: bool) -> String {
    let mut text = String::new();
    for (prefix, findings) in [("", &summary.why), ("Note, ", &summary.notes)] {
        for finding in findings {
            text += &line(&format!("  {prefix}{}: {}", finding.reason, finding.message));
            text += &line(&format!("    Remedy: {}", finding.remedy));
        }
    }
    if !with_runners {
        return text;
    }
    if let Some(url) = &summary.url {
        text += &line(&format!("  Takes the jobs of {url} with runs-on: {}", summary.runs_on.join(", ")));
    }
    if !summary.runners.items.is_empty() {
        let rows = summary.runners.items.iter().map(|runner| {
            let job =
                runner.job.iter().flat_map(|job| [job.run_id.to_string(), job.repository.clone(), job.name.clone()]);
            [runner.name.clone(), runner.reason.clone().unwrap_or_else(|| runner.state.clone())]
                .into_iter()
                .chain(job)
                .collect()
        });
        text += "\n";
        text += &table("  ", &["RUNNER", "STATE", "RUN", "REPOSITORY", "JOB"], rows);
    }
    if !summary.recent_failures.is_empty() {
        let rows = summary.recent_failures.iter().map(|failure| {
            vec![
                failure.runner.clone(),
                format!("{:.0}", failure.time),
                failure.reason.clone(),
                failure.message.clone(),
            ]
        });
        text += "\n";
        text += &table("  ", &["FAILED RUNNER", "TIME", "REASON", "MESSAGE"], rows);
    }
    text
}

/// An empty or missing cell is shown as a dash, so that columns can be counted.
pub(super) fn table(indent: &str, heading: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let cell = |row: &[String], column: usize| match row.get(column).filter(|cell| !cell.is_empty()) {
        Some(cell) => printable(cell, CELL_BYTES),
        None => NONE.into(),
    };
    let heading: Vec<String> = heading.iter().map(|title| (*title).into()).collect();
    let columns = heading.len();
    let rows: Vec<Vec<String>> =
        [heading].into_iter().chain(rows).map(|row| (0..columns).map(|column| cell(&row, column)).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let widths: Vec<usize> = (0..columns).map(width).collect();
    let lines = rows.iter().map(|row| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        [indent, cells.join("  ").trim_end(), "\n"].concat()
    });
    lines.collect()
}

pub(super) fn line(text: &str) -> String {
    printable(text, LINE_BYTES) + "\n"
}

/// Every character beyond printable ASCII is escaped: JSON itself lets C1 controls and direction overrides through.
pub(super) fn json(document: &Value, on_one_line: bool) -> String {
    let plain = if on_one_line { format!("{document}\n") } else { format!("{document:#}\n") };
    let mut escaped = String::with_capacity(plain.len());
    for c in plain.chars() {
        if c <= '~' {
            escaped.push(c);
        } else {
            for unit in c.encode_utf16(&mut [0; 2]) {
                write!(escaped, "\\u{unit:04x}").ok();
            }
        }
    }
    escaped
}

/// `1 job`, `2 jobs`.
pub(super) fn count(number: i64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
