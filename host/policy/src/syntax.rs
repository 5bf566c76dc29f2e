//! Kubernetes' rules for names, keys and label values, and the keys that are Paddock's own.

pub(crate) const SUBDOMAIN_RULE: &str = "at most 253 lower-case letters, digits, `-` and `.`, \
    with a letter or digit at each end and beside each `.`";
pub(crate) const VALUE_RULE: &str = "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
pub(crate) const KEY_RULE: &str = "an optional lower-case domain and `/`, then 1 to 63 letters, \
    digits, `-`, `_` and `.`, with a letter or digit at each end";

const RESERVED_PREFIXES: [&str; 2] = ["paddock/", "actions.github.com/"];
const RESERVED_KEYS: [&str; 6] = [
    "actions-ephemeral-runner",
    "app.kubernetes.io/component",
    "app.kubernetes.io/part-of",
    "pod-template-hash",
    "runner-pod",
    "runner-scale-set-id",
];

/// Whether only the host may set this label or annotation.
pub fn is_reserved(key: &str) -> bool {
    RESERVED_KEYS.contains(&key) || RESERVED_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether this is a DNS-1123 subdomain, as most object names must be.
pub fn is_subdomain(name: &str) -> bool {
    let lower_case = |part: &str| !part.bytes().any(|byte| byte.is_ascii_uppercase());
    name.len() <= 253 && name.split('.').all(|part| is_word(part, b"-") && lower_case(part))
}

/// Whether this is a DNS-1123 label, as a namespace's name must be.
pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && !name.contains('.') && is_subdomain(name)
}

/// Whether this can be the key of a label or an annotation.
pub fn is_key(key: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_label_value(name);
    match key.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_name(name),
        None => is_name(key),
    }
}

pub fn is_label_value(value: &str) -> bool {
    value.is_empty() || (value.len() <= 63 && is_word(value, b"-_."))
}

fn is_word(word: &str, punctuation: &[u8]) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    word.starts_with(alphanumeric)
        && word.ends_with(alphanumeric)
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}
