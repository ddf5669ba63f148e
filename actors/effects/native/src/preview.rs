//! What a requested edit would do to the files as they are now.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use marina_engine::agents::native::Edit;
use similar::TextDiff;

use crate::paths;

const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;
/// The time for one file's diff. Past it the diff is still right, but not the shortest.
const MAX_DIFF_TIME: Duration = Duration::from_millis(100);
const NO_FILE: &str = "/dev/null";

pub(crate) enum Change<'a> {
    Replace {
        old: &'a str,
        new: &'a str,
        everywhere: bool,
    },
    Write(&'a str),
    /// Unified, with no file header.
    Hunks(&'a str),
    Delete,
    MoveTo(&'a str),
    /// The request names the file and shows nothing of it.
    Touch,
}

/// `None` if there is no change, or a path whose meaning is unsure. Such a request is shown as it came.
pub(crate) fn preview(directory: &str, changes: &[(&str, Change)]) -> Option<Edit> {
    let directory = Path::new(directory);
    let mut touched: Vec<String> = Vec::new();
    let mut resolve = |path| {
        let meanings = paths::meanings(directory, path)?;
        for shown in meanings.iter().map(|meaning| paths::shown(directory, meaning)) {
            if !touched.contains(&shown) {
                touched.push(shown);
            }
        }
        meanings.into_iter().next()
    };
    let mut files: Vec<Subject> = Vec::new();
    for (path, change) in changes {
        let path = resolve(path)?;
        match (files.iter_mut().find(|file| file.path == path), change) {
            (_, Change::Touch) => {}
            (Some(file), _) => file.changes.push(change),
            (None, _) => {
                files.push(Subject { path: path.clone(), target: path.clone(), changes: vec![change] })
            }
        }
        if let Change::MoveTo(target) = change {
            files.iter_mut().find(|file| file.path == path)?.target = resolve(target)?;
        }
    }
    let (diffs, caveats): (Vec<_>, Vec<_>) = files.iter().map(|file| file.diff(directory)).unzip();
    let caveat = caveats.into_iter().flatten().reduce(|all, one| all + " " + &one);
    (!diffs.is_empty()).then(|| Edit { diff: diffs.concat(), caveat, paths: touched })
}

struct Subject<'a> {
    path: PathBuf,
    /// Another only for a move.
    target: PathBuf,
    changes: Vec<&'a Change<'a>>,
}

impl Subject<'_> {
    /// The file's diff, with its caveat.
    fn diff(&self, directory: &Path) -> (String, Option<String>) {
        let (from, to) = (paths::shown(directory, &self.path), paths::shown(directory, &self.target));
        let header = |existed: bool, remains: bool| {
            let (a, b) =
                (format!("a/{}", from.trim_start_matches('/')), format!("b/{}", to.trim_start_matches('/')));
            let (old, new) = (if existed { &a } else { NO_FILE }, if remains { &b } else { NO_FILE });
            format!("diff --git {a} {b}\n--- {old}\n+++ {new}\n")
        };
        let compared = read(&self.path).and_then(|before| {
            let after = self.changes.iter().try_fold(before.clone(), |text, change| change.apply(text))?;
            let hunks =
                hunks(before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default(), true);
            Ok(header(before.is_some(), after.is_some()) + &hunks)
        });
        match compared {
            Ok(diff) => (diff, None),
            Err(why) => {
                let remains = !self.changes.iter().any(|change| matches!(change, Change::Delete));
                let requested: String = self.changes.iter().map(|change| change.as_requested()).collect();
                let caveat =
                    format!("{from} could not be compared: {why}. This is the requested replacement.");
                (header(true, remains) + &requested, Some(caveat))
            }
        }
    }
}

impl Change<'_> {
    /// No text means no file.
    fn apply(&self, text: Option<String>) -> Result<Option<String>, &'static str> {
        const ABSENT: &str = "the text to replace is not in it";
        const TOO_LARGE: &str = "it would be too large";
        Ok(Some(match (self, text) {
            (Self::Delete, _) => return Ok(None),
            (Self::MoveTo(_) | Self::Touch, text) => return Ok(text),
            (Self::Write(new), _) | (Self::Replace { old: "", new, .. }, None) => (*new).into(),
            (Self::Replace { .. }, None) => return Err("it does not exist"),
            (Self::Replace { old, new, everywhere }, Some(text)) => match text.matches(old).count() {
                0 => return Err(ABSENT),
                2.. if !everywhere || old.is_empty() => {
                    return Err("the text to replace is in it more than once");
                }
                count if count.saturating_mul(new.len()) > MAX_FILE_BYTES => return Err(TOO_LARGE),
                _ => text.replace(old, new),
            },
            (Self::Hunks(hunks), text) => {
                let patch = diffy::Patch::from_str(hunks).map_err(|_| "the patch cannot be read")?;
                diffy::apply(&text.unwrap_or_default(), &patch).map_err(|_| ABSENT)?
            }
        }))
    }

    fn as_requested(&self) -> String {
        match self {
            Self::Replace { old, new, .. } => hunks(old, new, false),
            Self::Write(new) => hunks("", new, false),
            Self::Hunks(hunks) => hunks.lines().flat_map(|line| [line, "\n"]).collect(),
            Self::Delete | Self::MoveTo(_) | Self::Touch => String::new(),
        }
    }
}

fn hunks(old: &str, new: &str, are_whole_files: bool) -> String {
    let diff = TextDiff::configure().timeout(MAX_DIFF_TIME).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(are_whole_files).to_string()
}

fn read(path: &Path) -> Result<Option<String>, &'static str> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        // Opening a named pipe would block.
        Ok(found) if !found.is_file() => return Err("it is not a regular file"),
        _ => {}
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    match read {
        Err(_) => Err("it cannot be read"),
        Ok(count) if count > MAX_FILE_BYTES => Err("it is too large"),
        Ok(_) => String::from_utf8(bytes).map(Some).map_err(|_| "it is not text"),
    }
}
