//! The lines that were sent from a view, kept between runs as one JSON string a line.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::process::home;

/// A longer entry is not stored.
const ENTRY_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(in crate::repl) struct History {
    file: Option<PathBuf>,
    /// An entry that holds one of these is not stored.
    secrets: Vec<String>,
    /// Oldest first, as they stood in the draft.
    drafts: Vec<String>,
}

impl History {
    pub(in crate::repl) const ENTRIES: usize = 1000;

    /// History is a convenience, so a file or a line that cannot be read counts as none.
    pub(in crate::repl) fn open(file: PathBuf, secrets: Vec<String>) -> Self {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
        let mut drafts: Vec<String> =
            text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let is_overgrown = drafts.len() > 2 * Self::ENTRIES;
        drafts.drain(..drafts.len().saturating_sub(Self::ENTRIES));
        if is_overgrown {
            drop(home::replace_file(&file, &drafts.iter().map(|entry| stored(entry)).collect::<String>()));
        }
        Self { file: Some(file), secrets, drafts }
    }

    pub(in crate::repl) fn drafts(&self) -> &[String] {
        &self.drafts
    }

    /// `entry` is what `draft` stands for. As in a shell, a leading space keeps it off the disk.
    pub(in crate::repl) fn add(&mut self, draft: &str, entry: &str) {
        if draft.trim().is_empty() || self.drafts.last().is_some_and(|last| last == draft) {
            return;
        }
        self.drafts.drain(..(self.drafts.len() + 1).saturating_sub(Self::ENTRIES));
        self.drafts.push(draft.to_owned());
        let is_private = draft.starts_with(' ') || self.secrets.iter().any(|secret| entry.contains(secret));
        if let Some(file) = self.file.as_ref().filter(|_| !is_private && entry.len() <= ENTRY_BYTES) {
            drop(append(file, entry));
        }
    }
}

fn stored(entry: &str) -> String {
    format!("{}\n", serde_json::json!(entry))
}

fn append(file: &Path, entry: &str) -> io::Result<()> {
    home::create_private(file.parent().unwrap_or(file))?;
    OpenOptions::new().create(true).append(true).mode(0o600).open(file)?.write_all(stored(entry).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_latest_lines_and_no_secret() {
        let folder = tempfile::tempdir().unwrap();
        let open = || History::open(folder.path().join("new/coding"), vec!["sk-1".to_owned()]);
        let mut history = open();
        let lines = (0..2000).map(|number| number.to_string());
        lines
            .chain(["two\nlines", "two\nlines", "use sk-1", " private"].map(String::from))
            .for_each(|line| history.add(&line, &line));
        assert_eq!(history.drafts().len(), History::ENTRIES);
        assert_eq!(open().drafts()[998..], ["1999", "two\nlines"]);
        assert_eq!(
            fs::read_to_string(folder.path().join("new/coding")).unwrap().lines().count(),
            History::ENTRIES
        );
    }
}
