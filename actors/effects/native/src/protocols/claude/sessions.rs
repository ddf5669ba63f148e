//! Claude's record of its conversations. It would resume one from any directory, so Marina looks first.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value;

use crate::Settings;

/// Claude cuts a longer folder name here, and adds a hash.
const MAX_FOLDER_CHARS: usize = 200;
const MAX_SEARCH_BYTES: u64 = 1024 * 1024;

pub(super) fn is_recorded(id: &str, directory: &str, settings: &Settings) -> bool {
    let home = || Some(Path::new(settings.variable("HOME")?).join(".claude"));
    let config =
        settings.variable("CLAUDE_CONFIG_DIR").map(|path| Path::new(directory).join(path)).or_else(home);
    let (Some(config), Ok(_)) = (config, uuid::Uuid::try_parse(id)) else { return false };
    let plain = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    let name: String = directory.encode_utf16().map(plain).collect();
    let is_ours = |folder: &str| match name.get(..MAX_FOLDER_CHARS) {
        Some(start) => folder.starts_with(start),
        None => folder == name,
    };
    let folders = config.join("projects").read_dir().into_iter().flatten().flatten();
    folders
        .filter(|folder| is_ours(&folder.file_name().to_string_lossy()))
        .any(|folder| began_in(&folder.path().join(format!("{id}.jsonl")), directory))
}

/// Directories such as `a.b` and `a/b` share a folder, so the record itself has the last word.
fn began_in(record: &Path, directory: &str) -> bool {
    let Ok(file) = File::open(record) else { return false };
    let mut lines = BufReader::new(file.take(MAX_SEARCH_BYTES)).lines().map_while(Result::ok);
    let first =
        lines.find_map(|line| serde_json::from_str::<Value>(&line).ok()?["cwd"].as_str().map(str::to_owned));
    first.is_none_or(|first| first == directory)
}
