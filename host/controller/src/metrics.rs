//! The controller's Prometheus metrics. Their names and labels are public.

use jiff::Timestamp;
use paddock_api::meta::ObjectMeta;
use paddock_policy::{Record, Snapshot};
use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Default)]
pub struct Metrics {
    registry: Registry,
    policy_calls: Family<Labels<2>, Counter>,
    policy_fuel: Family<Labels<2>, Counter>,
    policy_failures: Family<Labels<3>, Counter>,
    policy_refusals: Family<Labels<1>, Counter>,
    policies_refused: Gauge,
    driver_restarts: Counter,
    last_good_poll: Family<Labels<2>, Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self::default();
        let registry = metrics.registry.sub_registry_with_prefix("paddock");
        registry.register("policy_calls", "Calls of a policy's hook", metrics.policy_calls.clone());
        registry.register("policy_fuel", "Fuel that a policy's hook has used", metrics.policy_fuel.clone());
        registry.register("policy_failures", "Failed calls of a policy's hook", metrics.policy_failures.clone());
        registry.register("policy_refusals", "Policy configs that were refused", metrics.policy_refusals.clone());
        registry.register("policies_refused", "1 while the policy files are refused", metrics.policies_refused.clone());
        registry.register("task_restarts", "Restarts of a scale set's task", metrics.driver_restarts.clone());
        registry.register(
            "last_good_poll_timestamp_seconds",
            "When GitHub last answered a scale set's poll",
            metrics.last_good_poll.clone(),
        );
        metrics
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut encoded = String::new();
        text::encode(&mut encoded, &self.registry)?;
        Ok(encoded)
    }

    pub(crate) fn policy_asked(&self, record: &Record) {
        for policy in &record.policies {
            let labels = [("policy", policy.name.clone()), ("hook", record.hook.to_string())];
            self.policy_calls.get_or_create(&labels).inc();
            self.policy_fuel.get_or_create(&labels).inc_by(policy.usage.fuel);
            if let Some(failure) = &policy.failure {
                let [policy, hook] = labels;
                self.policy_failures.get_or_create(&[policy, hook, ("kind", failure.kind.to_string())]).inc();
            }
        }
    }

    pub(crate) fn policies_loaded(&self, snapshot: &Snapshot) {
        self.policies_refused.set(snapshot.refusal.is_some().into());
        if let Some(refusal) = &snapshot.refusal {
            self.policy_refusals.get_or_create(&[("kind", refusal.kind.to_string())]).inc();
        }
    }

    /// `None` ends the series of a scale set that this process no longer serves.
    pub(crate) fn polled(&self, scale_set: &ObjectMeta, time: Option<Timestamp>) {
        let labels = [("namespace", scale_set.namespace.clone()), ("name", scale_set.name.clone())];
        if let Some(time) = time {
            self.last_good_poll.get_or_create(&labels).set(time.as_second());
        } else {
            self.last_good_poll.remove(&labels);
        }
    }

    pub(crate) fn driver_restarted(&self) {
        self.driver_restarts.inc();
    }
}
