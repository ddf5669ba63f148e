//! The task of `-p`, which shares its place on the command line with the folder.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use marina_engine::base::limits;
use marina_engine::base::text::without_bom;
use marina_engine::project::templates::invocation;

use super::Arguments;
use crate::process::error::Error;

impl Arguments {
    /// Flags may stand between -p and its task, and a piped task leaves only the folder after -p.
    pub(super) fn task_and_folder(&self) -> Result<(Option<String>, Option<&Path>), Error> {
        let text = |word: &PathBuf| Some(word.to_string_lossy().into_owned());
        Ok(match (&self.print, self.words.as_slice()) {
            (Some(Some(word)), []) if names_folder(Path::new(word)) => (None, Some(Path::new(word))),
            (Some(None), [task]) if !names_folder(task) => (text(task), None),
            (Some(None), [task, folder]) => (text(task), Some(folder)),
            (task, [] | [_]) => (task.clone().flatten(), self.words.first().map(PathBuf::as_path)),
            _ => return Err(Error::usage("Give one folder, and put a task in quotes after -p.")),
        })
    }
}

/// One word with a slash is a mistyped folder, and must not become a task for the current one. `/init` is a command.
fn names_folder(word: &Path) -> bool {
    let text = word.to_string_lossy();
    word.is_dir() || text.contains('/') && !text.contains(char::is_whitespace) && invocation(&text).is_none()
}

pub(super) fn read_task(given: Option<String>, stdin: io::Stdin) -> Result<String, Error> {
    let text = match given.filter(|task| task != "-") {
        Some(task) => task,
        None if stdin.is_terminal() => String::new(),
        None => piped_task(stdin).map_err(Error::io("read the task from stdin"))?,
    };
    match without_bom(&text).trim() {
        "" => Err(Error::usage("-p needs a task, as its argument or on stdin.")),
        task => Ok(task.to_owned()),
    }
}

fn piped_task(stdin: io::Stdin) -> io::Result<String> {
    let mut bytes = Vec::new();
    if stdin.take(limits::COMMAND_BYTES as u64 + 1).read_to_end(&mut bytes)? > limits::COMMAND_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {} KiB", limits::TEXT_BYTES >> 10)));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8"))
}
