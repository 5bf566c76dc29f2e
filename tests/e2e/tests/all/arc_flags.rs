//! `paddock run` takes ARC's command line, and shells complete its own.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{JobState, Kind, Object, Port, Scenario, Setup, paddock_binary};
use tokio::process::Command;

/// Every flag of ARC's controller from 0.9 on that has no effect here, in each of Go's spellings.
const UNNEEDED: &str = "--auto-scaling-runner-set-only --auto-scaler-image-pull-secrets=a \
    --auto-scaler-image-pull-secrets=b --listener-metrics-addr=0 --listener-metrics-endpoint= -pprof-addr :6060 \
    -runner-max-concurrent-reconciles=2 --k8s-client-rate-limiter-qps -1 --k8s-client-rate-limiter-burst=30 \
    --workqueue-rate-limiter=typed_rate_limiter -sync-period 1m --update-strategy=eventual -port=0 \
    -common-runner-labels a=b,c=d -default-scale-down-delay=10m -docker-gid 1001 -docker-image=dind \
    -docker-registry-mirror=mirror -runner-image=runner -runner-image-pull-secret=a -runner-status-update-hook=T \
    -github-app-id=1 -github-app-installation-id=2 -github-app-private-key=hunter2 -github-basicauth-password hunter2 \
    -github-basicauth-username=u -github-enterprise-url=e -github-token=hunter2 -github-upload-url=u -github-url=g \
    -runner-github-url=r";

#[tokio::test]
async fn each_flag_has_its_effect_or_a_warning() -> Result<()> {
    let s = Scenario::prepare("arc-flags", Setup::default()).await?;
    let second = paddock_e2e::Tenant::create(&s.kube, &format!("{}-2", s.tenant.namespace())).await?;
    second.apply(&s.manifest("elsewhere")).await?;
    let metrics = Port::reserve()?;
    let effective = format!(
        "-kubeconfig kubeconfig -metrics-addr {metrics} -health-probe-bind-address= -log-level=error -log-level -2 \
         -log-format json -enable-leader-election=0 -leader-election-id=arc -watch-single-namespace {} \
         -exclude-label-propagation-prefix argocd. -exclude-label-propagation-prefix=flux.",
        second.namespace()
    );
    s.controller.env("KUBECONFIG", "missing");
    s.controller.args(UNNEEDED.split_whitespace()).args(effective.split_whitespace()).start()?;

    s.tenant.apply(&s.manifest("ci").min(1).label("argocd.x/a", "1").label("flux.x/a", "1").label("team", "1")).await?;
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(1, JobState::Completed).await?;
    let listener = s.children(1, Kind::LISTENER, "ci").await?.remove(0);
    assert_eq!(["argocd.x/a", "flux.x/a", "team"].map(|key| listener.label(key)), [None, None, Some("1")]);
    s.condition(&second, "elsewhere", "Ready", |ready| ready.is_false()).await?;
    assert!(s.metrics(&metrics).await?.contains("paddock_"));

    let logs = s.controller.logs();
    assert!(logs.lines().all(|line| line.starts_with('{')) && logs.contains("\"DEBUG\""), "{logs}");
    assert!(!logs.contains("hunter2"));
    let flags = UNNEEDED.split_whitespace().filter(|word| word.starts_with('-') && *word != "-1");
    for flag in flags.filter_map(|word| word.trim_start_matches('-').split('=').next()) {
        assert_eq!(logs.matches(&format!("--{flag} is not needed")).count(), 1, "{flag}");
    }
    s.finish()
}

#[tokio::test]
async fn bash_completes_commands_flags_and_values() -> Result<()> {
    let complete = async |line: &str| {
        let script = format!(
            "source <(\"$0\" completions bash); COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _paddock paddock \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        let output = Command::new("bash").args(["-c", &script]).arg(paddock_binary()?).output().await?;
        anyhow::Ok(String::from_utf8([output.stdout, output.stderr].concat())?.trim().to_owned())
    };
    assert_eq!(complete("paddock st").await?, "status");
    assert_eq!(complete("paddock status --w").await?, "--watch");
    assert_eq!(complete("paddock status -o j").await?, "json");
    assert_eq!(complete("paddock run --po").await?, "--policy-config", "ARC's --port is not offered");
    Ok(())
}
