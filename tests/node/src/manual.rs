//! The commands that the docs tell a user to run.

use anyhow::{Context, Result, bail};

/// The one shell block of a page that contains `words`.
pub fn step(page: &str, words: &str) -> Result<String> {
    let text = std::fs::read_to_string(crate::checkout().join(page)).with_context(|| format!("reading {page}"))?;
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0));
    match blocks.filter(|block| block.contains(words)).collect::<Vec<_>>()[..] {
        [block] => Ok(block.trim().to_owned()),
        ref found => bail!("{page} should have one `sh` block with `{words}`, but has {}", found.len()),
    }
}
