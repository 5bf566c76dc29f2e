use anyhow::Result;
use paddock_sandbox::eventually;
use paddock_sandbox::github::{Endpoint, Fault, GitHub};
use serde_json::Value;

use crate::client::{Listening, http, registration_url};

#[tokio::test]
async fn faults_hit_only_their_endpoint_and_are_used_up_in_order() -> Result<()> {
    let l = Listening::start().await?;
    l.github.fail_next(2, Endpoint::Poll, Fault::Status(502));
    l.github.fail_next(1, Endpoint::Poll, Fault::EmptyOk);
    assert_eq!(l.register("a").await?.0, 200);
    for expected in [502, 502, 200, 202] {
        assert_eq!(l.poll(0, 1).await?.0, expected);
    }
    let logged: Vec<_> = l.github.calls_to(Endpoint::Poll).iter().map(|call| call.status).collect();
    assert_eq!(logged, [502, 502, 200, 202].map(Some));
    Ok(())
}

#[tokio::test]
async fn a_cut_call_has_no_effect_and_one_that_loses_its_reply_does() -> Result<()> {
    let l = Listening::start().await?;
    l.github.fail_next(1, Endpoint::GenerateJitConfig, Fault::Cut);
    l.github.fail_next(1, Endpoint::GenerateJitConfig, Fault::LoseReply);
    assert!(l.register("cut").await.is_err());
    assert!(l.register("lost").await.is_err());
    let names: Vec<_> = l.github.runners().into_iter().map(|runner| runner.name).collect();
    assert_eq!(names, ["lost"]);
    Ok(())
}

#[tokio::test]
async fn a_hanging_call_delays_no_other_and_breaks_on_healing() -> Result<()> {
    let l = Listening::start().await?;
    l.github.fail(Endpoint::RemoveRunner, Fault::Hang);
    let meanwhile = async {
        let calls = async || Ok(l.github.calls_to(Endpoint::RemoveRunner));
        eventually("the call", calls, |calls| !calls.is_empty()).await?;
        let (status, _) = l.register("a").await?;
        l.github.heal();
        anyhow::Ok(status)
    };
    let (hung, status) = tokio::join!(l.remove_runner(1), meanwhile);
    assert!(hung.is_err());
    assert_eq!(status?, 200);
    Ok(())
}

#[tokio::test]
async fn nothing_answers_while_github_is_down() -> Result<()> {
    let l = Listening::start().await?;
    l.github.go_down();
    assert!(l.poll(0, 1).await.is_err() && l.register("a").await.is_err());
    l.github.heal();
    assert_eq!(l.poll(0, 1).await?, (202, Value::Null));
    Ok(())
}

#[tokio::test]
async fn a_reply_can_carry_retry_after_and_a_byte_order_mark() -> Result<()> {
    let github = GitHub::start().await?;
    github.configure(|github| github.byte_order_mark = true);
    github.fail(Endpoint::RegistrationToken, Fault::RetryAfter { status: 429, seconds: 7 });
    let reply = http()?.post(registration_url(&github, "orgs/acme")).send().await?;
    assert_eq!((reply.status().as_u16(), reply.headers()["retry-after"].to_str()?), (429, "7"));
    assert!(reply.bytes().await?.starts_with("\u{feff}{".as_bytes()));
    Ok(())
}
