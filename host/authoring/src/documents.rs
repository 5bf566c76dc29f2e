//! Finds and reads the YAML and JSON files that a command is given.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use paddock_api::meta::ObjectMeta;
use paddock_api::template::drop_nulls;
use paddock_policy::yaml;
use serde_json::Value;

const MANIFEST_BYTES: usize = 16 * 1024 * 1024;

/// The Kubernetes objects in files and folders, those of lists included, each after its `file:line`.
pub fn read_manifests(paths: &[PathBuf]) -> Result<Vec<(String, Value)>> {
    let mut objects = Vec::new();
    for path in expand(paths)? {
        let (file, bytes) = read(&path, MANIFEST_BYTES)?;
        for mut document in yaml::parse_all::<Value>(&file, &bytes, MANIFEST_BYTES)? {
            // As the API server does with a key that a chart leaves empty.
            drop_nulls(&mut document.value);
            unpack(document.value, &format!("{file}:{}", document.referenced.line()), &mut objects)?;
        }
    }
    Ok(objects)
}

fn unpack(mut object: Value, place: &str, objects: &mut Vec<(String, Value)>) -> Result<()> {
    let kind =
        object["kind"].as_str().with_context(|| format!("{place}: this is no Kubernetes object: it has no `kind`"))?;
    if kind.ends_with("List")
        && let Some(Value::Array(items)) = object.get_mut("items").map(Value::take)
    {
        return items.into_iter().try_for_each(|item| unpack(item, place, objects));
    }
    objects.push((place.into(), object));
    Ok(())
}

pub fn metadata_of(object: &Value) -> Result<ObjectMeta> {
    let metadata: ObjectMeta = serde_path_to_error::deserialize(&object["metadata"])
        .map_err(|error| anyhow!("metadata.{}: {}; Kubernetes would refuse it too", error.path(), error.inner()))?;
    ensure!(!metadata.name.is_empty(), "this {} has no metadata.name", object["kind"].as_str().unwrap_or("object"));
    Ok(metadata)
}

/// The paths, with the YAML and JSON files in each folder in its place.
pub(crate) fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let files = paths.iter().map(|path| if path.is_dir() { files_in(path) } else { Ok(vec![path.clone()]) });
    Ok(files.collect::<Result<Vec<_>>>()?.concat())
}

/// The YAML and JSON files in and below a folder, in order. A folder that does not exist has none.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        let path = entry.path();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        // Editors and macOS leave hidden files beside the real ones.
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if entry.file_type()?.is_dir() {
            files.extend(files_in(&path)?);
        } else if ["yaml", "yml", "json"].iter().any(|known| extension == *known) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// A file's name for messages and its content, up to a byte past `limit`. `-` is standard input.
pub(crate) fn read(path: &Path, limit: usize) -> Result<(String, Vec<u8>)> {
    let mut bytes = Vec::new();
    let mut take = |source: &mut dyn Read| source.take(limit as u64 + 1).read_to_end(&mut bytes);
    let (name, result) = if path == Path::new("-") {
        ("standard input".into(), take(&mut io::stdin()))
    } else {
        (path.display().to_string(), File::open(path).and_then(|mut file| take(&mut file)))
    };
    result.with_context(|| format!("cannot read {name}"))?;
    Ok((name, bytes))
}
