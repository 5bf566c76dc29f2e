//! The commands that the docs tell a user to run.

use anyhow::{Context, Result, bail};

/// The one step of a page that contains `words`. Steps are in shell blocks, with blank lines between them.
pub fn step(page: &str, words: &str) -> Result<String> {
    let text = std::fs::read_to_string(crate::checkout().join(page)).with_context(|| format!("reading {page}"))?;
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0));
    match blocks.flat_map(|block| block.split("\n\n")).filter(|step| step.contains(words)).collect::<Vec<_>>()[..] {
        [step] => Ok(step.trim().to_owned()),
        ref found => bail!("{page} should have one step with `{words}`, but has {}", found.len()),
    }
}
