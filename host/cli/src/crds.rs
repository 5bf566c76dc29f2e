//! `paddock crds`.

use std::{
    io::{self, ErrorKind, Write},
    process::ExitCode,
};

pub(crate) fn print() -> anyhow::Result<ExitCode> {
    let mut documents = String::new();
    for definition in paddock_api::crds::all() {
        documents += "---\n";
        documents += &serde_saphyr::to_string(&definition)?;
    }
    match io::stdout().write_all(documents.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
