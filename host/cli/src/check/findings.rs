//! What was found, and how it is printed.

use std::process::ExitCode;

use paddock_policy::printable;
use serde_json::json;

use crate::terminal::{print, say};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy)]
pub(super) enum Topic {
    Crds,
    Spec,
    Controller,
    Rights,
    Credentials,
    RunnerGroup,
    Policies,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Ok,
    Warning,
    Failed,
    Skipped,
}

/// Unless all is well, the message gives the cause and the remedy.
pub(super) struct Finding {
    topic: Topic,
    verdict: Verdict,
    message: String,
}

pub(super) struct Section {
    /// `NAMESPACE/NAME`, or `None` for what concerns the whole cluster.
    pub(super) scale_set: Option<String>,
    pub(super) findings: Vec<Finding>,
}

pub(super) struct Report {
    pub(super) sections: Vec<Section>,
    /// Where scale sets were looked for.
    pub(super) scope: String,
}

impl Topic {
    fn name(self) -> &'static str {
        match self {
            Self::Crds => "crds",
            Self::Spec => "spec",
            Self::Controller => "controller",
            Self::Rights => "rights",
            Self::Credentials => "credentials",
            Self::RunnerGroup => "runner-group",
            Self::Policies => "policies",
        }
    }
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        }
    }
}

impl Finding {
    pub(super) fn ok(topic: Topic, message: impl AsRef<str>) -> Self {
        Self::new(topic, Verdict::Ok, message.as_ref())
    }

    pub(super) fn warning(topic: Topic, message: impl AsRef<str>) -> Self {
        Self::new(topic, Verdict::Warning, message.as_ref())
    }

    pub(super) fn failed(topic: Topic, message: impl AsRef<str>) -> Self {
        Self::new(topic, Verdict::Failed, message.as_ref())
    }

    pub(super) fn skipped(topic: Topic, message: impl AsRef<str>) -> Self {
        Self::new(topic, Verdict::Skipped, message.as_ref())
    }

    fn new(topic: Topic, verdict: Verdict, message: &str) -> Self {
        Self { topic, verdict, message: format!("{}.", printable(message, 1900).trim_end_matches('.')) }
    }
}

impl Report {
    pub(super) fn print(&self, format: Format) -> ExitCode {
        match format {
            Format::Text => self.print_text(),
            Format::Json => self.print_json(),
        }
        if self.count(Verdict::Failed) == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.sections.iter().flat_map(|section| &section.findings).filter(|found| found.verdict == verdict).count()
    }

    fn print_text(&self) {
        for Section { scale_set, findings } in &self.sections {
            say(scale_set.as_deref().unwrap_or("cluster"));
            for Finding { topic, verdict, message } in findings {
                say(&format!("  {:7}  {:12}  {message}", verdict.name(), topic.name()));
            }
            say("");
        }
        if self.sections.iter().all(|section| section.scale_set.is_none()) {
            say(&format!("There is no scale set in {}.", self.scope));
        }
        let counts = [Verdict::Ok, Verdict::Warning, Verdict::Failed, Verdict::Skipped];
        say(&counts.map(|verdict| format!("{}: {}", verdict.name(), self.count(verdict))).join(", "));
    }

    fn print_json(&self) {
        let findings = self.sections.iter().flat_map(|section| {
            section.findings.iter().map(|Finding { topic, verdict, message }| {
                json!({"scaleSet": section.scale_set, "check": topic.name(), "result": verdict.name(), "message": message})
            })
        });
        let report = json!({"passed": self.count(Verdict::Failed) == 0, "findings": findings.collect::<Vec<_>>()});
        // A closed pipe leaves the exit code to tell.
        print(&format!("{report:#}\n")).ok();
    }
}
