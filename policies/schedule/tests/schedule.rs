#![cfg(test)]

use paddock_harness::*;

fn policy(settings: Value) -> Harness {
    Harness::builtin("schedule").settings(settings).engine(paddock_policy::answer)
}

fn berlin(spare: Value) -> Harness {
    policy(json!({"timeZone": "Europe/Berlin", "spare": spare}))
}

/// The spare runners of a set with `minRunners: 1`, and when the hook is to be asked again.
fn spare(policy: &Harness, now: &str) -> (u32, Timestamp) {
    let decision = policy.scaling(ScalingInput { min_runners: 1, now: time(now), ..Default::default() });
    (decision.spare_runners, decision.ask_again_at.unwrap())
}

fn held_until(policy: &Harness, changes: Changes, now: &str) -> Option<Timestamp> {
    policy.rollout(RolloutInput { changes, now: time(now), ..Default::default() }).wait_until
}

fn template() -> Changes {
    Changes { template: true, ..Default::default() }
}

#[test]
fn a_window_includes_its_start_and_not_its_end() {
    let office = berlin(json!([{"days": ["mon", "Friday"], "from": "08:00", "to": "18:00", "runners": 5}]));
    assert_eq!(spare(&office, "2027-01-08T07:59:59+01:00"), (1, time("2027-01-08T08:00+01:00")));
    assert_eq!(spare(&office, "2027-01-08T08:00:00+01:00"), (5, time("2027-01-08T18:00+01:00")));
    assert_eq!(spare(&office, "2027-01-08T18:00:00+01:00"), (1, time("2027-01-11T08:00+01:00")));
}

#[test]
fn a_window_over_midnight_belongs_to_the_day_that_it_opens() {
    let night = berlin(json!([{"days": ["fri"], "from": "22:00", "to": "06:00", "runners": 3}]));
    assert_eq!(spare(&night, "2027-01-09T05:00+01:00"), (3, time("2027-01-09T06:00+01:00")));
    assert_eq!(spare(&night, "2027-01-08T05:00+01:00").0, 1);
}

#[test]
fn the_largest_open_window_wins_and_may_be_below_the_minimum() {
    let weekend =
        berlin(json!([{"from": "12:00", "to": "24:00", "runners": 4}, {"days": ["sat", "sun"], "runners": 0}]));
    assert_eq!(spare(&weekend, "2027-01-09T11:00+01:00"), (0, time("2027-01-09T12:00+01:00")));
    assert_eq!(spare(&weekend, "2027-01-09T12:00+01:00"), (4, time("2027-01-10T00:00+01:00")));
}

#[test]
fn windows_follow_the_wall_clock_across_daylight_saving() {
    let daily = berlin(json!([{"from": "08:00", "to": "18:00", "runners": 5}]));
    assert_eq!(spare(&daily, "2027-03-27T20:00+01:00").1, time("2027-03-28T08:00+02:00"));
    assert_eq!(spare(&daily, "2027-10-30T20:00+02:00").1, time("2027-10-31T08:00+01:00"));
}

#[test]
fn a_skipped_hour_shortens_a_window_or_skips_it() {
    let sunday = |to| berlin(json!([{"days": ["sun"], "from": "02:30", "to": to, "runners": 5}]));
    assert_eq!(spare(&sunday("03:15"), "2027-03-28T03:00+02:00"), (5, time("2027-03-28T03:15+02:00")));
    assert_eq!(spare(&sunday("02:45"), "2027-03-21T12:00+01:00"), (1, time("2027-04-04T02:30+02:00")));
}

#[test]
fn a_repeated_hour_opens_a_window_once() {
    let window = berlin(json!([{"from": "02:15", "to": "02:45", "runners": 5}]));
    assert_eq!(spare(&window, "2027-10-31T02:30+02:00").0, 5);
    assert_eq!(spare(&window, "2027-10-31T02:30+01:00"), (1, time("2027-11-01T02:15+01:00")));
}

#[test]
fn following_the_times_to_ask_again_meets_every_window_of_a_year() {
    // Santiago changes its clocks at midnight, and Lord Howe by half an hour.
    for zone in ["America/Santiago", "Australia/Lord_Howe"] {
        let sundays = policy(json!({"timeZone": zone, "spare": [{"days": ["sun"], "to": "03:00", "runners": 5}]}));
        let mut now = time("2027-01-01T00:00Z");
        for expected in [1, 5].repeat(52) {
            let (runners, next) = spare(&sundays, &now.to_string());
            let wall = next.in_tz(zone).unwrap();
            assert_eq!((runners, wall.weekday().to_sunday_zero_offset()), (expected, 0), "{wall}");
            assert!(if runners == 5 { wall.hour() == 3 } else { wall == wall.start_of_day().unwrap() }, "{wall}");
            now = next;
        }
        assert_eq!(now.in_tz(zone).unwrap().date().to_string(), "2027-12-26");
    }
}

#[test]
fn only_replacement_waits_for_a_maintenance_window() {
    let windows =
        json!([{"days": ["sat"], "from": "22:00", "to": "04:00"}, {"days": ["wed"], "from": "06:00", "to": "07:00"}]);
    let policy = policy(json!({"timeZone": "Europe/Berlin", "maintenance": windows}));
    assert_eq!(held_until(&policy, template(), "2027-01-04T12:00+01:00"), Some(time("2027-01-06T06:00+01:00")));
    assert_eq!(held_until(&policy, template(), "2027-01-06T07:00+01:00"), Some(time("2027-01-09T22:00+01:00")));
    assert_eq!(held_until(&policy, template(), "2027-01-10T03:59+01:00"), None);
    assert_eq!(held_until(&policy, Changes { limits: true, ..Default::default() }, "2027-01-04T12:00+01:00"), None);
    assert_eq!(held_until(&berlin(json!([{"runners": 1}])), template(), "2027-01-04T12:00+01:00"), None);
}

#[test]
fn an_earlier_hold_is_extended_and_never_cut_short() {
    let on = |days| policy(json!({"timeZone": "UTC", "maintenance": [{"days": days}]}));
    let monday = "2027-01-04T12:00Z";
    assert_eq!(
        held_until(&on(json!(["fri"])).then(on(json!(["mon"]))), template(), monday),
        Some(time("2027-01-11T00:00Z"))
    );
    assert_eq!(
        held_until(&on(json!(["fri"])).then(on(json!(["mon", "fri"]))), template(), monday),
        Some(time("2027-01-08T00:00Z"))
    );
}

#[test]
fn the_most_windows_allowed_stay_within_the_limits() {
    let windows = |count| berlin(json!(vec![json!({"from": "01:00", "to": "02:00", "runners": 2}); count]));
    assert_eq!(spare(&windows(100), "2027-01-04T12:00+01:00").0, 1);
    assert!(windows(101).refusal().contains("1 to 100 windows"));
}

#[test]
fn wrong_settings_name_the_place_and_the_remedy() {
    for (chain, cause) in [
        (policy(json!({"spare": [{"runners": 1}]})), "missing field `timeZone`"),
        (policy(json!({"timeZone": "Berlin"})), "timeZone: `Berlin` is not a time zone"),
        (policy(json!({"timeZone": "UTC", "maintenance": [{"runners": 1}]})), "maintenance[0]: `runners` belongs"),
        (berlin(json!([])), "1 to 100 windows"),
        (berlin(json!([{"runners": 1}, {}])), "spare[1]: say how many"),
        (berlin(json!([{"days": [], "runners": 1}])), "`days` is empty"),
        (berlin(json!([{"days": ["mon-fri"], "runners": 1}])), "spare[0].days[0]: `mon-fri` is not a day"),
        (berlin(json!([{"from": "8am", "runners": 1}])), "spare[0].from: `8am` is not a time of day"),
        (berlin(json!([{"from": "24:00", "runners": 1}])), "00:00 of the next day"),
    ] {
        let refusal = chain.refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
