//! That the benchmark runs and counts. No figure of speed or memory is judged here.

use anyhow::{Context, Result};
use paddock_e2e::{Scratch, items, paddock_binary};
use serde_json::Value;
use tokio::process::Command;

#[tokio::test]
async fn a_small_benchmark_reports_what_it_ran_and_no_more() -> Result<()> {
    let output = Scratch::new()?;
    let mut bench = Command::new(paddock_binary()?.with_file_name("paddock-sandbox"));
    bench.args(["bench", "--runs=1", "--percent=2", "--only=burst,writes,jobs", "--output"]).arg(output.path());
    let ran = bench.kill_on_drop(true).output().await?;
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));

    let report: Value = serde_json::from_slice(&std::fs::read(output.path().join("bench.json"))?)?;
    let measured = |what: &str| {
        let target = items(&report["targets"]).find(|target| target["what"] == what);
        target.map(|target| target["measured"].as_f64()).with_context(|| format!("no {what:?} in {report:#}"))
    };
    assert!(measured("Burst: times the floor")?.is_some());
    assert_eq!(measured("Burst: times faster than ARC at its defaults")?, None);
    // Three objects are created and deleted, the last by the garbage collector.
    assert!(measured("Burst: writes for each job")? >= Some(6.0), "{report:#}");
    assert_eq!(std::fs::read_to_string(output.path().join("burst.svg"))?.matches("<polyline").count(), 2);
    Ok(())
}
