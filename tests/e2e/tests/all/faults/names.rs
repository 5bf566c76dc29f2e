//! Names as people really give them work.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{JobState, Kind, Object, Scenario};

#[tokio::test]
async fn names_that_only_github_allows_reach_it_unchanged_and_stay_apart() -> Result<()> {
    let s = Scenario::start("odd-names").await?;
    let names = ["_Linux ARM", "x86-64", "x86_64"];
    for (object, name) in ["a", "b", "c"].into_iter().zip(names) {
        s.tenant.apply(&s.manifest(object).spec("runnerScaleSetName", name)).await?;
        s.github.queue(1, &s.workload(name).lasting(Duration::ZERO));
    }
    s.jobs(3, JobState::Completed).await?;
    let mut registered: Vec<_> = s.github.scale_sets().into_iter().map(|set| set.name).collect();
    registered.sort();
    assert_eq!(registered, names);
    s.finish()
}

#[tokio::test]
async fn long_names_that_differ_only_at_the_end_leave_room_for_the_container_hooks() -> Result<()> {
    let s = Scenario::start("long-names").await?;
    for last in ['a', 'b'] {
        s.tenant.apply(&s.manifest(&format!("{}{last}", "n".repeat(44))).min(2)).await?;
    }
    s.idle_runners(4).await?;
    for (kind, count, limit) in
        [(Kind::POD, 4, 54), (Kind::RUNNER, 4, 54), (Kind::RUNNER_SET, 2, 63), (Kind::LISTENER, 2, 63)]
    {
        let objects = s.eventually(kind.name, async || s.tenant.list(kind).await, |all| all.len() == count).await?;
        assert!(objects.iter().all(|object| object.name().len() <= limit), "{objects:#?}");
    }
    s.finish()
}
