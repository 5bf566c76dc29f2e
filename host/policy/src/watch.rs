//! Decides, poll by poll, when the files on disk give a new snapshot.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::files::Files;
use crate::{Chain, LoadError, Options, Refusal, Snapshot};

pub(crate) struct Watch {
    path: PathBuf,
    options: Options,
    /// How long one poll waits for the compiler. It is short, so that a slow module does not
    /// delay the edit that replaces it.
    patience: Duration,
    /// How long a module may compile before it is reported.
    deadline: Duration,
    last: Snapshot,
    /// The digest of the files at the last poll, and when it was first seen.
    seen: String,
    since: Instant,
    /// Whether those files have had their final answer.
    judged: bool,
}

impl Watch {
    pub(crate) fn start(path: PathBuf, options: Options, patience: Duration, deadline: Duration) -> (Self, Snapshot) {
        let (files, since) = (Files::read_settled(&path), Instant::now());
        let result = files.chain(&options, deadline);
        let last = Snapshot::default();
        let mut watch = Self { path, options, patience, deadline, last, seen: files.digest, since, judged: false };
        let first = watch.conclude(result).unwrap_or_default();
        (watch, first)
    }

    /// The next snapshot, if there is news.
    pub(crate) fn poll(&mut self) -> Option<Snapshot> {
        let files = Files::read(&self.path);
        if files.digest != self.seen {
            // A file caught half written can be a valid config with fewer policies.
            (self.seen, self.since, self.judged) = (files.digest, Instant::now(), false);
            return None;
        }
        if self.judged {
            return None;
        }
        match files.chain(&self.options, self.patience) {
            Err(error) if error.pending && self.since.elapsed() < self.deadline => None,
            result => self.conclude(result),
        }
    }

    fn conclude(&mut self, result: Result<Chain, LoadError>) -> Option<Snapshot> {
        self.judged = !result.as_ref().is_err_and(|error| error.pending);
        let next = match result {
            Ok(chain) => Snapshot { chain: Some(Arc::new(chain)), refusal: None },
            Err(LoadError { kind, message, .. }) => Snapshot {
                chain: self.last.chain.clone(),
                refusal: Some(Refusal { digest: self.seen.clone(), kind, message }),
            },
        };
        let last = std::mem::replace(&mut self.last, next.clone());
        (next.digest() != last.digest() || next.refusal != last.refusal).then_some(next)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{FailureKind, Module};

    const FLUX: &str = "policies: [builtin: flux]";

    fn watching(deadline: Duration) -> (tempfile::TempDir, Watch) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("policies.yaml");
        fs::write(&path, FLUX).unwrap();
        (directory, Watch::start(path, Options::default(), Duration::ZERO, deadline).0)
    }

    /// Writes the config, and polls as often as a change takes.
    fn edit(watch: &mut Watch, config: &str) -> Option<Snapshot> {
        fs::write(&watch.path, config).unwrap();
        assert!(watch.poll().is_none());
        watch.poll()
    }

    /// Switches to a module that no other test has compiled.
    fn deploy_new_module(watch: &mut Watch, mark: u8) -> (Vec<u8>, Option<Snapshot>) {
        let custom_section = [0, 2, 1, mark];
        let module = [crate::builtin::component("flux").unwrap(), &custom_section].concat();
        fs::write(watch.path.with_file_name("site.wasm"), &module).unwrap();
        (module, edit(watch, "policies: [{name: site, module: site.wasm}]"))
    }

    fn last_policy(snapshot: Option<Snapshot>) -> String {
        snapshot.unwrap().chain.unwrap().policies().last().unwrap().name().into()
    }

    #[test]
    fn a_file_caught_half_written_and_a_new_comment_are_no_news() {
        let (_directory, mut watch) = watching(Duration::MAX);
        fs::write(&watch.path, "").unwrap();
        assert!(watch.poll().is_none());
        assert!(edit(&mut watch, &format!("{FLUX} # why")).is_none());
        assert_eq!(last_policy(edit(&mut watch, "")), "default");
        assert!(watch.poll().is_none());
    }

    #[test]
    fn a_module_that_is_still_compiling_does_not_hold_up_the_next_edit() {
        let (_directory, mut watch) = watching(Duration::MAX);
        assert!(deploy_new_module(&mut watch, b'a').1.is_none());
        assert_eq!(last_policy(edit(&mut watch, "policies: [builtin: argocd]")), "argocd");
    }

    #[test]
    fn a_module_past_the_deadline_is_refused_and_then_taken_when_it_is_ready() {
        let (_directory, mut watch) = watching(Duration::ZERO);
        let (module, refused) = deploy_new_module(&mut watch, b'b');
        assert_eq!(refused.clone().unwrap().refusal.unwrap().kind, FailureKind::CompileTime);
        assert_eq!(last_policy(refused), "flux");
        Module::load_within(&module, Duration::MAX).unwrap();
        assert_eq!(last_policy(watch.poll()), "site");
    }
}
