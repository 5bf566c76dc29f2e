//! Describes what a policy changed, and keeps records small enough for an object's status.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{Decision, Record, printable};

const CHANGES: usize = 24;
const CHANGE_BYTES: usize = 400;

/// One line for each field that differs, such as `labels[team]: (unset) -> ci`.
pub(crate) fn changes(before: &Decision, after: &Decision) -> Vec<String> {
    let (before, after) = (fields(before), fields(after));
    let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let mut lines: Vec<String> = keys
        .into_iter()
        .filter(|key| before.get(*key) != after.get(*key))
        .map(|key| {
            let [old, new] = [&before, &after].map(|side| side.get(key).map_or("(unset)", String::as_str));
            // An order is long, and its old value is in the input.
            let line = if key == "order" { format!("order: {new}") } else { format!("{key}: {old} -> {new}") };
            printable(&line, CHANGE_BYTES)
        })
        .collect();
    shorten(&mut lines, CHANGES);
    lines
}

fn fields(decision: &Decision) -> BTreeMap<String, String> {
    let Value::Object(decision) = decision.to_value() else { return BTreeMap::new() };
    let mut fields = BTreeMap::new();
    // When to ask again changes nothing by itself, so a policy needs no reason for it.
    for (name, value) in decision.into_iter().filter(|(name, _)| name != "askAgainAt") {
        match value {
            Value::Object(map) => fields.extend(map.iter().map(|(key, value)| (format!("{name}[{key}]"), text(value)))),
            value => fields.extend([(name, text(&value))]),
        }
    }
    fields
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn shorten(lines: &mut Vec<String>, keep: usize) {
    if lines.len() > keep + 1 {
        lines.truncate(keep);
        lines.push("and more".into());
    }
}

/// Cuts ever deeper until the record fits. Keys stay whole, so that the input still parses.
pub(crate) fn fit(record: &mut Record) {
    for (text_bytes, entries) in [(256, 64), (256, 16), (128, 4), (64, 0)] {
        if serde_json::to_vec(record).is_ok_and(|json| json.len() <= Record::MAX_BYTES) {
            return;
        }
        record.truncated = true;
        for value in record.decision.iter_mut().chain([&mut record.input]) {
            cut(value, text_bytes, entries);
        }
        for policy in &mut record.policies {
            shorten(&mut policy.changes, entries);
            if entries == 0 {
                policy.changes.iter_mut().for_each(|line| *line = printable(line, 16));
            }
            let message = policy.failure.as_mut().map(|failure| &mut failure.message);
            for text in policy.reason.iter_mut().chain(message) {
                *text = printable(text, 2 * text_bytes);
            }
        }
    }
}

fn cut(value: &mut Value, text_bytes: usize, entries: usize) {
    match value {
        Value::String(text) if text.len() > text_bytes => *text = printable(text, text_bytes),
        Value::Array(items) => {
            // A constraint is a pair, which must stay one.
            items.truncate(entries.max(2));
            items.iter_mut().for_each(|item| cut(item, text_bytes, entries));
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                if let ("labels" | "annotations" | "namespaceLabels", Value::Object(map)) = (name.as_str(), &mut *field)
                {
                    *map = std::mem::take(map).into_iter().take(entries).collect();
                }
                cut(field, text_bytes, entries);
            }
        }
        _ => {}
    }
}
