//! One scale set's requests to GitHub. Its author chooses the server, so no label's value is the server's own.

use std::collections::BTreeMap;

use paddock_github::{ErrorKind, Exchange, RateLimit};

use super::{
    catalog,
    exposition::{Histogram, Labels, Page},
};

const CODES: [&str; 16] =
    ["200", "201", "202", "204", "400", "401", "403", "404", "407", "409", "422", "429", "500", "502", "503", "504"];
const RESOURCES: [&str; 2] = ["core", "actions_runner_registration"];

pub(super) struct Requests {
    /// By operation and code.
    counts: BTreeMap<(&'static str, &'static str), u64>,
    duration: Histogram,
    rate_limited: u64,
    /// By resource.
    limits: BTreeMap<&'static str, RateLimit>,
}

impl Default for Requests {
    fn default() -> Self {
        let duration = Histogram::new(catalog::REQUEST_BUCKETS);
        Self { counts: BTreeMap::new(), duration, rate_limited: 0, limits: BTreeMap::new() }
    }
}

impl Requests {
    pub(super) fn count(&mut self, exchange: Exchange) {
        let among =
            |known: &[&'static str], given: &str| known.iter().copied().find(|it| *it == given).unwrap_or("other");
        let code = exchange.status.map_or("none", |status| among(&CODES, &status.to_string()));
        *self.counts.entry((exchange.operation, code)).or_default() += 1;
        if let Some(duration) = exchange.duration {
            self.duration.observe(duration.as_secs_f64());
        }
        self.rate_limited += u64::from(exchange.failure == Some(ErrorKind::RateLimited));
        if let Some(limit) = exchange.rate_limit {
            self.limits.insert(among(&RESOURCES, &limit.resource), limit);
        }
    }

    pub(super) fn write(&self, page: &mut Page, labels: &Labels) {
        for (&(operation, code), count) in &self.counts {
            page.value(catalog::REQUESTS, &labels.with([("operation", operation), ("code", code)]), count);
        }
        page.histogram(catalog::REQUEST_DURATION, labels, &self.duration);
        page.value(catalog::RATE_LIMITED, labels, self.rate_limited);
        for (&resource, limit) in &self.limits {
            let labels = labels.with([("resource", resource)]);
            page.value(catalog::RATE_LIMIT, &labels, limit.limit);
            page.value(catalog::RATE_LIMIT_REMAINING, &labels, limit.remaining);
            page.value(catalog::RATE_LIMIT_RESET, &labels, limit.reset.as_second());
        }
    }
}
