//! A ConfigMap volume, laid out and updated as the kubelet does it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;

pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// Each file is a link through `..data`, so that one rename changes them all and touches none.
pub(super) fn project(volume: &Path, files: &Files) -> Result<()> {
    let (data, previous) = (volume.join("..data"), fs::read_link(volume.join("..data")).ok());
    if files.iter().all(|(name, content)| fs::read(volume.join(name)).is_ok_and(|now| now == *content)) {
        return Ok(());
    }
    let version = format!("..{}", fastrand::u64(..));
    fs::create_dir_all(volume.join(&version))?;
    for (name, content) in files {
        fs::write(volume.join(&version).join(name), content)?;
    }
    symlink(&version, volume.join("..data_tmp"))?;
    fs::rename(volume.join("..data_tmp"), data)?;
    for name in files.keys().filter(|name| !volume.join(name).is_symlink()) {
        symlink(Path::new("..data").join(name), volume.join(name))?;
    }
    previous.map_or(Ok(()), |previous| Ok(fs::remove_dir_all(volume.join(previous))?))
}
