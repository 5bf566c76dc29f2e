//! `paddock crds`.

use std::process::ExitCode;

use crate::terminal;

pub(crate) fn print() -> anyhow::Result<ExitCode> {
    let mut documents = String::new();
    for definition in paddock_api::crds::all() {
        documents += "---\n";
        documents += &serde_saphyr::to_string(&definition)?;
    }
    terminal::print(&documents)?;
    Ok(ExitCode::SUCCESS)
}
