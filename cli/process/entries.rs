//! Lines of input as whole commands.

use std::io;

use marina_engine::base::limits;
use marina_engine::base::text::without_bom;
use marina_engine::verb::wants_body;

/// An entry is one line; or several joined by a backslash at their ends; or a verb such as `code patch <title>` with
/// the lines after it, up to one that holds only a full stop.
#[derive(Default)]
pub(crate) struct Entries {
    /// The entry so far, and whether it is a verb with a body.
    open: Option<(String, bool)>,
}

impl Entries {
    /// Gives the entry that this line ends, if it ends one.
    pub(crate) fn push(&mut self, line: &str) -> io::Result<Option<String>> {
        let (mut entry, has_body) = match self.open.take() {
            None => (without_bom(line).to_owned(), wants_body(without_bom(line))),
            Some((entry, true)) if line.trim_end() == "." => return Ok(Some(entry)),
            Some((entry, has_body)) => (entry + line, has_body),
        };
        if !has_body && !entry.ends_with('\\') {
            return Ok(Some(entry));
        } else if entry.len() > limits::COMMAND_BYTES {
            return Err(too_long());
        } else if !has_body {
            entry.pop();
        }
        self.open = Some((entry + "\n", has_body));
        Ok(None)
    }

    /// The entry that the end of the input ends.
    pub(crate) fn finish(self) -> Option<String> {
        self.open.map(|(entry, _)| entry)
    }
}

/// Reading ends, since the rest of an overlong command must not be taken for commands.
pub(crate) fn too_long() -> io::Error {
    io::Error::other(format!("a command is over the limit of {} MiB", limits::COMMAND_BYTES >> 20))
}
