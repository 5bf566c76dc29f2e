use std::time::Duration;

use anyhow::Result;
use paddock_sandbox::github::{JobState, RegistrationLimit, RunnerState};
use paddock_sandbox::{Agent, News, eventually};

use crate::client::{Listening, assert_exception};

#[tokio::test]
async fn a_runner_takes_one_job_and_its_registration_ends_with_it() -> Result<()> {
    let l = Listening::start().await?;
    let mut agent = l.connect_runner("a").await?;
    l.github.queue(2, &Listening::jobs().lasting(Duration::from_millis(1)));
    let (mut events, _) = l.receive(5).await?;
    assert_eq!((agent.next().await?, agent.next().await?), (News::JobStarted, News::JobDone));
    events.extend(l.receive(5).await?.0);

    let kinds: Vec<_> = events.iter().map(|event| &event["messageType"]).collect();
    assert_eq!(kinds, ["JobAssigned", "JobAssigned", "JobStarted", "JobCompleted"]);
    assert_eq!(events[3]["runnerName"], "a");
    assert_eq!(events[3]["result"], "succeeded");
    assert_eq!(l.github.runners(), []);
    assert_eq!(l.github.jobs_in(JobState::Assigned).len(), 1);
    assert_eq!(l.remove_runner(1).await?.0, 204);
    Ok(())
}

#[tokio::test]
async fn a_second_use_of_a_jit_config_is_refused_and_recorded() -> Result<()> {
    let l = Listening::start().await?;
    let config = l.jit_config("a").await?;
    drop(Agent::connect(&config).await?);
    assert_eq!(l.github.violations().len(), 0);
    assert!(Agent::connect(&config).await.is_err());
    assert_eq!(l.github.violations(), ["the JIT config of runner a was used again"]);
    Ok(())
}

#[tokio::test]
async fn a_name_is_taken_until_its_runner_is_removed() -> Result<()> {
    let l = Listening::start().await?;
    let mut agent = l.connect_runner("a").await?;
    assert_exception(l.register("a").await?, 409, "AgentExistsException");
    assert_eq!(l.remove_runner(1).await?.0, 204);
    assert_eq!(agent.next().await?, News::Removed);
    assert_eq!(l.register("a").await?.0, 200);
    assert_exception(l.remove_runner(99).await?, 404, "AgentNotFoundException");
    Ok(())
}

#[tokio::test]
async fn a_busy_runner_cannot_be_removed_and_its_death_interrupts_the_job() -> Result<()> {
    let l = Listening::start().await?;
    let agent = l.connect_runner("a").await?;
    l.github.queue(1, &Listening::jobs());
    l.receive(5).await?;
    assert_exception(l.remove_runner(1).await?, 400, "JobStillRunningException");

    drop(agent);
    let interrupted = async || Ok(l.github.jobs_in(JobState::Interrupted));
    eventually("the interruption", interrupted, |jobs| jobs.len() == 1).await?;
    assert_eq!(l.receive(5).await?.0[0]["result"], "failed");
    assert_eq!(l.github.runners()[0].state, RunnerState::Offline);
    assert_eq!(l.remove_runner(1).await?.0, 204);
    Ok(())
}

#[tokio::test]
async fn a_lost_runner_can_stay_busy() -> Result<()> {
    let l = Listening::start().await?;
    l.github.configure(|github| github.lost_runner_timeout = Duration::from_secs(3600));
    let agent = l.connect_runner("a").await?;
    l.github.queue(1, &Listening::jobs());
    l.receive(5).await?;

    drop(agent);
    let interrupted = async || Ok(l.github.jobs_in(JobState::Interrupted));
    eventually("the interruption", interrupted, |jobs| jobs.len() == 1).await?;
    assert_exception(l.remove_runner(1).await?, 400, "JobStillRunningException");
    Ok(())
}

#[tokio::test]
async fn a_forgotten_runner_gets_no_job() -> Result<()> {
    let l = Listening::start().await?;
    let _forgotten = l.connect_runner("a").await?;
    l.github.forget_runner(1)?;
    let job = l.github.queue(1, &Listening::jobs())[0];
    assert_eq!(l.receive(5).await?.1["totalIdleRunners"], 0);

    let _successor = l.connect_runner("b").await?;
    assert_eq!(l.github.job(job).and_then(|job| job.runner).as_deref(), Some("b"));
    l.github.release(job);
    assert_eq!(l.github.jobs_in(JobState::Completed).len(), 1);
    Ok(())
}

#[tokio::test]
async fn registrations_past_the_limit_are_refused() -> Result<()> {
    let l = Listening::start().await?;
    let limit = RegistrationLimit { count: 2, window: Duration::from_secs(3600) };
    l.github.configure(|github| github.registration_limit = Some(limit));
    for (name, expected) in [("a", 200), ("b", 200), ("c", 429)] {
        assert_eq!(l.register(name).await?.0, expected);
    }
    assert_eq!(l.github.scale_sets()[0].peak_runners, 2);
    Ok(())
}
