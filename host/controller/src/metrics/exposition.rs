//! Writes samples in Prometheus's two text formats.
//!
//! A client library would not do: each scale set chooses its own labels and buckets for one and the same metric, and
//! bounds have to read `le="1"`, as ARC's do, for Prometheus 2 to take them for the same series.

use std::{
    collections::BTreeMap,
    fmt::{Display, Write},
    sync::Arc,
};

use paddock_policy::printable;

const MAX_LABEL_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    OpenMetrics,
}

impl Format {
    /// The one that an `Accept` header prefers. Every scraper reads the old one.
    pub fn accepted(header: &str) -> Self {
        let quality = |wanted: &str| {
            let offers = header.split(',').filter_map(|offer| {
                let mut parts = offer.split(';').map(str::trim);
                parts.next().filter(|kind| kind.eq_ignore_ascii_case(wanted))?;
                Some(parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0))
            });
            offers.fold(0.0, f32::max)
        };
        if quality("application/openmetrics-text") > quality("text/plain") { Self::OpenMetrics } else { Self::Text }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Text => "text/plain; version=0.0.4; charset=utf-8",
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Counter,
    Gauge,
    Histogram,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Metric {
    pub(super) kind: Kind,
    /// A counter's ends in `_total`.
    pub(super) name: &'static str,
    pub(super) help: &'static str,
}

pub(super) const fn counter(name: &'static str, help: &'static str) -> Metric {
    Metric { kind: Kind::Counter, name, help }
}

pub(super) const fn gauge(name: &'static str, help: &'static str) -> Metric {
    Metric { kind: Kind::Gauge, name, help }
}

pub(super) const fn histogram(name: &'static str, help: &'static str) -> Metric {
    Metric { kind: Kind::Histogram, name, help }
}

/// A series' labels, as they are written. Any text is safe to give as a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Labels(String);

impl Labels {
    pub(super) fn of<'a>(pairs: impl IntoIterator<Item = (&'static str, &'a str)>) -> Self {
        Self::default().with(pairs)
    }

    pub(super) fn with<'a>(&self, pairs: impl IntoIterator<Item = (&'static str, &'a str)>) -> Self {
        let mut text = self.0.clone();
        for (name, value) in pairs {
            let value = printable(value, MAX_LABEL_BYTES).replace('\\', r"\\").replace('"', "\\\"");
            let comma = if text.is_empty() { "" } else { "," };
            text.extend([comma, name, "=\"", &value, "\""]);
        }
        Self(text)
    }
}

/// Counts observations. With no bounds it serves as a counter.
#[derive(Clone, Debug)]
pub(super) struct Histogram {
    bounds: Arc<[f64]>,
    /// Those at or below each bound.
    within: Vec<u64>,
    count: u64,
    sum: f64,
}

impl Histogram {
    /// `bounds` ascend.
    pub(super) fn new(bounds: impl Into<Arc<[f64]>>) -> Self {
        let bounds = bounds.into();
        Self { within: vec![0; bounds.len()], bounds, count: 0, sum: 0.0 }
    }

    /// Two clocks that disagree can make a duration negative, and a sum must never fall.
    pub(super) fn observe(&mut self, value: f64) {
        let value = value.max(0.0);
        for (bound, within) in self.bounds.iter().zip(&mut self.within) {
            *within += u64::from(value <= *bound);
        }
        self.count += 1;
        self.sum += value;
    }
}

/// One scrape. It keeps each metric's samples together, whichever scale set they come from.
#[derive(Default)]
pub(super) struct Page(BTreeMap<&'static str, (Metric, String)>);

impl Page {
    pub(super) fn value(&mut self, metric: Metric, labels: &Labels, value: impl Display) {
        let (samples, name) = (self.samples(metric), metric.name);
        match labels.0.as_str() {
            "" => writeln!(samples, "{name} {value}"),
            labels => writeln!(samples, "{name}{{{labels}}} {value}"),
        }
        .ok();
    }

    /// `labels` are not empty.
    pub(super) fn histogram(&mut self, metric: Metric, labels: &Labels, histogram: &Histogram) {
        let Histogram { bounds, within, count, sum } = histogram;
        if metric.kind == Kind::Counter {
            return self.value(metric, labels, count);
        }
        let (samples, name, labels) = (self.samples(metric), metric.name, &labels.0);
        for (bound, within) in bounds.iter().zip(within) {
            writeln!(samples, "{name}_bucket{{{labels},le=\"{bound}\"}} {within}").ok();
        }
        writeln!(samples, "{name}_bucket{{{labels},le=\"+Inf\"}} {count}").ok();
        writeln!(samples, "{name}_sum{{{labels}}} {sum}\n{name}_count{{{labels}}} {count}").ok();
    }

    fn samples(&mut self, metric: Metric) -> &mut String {
        &mut self.0.entry(metric.name).or_insert_with(|| (metric, String::new())).1
    }

    pub(super) fn finish(self, format: Format) -> String {
        let mut text = String::new();
        for (Metric { kind, name, help }, samples) in self.0.into_values() {
            let (kind, family) = match (kind, format) {
                (Kind::Counter, Format::OpenMetrics) => ("counter", name.trim_end_matches("_total")),
                (Kind::Counter, Format::Text) => ("counter", name),
                (Kind::Gauge, _) => ("gauge", name),
                (Kind::Histogram, _) => ("histogram", name),
            };
            write!(text, "# HELP {family} {help}\n# TYPE {family} {kind}\n{samples}").ok();
        }
        if format == Format::OpenMetrics {
            text.push_str("# EOF\n");
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scraper_gets_the_format_that_it_prefers() {
        for (accept, format) in [
            ("", Format::Text),
            ("*/*", Format::Text),
            ("application/openmetrics-text; version=0.0.1,text/plain;version=0.0.4;q=0.5", Format::OpenMetrics),
            ("application/openmetrics-text;q=0.2, text/plain;q=0.3", Format::Text),
            ("application/openmetrics-text;q=0", Format::Text),
        ] {
            assert_eq!(Format::accepted(accept), format, "{accept}");
        }
    }
}
