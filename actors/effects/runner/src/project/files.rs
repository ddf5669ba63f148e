//! Bounded reading of a project's own files.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use marina_engine::base::text::{decode, without_bom};
use marina_engine::project::check::NotReady;
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

const MAX_TEXT_BYTES: u64 = 4 * 1024 * 1024;
/// Detection is on the launch path, and may be pointed at a home folder.
pub(crate) const MAX_GLANCE_ENTRIES: usize = 2_000;
/// The search for a first test, in a folder that has a manifest.
const MAX_SEARCH_ENTRIES: usize = 50_000;
pub(crate) const MAX_WALK_ENTRIES: usize = 200_000;

/// A file's text without its byte-order mark. A file that is absent reads as empty.
pub(crate) fn read(root: &Path, name: &str) -> Result<String, NotReady> {
    let bytes = read_bytes(root, name, MAX_TEXT_BYTES)?;
    Ok(decode(&bytes))
}

/// Like [`read`], for a format that must be UTF-8.
pub(crate) fn read_manifest(root: &Path, name: &str) -> Result<String, NotReady> {
    let text = String::from_utf8(read_bytes(root, name, MAX_TEXT_BYTES)?);
    Ok(without_bom(&text.map_err(|_| malformed(name, "it is not UTF-8"))?).to_owned())
}

pub(crate) fn read_bytes(root: &Path, name: &str, max_bytes: u64) -> Result<Vec<u8>, NotReady> {
    let path = root.join(name);
    let mut bytes = Vec::new();
    // Opening a named pipe would block.
    if path.is_file() {
        File::open(path)
            .and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes))
            .map_err(|error| NotReady(format!("Cannot read {name}: {error}.")))?;
    }
    if bytes.len() as u64 > max_bytes {
        return Err(NotReady(format!("Cannot read {name}: it is over {max_bytes} bytes.")));
    }
    Ok(bytes)
}

pub(crate) fn mentions(root: &Path, name: &str, words: &str) -> bool {
    read(root, name).is_ok_and(|text| text.contains(words))
}

pub(crate) fn has_word(text: &str, word: &str) -> bool {
    text.contains(word) && words(text).any(|own| own == word)
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

pub(crate) fn read_toml(root: &Path, name: &str) -> Result<toml::Table, NotReady> {
    let text = read_manifest(root, name)?;
    text.parse().map_err(|error| malformed_toml(name, &text, &error))
}

pub(crate) fn malformed_toml(name: &str, text: &str, error: &toml::de::Error) -> NotReady {
    malformed_at(name, text, error.span().map_or(0, |span| span.start), error.message().trim())
}

pub(crate) fn malformed_at(name: &str, text: &str, offset: usize, problem: impl Display) -> NotReady {
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    malformed(name, format_args!("{problem} at line {line}"))
}

pub(crate) fn malformed(name: &str, problem: impl Display) -> NotReady {
    NotReady(format!("{name} is malformed: {problem}. Fix it, then check again."))
}

pub(crate) fn first_present<'a>(root: &Path, names: &[&'a str]) -> Option<&'a str> {
    names.iter().copied().find(|name| root.join(name).is_file())
}

/// The path with its links resolved, as far as it exists.
pub(crate) fn real(path: &Path) -> PathBuf {
    let resolved = |part: &Path| {
        let mut real = part.canonicalize().ok()?;
        real.extend(path.strip_prefix(part).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}

/// The folder and those above it, as far as the top of its repository.
pub(crate) fn up_to_repository(root: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(root), |folder| folder.parent().filter(|_| !folder.join(".git").exists()))
}

/// Everything under `folder` except hidden folders, installed packages and build caches.
pub(crate) fn walk(folder: &Path, max_depth: usize) -> impl Iterator<Item = DirEntry> + use<> {
    walk_except(folder, max_depth, |_| false)
}

/// Like [`walk`], without the folders for which `is_left_out` holds.
pub(crate) fn walk_except<F: Fn(&Path) -> bool>(
    folder: &Path,
    max_depth: usize,
    is_left_out: F,
) -> impl Iterator<Item = DirEntry> + use<F> {
    let is_foreign = move |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_dir()
            && (name.starts_with('.')
                || ["node_modules", "__pycache__", "site-packages"].contains(&&*name)
                || first_present(entry.path(), &["pyvenv.cfg", "CACHEDIR.TAG"]).is_some()
                || is_left_out(entry.path()))
    };
    let entries = WalkDir::new(folder).min_depth(1).max_depth(max_depth).into_iter();
    entries.filter_entry(move |entry| !is_foreign(entry)).flatten()
}

/// The files of the project in `root`, as they are met: none that is set aside, and none of a project further
/// down that has one of `manifests`.
pub(crate) fn own<'a>(root: &'a Path, manifests: &'a [&str]) -> impl Iterator<Item = String> + 'a {
    let is_other = move |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        is_aside(&name) || !is_test_folder(&name) && first_present(folder, manifests).is_some()
    };
    let entries = walk_except(root, usize::MAX, is_other).take(MAX_SEARCH_ENTRIES);
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.filter_map(move |entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
}

/// Whether a path leads through a folder of copies, data or others' code, where a test or a manifest is not
/// the project's own.
pub(crate) fn is_aside(path: &str) -> bool {
    let aside = pattern!(
        r"(?x)(^|/)(
            build | dist | target | node_modules | vendor(ed)? | _vendor | third[_-]?party | 3rdparty
            | (__)?fixtures(__)? | testdata | examples? | [^/]*\{\{[^/]*
        )(/|$)"
    );
    aside.is_match(path)
}

pub(crate) fn is_test_folder(name: &str) -> bool {
    ["test", "tests", "__tests__", "spec"].contains(&name)
}

/// `path`, which is relative to `folder`, without `.` and `..`. `None` if it is absolute or leads above the top.
pub(crate) fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            ".." => drop(parts.pop()?),
            "." | "" => {}
            _ => parts.push(part),
        }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}

/// `path` relative to `folder`, if it lies there.
pub(crate) fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    Path::new(path).strip_prefix(folder).ok()?.to_str()
}

/// The folders above a relative path, from the nearest to the empty one.
pub(crate) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    Path::new(path).ancestors().skip(1).filter_map(Path::to_str)
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The files among the first `max_entries` under `folder`, relative to `root` and sorted.
pub(crate) fn list(root: &Path, folder: &str, max_entries: usize) -> Vec<String> {
    relative(root, walk(&root.join(folder), usize::MAX).take(max_entries))
}

/// The files that lie directly in `root` or anywhere in its test folders.
pub(crate) fn glance(root: &Path) -> Vec<String> {
    let top = relative(root, walk(root, 1).take(MAX_GLANCE_ENTRIES));
    [top, list(root, "tests", MAX_GLANCE_ENTRIES), list(root, "test", MAX_GLANCE_ENTRIES)].concat()
}

fn relative(root: &Path, entries: impl Iterator<Item = DirEntry>) -> Vec<String> {
    let mut paths: Vec<String> = entries
        .filter(|entry| !entry.file_type().is_dir())
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
        .collect();
    paths.sort();
    paths
}

pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The name up to its last dot.
pub(crate) fn stem_of(path: &str) -> &str {
    name_of(path).rsplit_once('.').map_or(name_of(path), |(stem, _)| stem)
}

pub(crate) fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

/// `None` for a malformed glob, which selects nothing.
pub(crate) fn glob(before: &str, glob: &str, after: &str) -> Option<Regex> {
    let mut depth = 0;
    let pieces = pattern!(r"(?s)\*\*/?|\[[^\]]+\]|.").find_iter(glob).map(|piece| match piece.as_str() {
        "**/" => "(.*/)?".to_owned(),
        "**" => ".*".to_owned(),
        "*" => "[^/]*".to_owned(),
        "?" => "[^/]".to_owned(),
        "{" => {
            depth += 1;
            "(".to_owned()
        }
        "}" if depth > 0 => {
            depth -= 1;
            ")".to_owned()
        }
        "," if depth > 0 => "|".to_owned(),
        class if class.starts_with('[') && class.ends_with(']') => class.replacen("[!", "[^", 1),
        literal => regex::escape(literal),
    });
    Regex::new(&format!("{before}{}{after}", pieces.collect::<String>())).ok()
}
