use paddock_policy::{Metadata, Selector};
use proptest::prelude::*;

use crate::guests::seeded;

#[test]
fn selectors_mean_what_they_mean_to_kubectl() {
    let labels = Metadata::from(
        [("tier", "gpu"), ("a.b/cores", "8"), ("empty", "")].map(|(key, value)| (key.into(), value.into())),
    );
    let selects = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
    for text in [
        "",
        "tier",
        "!legacy",
        "tier=gpu",
        "tier == gpu",
        "empty=",
        "legacy!=x",
        "tier in (arm,gpu), ! legacy",
        "tier notin(arm)",
        "legacy notin (x)",
        "a.b/cores>7,a.b/cores<9",
    ] {
        assert!(selects(text), "{text}");
    }
    for text in [
        "legacy",
        "!tier",
        "tier=arm",
        "legacy=",
        "tier!=gpu",
        "tier in (arm)",
        "tier notin (arm, gpu)",
        "tier,legacy",
        "a.b/cores>8",
        "a.b/cores<8",
        "tier>1",
    ] {
        assert!(!selects(text), "{text}");
    }
}

#[test]
fn what_is_no_selector_is_refused() {
    for text in
        ["tier: gpu", "tier in gpu", "tier in (gpu", "tier=gpu,", "=gpu", "!tier=gpu", "tier gpu", "tier=a b", "tier>x"]
    {
        assert!(text.parse::<Selector>().unwrap_err().contains("not a label requirement"), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_selector_reads_back_as_it_displays(text in "(a|é|in|notin|[ ,()=!<>/1]){0,8}") {
        if let Ok(selector) = text.parse::<Selector>() {
            prop_assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }
}
