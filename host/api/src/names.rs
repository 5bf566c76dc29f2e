//! Names and label values that Kubernetes accepts, derived from any text without collisions.

use crate::digest;

/// The longest label value, and so the longest name that can also be one.
pub const MAX_NAME: usize = 63;
/// The container hooks append `-workflow` to a runner's name and use that as a label value.
pub const MAX_RUNNER_NAME: usize = MAX_NAME - "-workflow".len();

const UNIQUE_LENGTH: usize = 8;
/// Without vowels, so that no word is spelled by chance.
const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";

/// `wanted` if it is a valid name of at most 63 characters; otherwise a valid one that is unique to it.
pub fn object_name(wanted: &str) -> String {
    if !wanted.is_empty() && stem(wanted, MAX_NAME) == wanted {
        wanted.into()
    } else {
        with_suffix(wanted, &[wanted], MAX_NAME)
    }
}

/// A name that starts with `base` and is unique to `identity`.
pub fn unique_name(base: &str, identity: &[&str]) -> String {
    with_suffix(base, identity, MAX_NAME)
}

/// As [`unique_name`], within the shorter limit for runners.
pub fn runner_name(prefix: &str, identity: &[&str]) -> String {
    with_suffix(prefix, identity, MAX_RUNNER_NAME)
}

/// `text` if it is a valid label value; otherwise a valid one that is unique to it.
pub fn label_value(text: &str) -> String {
    let valid = text.len() <= MAX_NAME
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && text.trim_matches(['-', '_', '.']) == text;
    if valid { text.into() } else { with_suffix(text, &[text], MAX_NAME) }
}

/// Whether `name` is a DNS subdomain, as the names of Secrets and ConfigMaps are.
pub fn is_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(|part| !part.is_empty() && stem(part, part.len()) == part)
}

/// Whether `name` can be one segment of an API path, which is all that RBAC asks of its names.
pub fn is_path_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
}

fn with_suffix(base: &str, identity: &[&str], limit: usize) -> String {
    let mut number = u128::from_str_radix(&digest(identity), 16).unwrap_or_default();
    let mut name = stem(base, limit - UNIQUE_LENGTH - 1);
    if !name.is_empty() {
        name.push('-');
    }
    for _ in 0..UNIQUE_LENGTH {
        name.push(char::from(ALPHABET[(number % 27) as usize]));
        number /= 27;
    }
    name
}

/// The readable part of a name. It may be empty.
fn stem(text: &str, limit: usize) -> String {
    let dashed: String = text
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' })
        .take(limit)
        .collect();
    let parts: Vec<&str> =
        dashed.split('.').map(|part| part.trim_matches('-')).filter(|part| !part.is_empty()).collect();
    parts.join(".")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn valid_text_is_kept() {
        assert_eq!(object_name("ubuntu-22.04-listener"), "ubuntu-22.04-listener");
        assert_eq!(label_value("x86_64"), "x86_64");
    }

    #[test]
    fn names_that_differ_only_in_what_kubernetes_forbids_stay_apart() {
        assert!(object_name("x86_64").starts_with("x86-64-"));
        assert_ne!(object_name("x86_64"), object_name("x86 64"));
        assert_ne!(label_value(".github"), label_value("github"));
    }

    #[test]
    fn a_45_character_set_keeps_the_unique_part_of_its_runner_names() {
        let prefix = format!("{}-runner", "a".repeat(45));
        let (first, second) = (runner_name(&prefix, &["1"]), runner_name(&prefix, &["2"]));
        assert_eq!(first.len(), 54);
        assert_ne!(first, second);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_valid_names(text in "[a-zA-Z0-9._é/ -]{0,90}") {
            for (name, limit) in [(object_name(&text), 63), (unique_name(&text, &["x"]), 63), (runner_name(&text, &["x"]), 54)] {
                prop_assert!(name.len() <= limit, "{}", name);
                for part in name.split('.') {
                    prop_assert!(part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-'), "{}", name);
                    prop_assert!(!part.is_empty() && !part.starts_with('-') && !part.ends_with('-'), "{}", name);
                }
            }
            let value = label_value(&text);
            prop_assert_eq!(label_value(&value), value);
        }
    }
}
