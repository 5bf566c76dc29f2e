//! `paddock run`: starts the controller, and stops it on a signal.

use std::{
    env,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Context as _;
use axum::Router;
use clap::Args;
use paddock_controller::{
    Context, Controller, Election, Policies, RegistrationLimit, cluster::kubernetes::Kubernetes,
    github::https::Clients, metrics::Metrics, server, tenancy::Tenancy,
};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use crate::{arc_flags::ArcFlags, leadership::Leadership, logging::Logging, tenancy::TenancyFlags};

#[derive(Args)]
pub(crate) struct Run {
    /// The policies to run after `default`; reloaded when it or its modules change
    #[arg(long, value_name = "FILE")]
    policy_config: Option<PathBuf>,
    /// The kubeconfig to use [default: KUBECONFIG, or the pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<String>,
    /// Serve only this namespace; can be repeated [default: all]
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', alias = "watch-single-namespace")]
    watch_namespace: Vec<String>,
    /// Copy no label whose key starts with this to a scale set's children; can be repeated
    #[arg(long, value_name = "PREFIX")]
    exclude_label_propagation_prefix: Vec<String>,
    /// Serve /metrics at HOST:PORT or :PORT; 0 for off
    #[arg(long, value_name = "ADDRESS", default_value = "0")]
    metrics_addr: String,
    /// How many combinations of label values each job metric of a scale set may have; further jobs share one
    #[arg(long, value_name = "COUNT", default_value_t = paddock_controller::metrics::DEFAULT_MAX_LABEL_SETS)]
    metrics_max_label_sets: usize,
    /// Serve /healthz and /readyz at HOST:PORT or :PORT; 0 for off
    #[arg(long, value_name = "ADDRESS", default_value = "0")]
    health_probe_bind_address: String,
    /// The runners to register for each repository, organisation or enterprise; or off [default: 1500/5m]
    #[arg(long, value_name = "COUNT/DURATION")]
    registration_limit: Option<RegistrationLimit>,
    #[command(flatten)]
    tenancy: TenancyFlags,
    #[command(flatten)]
    leadership: Leadership,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    arc_flags: ArcFlags,
}

impl Run {
    pub(crate) async fn run(self) -> anyhow::Result<ExitCode> {
        self.logging.start();
        self.arc_flags.warn();
        let shutdown = shutdown_on_signal()?;
        let metrics = Arc::new(Metrics::with_max_label_sets(self.metrics_max_label_sets));
        let ready = Arc::new(AtomicBool::new(false));
        serve("--metrics-addr", &self.metrics_addr, server::metrics(Arc::clone(&metrics))).await?;
        let pulse = server::Pulse::default();
        let probes = server::probes(Arc::clone(&ready), pulse.clone());
        serve("--health-probe-bind-address", &self.health_probe_bind_address, probes).await?;

        let client = match self.kubeconfig.as_deref().filter(|file| !file.is_empty()) {
            Some(file) => paddock_controller::cluster::kubernetes::connect_by(file.as_ref()).await?,
            None => paddock_controller::connect(None).await?,
        };
        let instance = env::var("HOSTNAME").unwrap_or_else(|_| "paddock".into());
        if shutdown.run_until_cancelled(crate::schemas::await_upgrade(&client)).await.is_none() {
            return Ok(ExitCode::SUCCESS);
        }
        let election = self.leadership.election(&client, &instance)?;
        let cluster = Kubernetes::new(client).during(election.as_ref().map(Election::term));
        let mut context = self.context(cluster, instance, metrics)?;
        context.lease = election.as_ref().map(Election::lease);
        tracing::info!(version = env!("CARGO_PKG_VERSION"), namespaces = ?context.namespaces, "starting");

        let set_ready = || ready.store(true, Ordering::Release);
        // The cache is filled only now, so that it holds all that the last leader wrote.
        let act = async {
            if let Some(controller) = shutdown.run_until_cancelled(Controller::observe(context)).await {
                set_ready();
                controller.with_pulse(pulse).run(shutdown.clone()).await;
            }
        };
        match election {
            None => act.await,
            Some(mut election) => {
                if shutdown.run_until_cancelled(election.win(set_ready)).await.is_some() {
                    tokio::select! {
                        biased;
                        () = election.hold() => anyhow::bail!("the Lease is lost, so another controller may be acting; stopping"),
                        () = act => {}
                    }
                }
                election.resign().await;
            }
        }
        tracing::info!("stopped");
        Ok(ExitCode::SUCCESS)
    }

    fn context(self, cluster: Kubernetes, instance: String, metrics: Arc<Metrics>) -> anyhow::Result<Context> {
        let options = paddock_policy::Options { denied_label_prefixes: self.exclude_label_propagation_prefix };
        let policies = tokio::task::block_in_place(|| Policies::load(self.policy_config, options, &metrics))?;
        let mut namespaces: Vec<String> = self.watch_namespace.iter().map(|name| name.trim().into()).collect();
        namespaces.retain(|name| !name.is_empty());
        namespaces.sort();
        namespaces.dedup();
        if let Some(wrong) = namespaces.iter().find(|name| !paddock_api::names::is_subdomain(name)) {
            anyhow::bail!("--watch-namespace {wrong:?} is not the name of a namespace");
        }
        Ok(Context {
            cluster: Arc::new(cluster),
            github: Arc::new(Clients::default()),
            policies,
            tenancy: Arc::new(Tenancy {
                registration_limit: self.registration_limit.unwrap_or_default(),
                ..self.tenancy.load()?
            }),
            clock: Arc::new(jiff::Timestamp::now),
            metrics,
            namespaces,
            shard: self.leadership.shard()?,
            instance,
            lease: None,
            seed: fastrand::u64(..),
        })
    }
}

pub(crate) fn shutdown_on_signal() -> anyhow::Result<CancellationToken> {
    let shutdown = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, shutdown) = (signal(kind).context("cannot listen for signals")?, shutdown.clone());
        tokio::spawn(async move {
            signals.recv().await;
            shutdown.cancel();
        });
    }
    Ok(shutdown)
}

async fn serve(flag: &str, address: &str, routes: Router) -> anyhow::Result<()> {
    let bound = match address.strip_prefix(':').map(str::parse::<u16>) {
        _ if matches!(address, "" | "0") => return Ok(()),
        // As in Go, a bare port means every address, with IPv6 where the host has it.
        Some(Ok(port)) => {
            let anywhere = [SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)), (Ipv4Addr::UNSPECIFIED, port).into()];
            TcpListener::bind(anywhere.as_slice()).await
        }
        _ => TcpListener::bind(address).await,
    };
    let listener =
        bound.with_context(|| format!("cannot listen on {flag} {address:?}; give a free HOST:PORT or :PORT"))?;
    tracing::info!(address = %listener.local_addr()?, "serving {flag}");
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}
