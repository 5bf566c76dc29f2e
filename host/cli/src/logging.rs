//! The controller's log: one line for each event, whatever text the event holds.

use std::{
    fmt::{self, Write as _},
    io::{self, IsTerminal, Write as _},
};

use clap::{Args, ValueEnum};
use jiff::Timestamp;
use paddock_policy::printable;
use serde_json::Value;
use tracing::{
    Event, Metadata, Subscriber,
    field::{Field, Visit},
    level_filters::LevelFilter,
    span::{Attributes, Id, Record},
    subscriber::Interest,
};
use tracing_subscriber::{
    Layer,
    layer::{Context, SubscriberExt},
    registry::{LookupSpan, SpanRef},
};

const MAX_FIELD_BYTES: usize = 8192;

#[derive(Args)]
pub(crate) struct Logging {
    /// How much to log; the annotation `paddock/log-level: debug` raises it for one scale set
    #[arg(long, value_enum, default_value = "info", ignore_case = true)]
    log_level: Level,
    /// How to write each line
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub(crate) fn start(&self) {
        let level = match self.log_level {
            Level::Debug => LevelFilter::DEBUG,
            Level::Info => LevelFilter::INFO,
            Level::Warn => LevelFilter::WARN,
            Level::Error => LevelFilter::ERROR,
        };
        let lines = Lines { level, format: self.log_format, colour: io::stderr().is_terminal() };
        // It fails only if the log has been started already.
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines)).ok();
    }
}

struct Lines {
    level: LevelFilter,
    format: Format,
    colour: bool,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn register_callsite(&self, site: &'static Metadata<'static>) -> Interest {
        match self.decides_alone(site) {
            Some(true) => Interest::always(),
            Some(false) => Interest::never(),
            None => Interest::sometimes(),
        }
    }

    fn enabled(&self, site: &Metadata<'_>, context: Context<'_, S>) -> bool {
        self.decides_alone(site).unwrap_or_else(|| of_span(context.lookup_current(), "debug") == Some(true.into()))
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::DEBUG)
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        context.span(id).inspect(|span| span.extensions_mut().insert(fields));
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if let Some(span) = context.span(id)
            && let Some(fields) = span.extensions_mut().get_mut::<Fields>()
        {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let scale_set = fields.take("scale_set").or_else(|| of_span(context.event_span(event), "scale_set"));
        let message = fields.take("message").unwrap_or_else(|| "".into());
        let (time, level) = (format!("{:.3}", Timestamp::now()), *event.metadata().level());
        let line = match self.format {
            Format::Text => text(&time, &self.painted(level), scale_set, &message, fields),
            Format::Json => json(&time, level, scale_set, message, fields),
        };
        // There is nowhere to report that the log cannot be written.
        io::stderr().write_all(line.as_bytes()).ok();
    }
}

impl Lines {
    /// `None` where it depends on the scale set.
    fn decides_alone(&self, site: &Metadata<'_>) -> Option<bool> {
        // Libraries stay silent at any level: they log bodies and URLs, which can hold secrets.
        if !site.target().starts_with("paddock") {
            return Some(false);
        }
        (site.is_span() || *site.level() <= self.level).then_some(true)
    }

    fn painted(&self, level: tracing::Level) -> String {
        match level {
            tracing::Level::ERROR if self.colour => format!("\x1b[31m{level:>5}\x1b[0m"),
            tracing::Level::WARN if self.colour => format!("\x1b[33m{level:>5}\x1b[0m"),
            _ => format!("{level:>5}"),
        }
    }
}

/// A field of the span, or of the nearest around it that has one.
fn of_span<'a, S: LookupSpan<'a>>(span: Option<SpanRef<'a, S>>, name: &str) -> Option<Value> {
    span?.scope().find_map(|span| {
        let extensions = span.extensions();
        extensions.get::<Fields>()?.0.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
    })
}

fn text(time: &str, level: &str, scale_set: Option<Value>, message: &Value, fields: Fields) -> String {
    let mut line = format!("{time} {level} ");
    if let Some(Value::String(scale_set)) = scale_set {
        write!(line, "[{scale_set}] ").ok();
    }
    line.push_str(message.as_str().unwrap_or_default());
    let is_word = |text: &&str| !text.is_empty() && !text.contains([' ', '"', '=', '\\']);
    for (name, value) in fields.0 {
        match value.as_str().filter(is_word) {
            Some(word) => write!(line, " {name}={word}"),
            None => write!(line, " {name}={value}"),
        }
        .ok();
    }
    line + "\n"
}

fn json(time: &str, level: tracing::Level, scale_set: Option<Value>, message: Value, fields: Fields) -> String {
    let mut line = format!(r#"{{"timestamp":"{time}","level":"{level}""#);
    let scale_set = scale_set.map(|scale_set| ("scale_set", scale_set));
    for (name, value) in scale_set.into_iter().chain([("message", message)]).chain(fields.0) {
        write!(line, r#","{name}":{value}"#).ok();
    }
    line + "}\n"
}

/// Made printable in JSON too, as people decode it straight onto a terminal.
#[derive(Default)]
struct Fields(Vec<(&'static str, Value)>);

impl Fields {
    fn put(&mut self, field: &Field, value: impl Into<Value>) {
        self.take(field.name());
        self.0.push((field.name(), value.into()));
    }

    fn take(&mut self, name: &str) -> Option<Value> {
        let at = self.0.iter().position(|(known, _)| *known == name)?;
        Some(self.0.remove(at).1)
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.put(field, printable(value, MAX_FIELD_BYTES));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.put(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.put(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.put(field, value);
    }
}
