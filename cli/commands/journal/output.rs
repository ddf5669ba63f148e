//! Standard output for answers of any length. Unlike a screen, it reports a failed write: a cut export must not look whole.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use marina_actors::audit::Error;
use marina_engine::base::text::sanitize;
use serde_json::Value;

/// One answer, in both of its forms.
pub(super) struct Row {
    pub(super) text: String,
    pub(super) json: Value,
}

pub(super) struct Output {
    out: BufWriter<StdoutLock<'static>>,
    as_json: bool,
    is_terminal: bool,
}

impl Output {
    pub(super) fn stdout(as_json: bool) -> Self {
        Self { out: BufWriter::new(io::stdout().lock()), as_json, is_terminal: io::stdout().is_terminal() }
    }

    pub(super) fn row(&mut self, row: Row) -> Result<(), Error> {
        let line = if self.as_json { row.json.to_string() } else { sanitize(&row.text) };
        self.write_all(format!("{line}\n").as_bytes()).map_err(Error::Write)
    }

    /// A person is told `if_none`; for a program, no lines say the same.
    pub(super) fn rows(
        &mut self,
        rows: impl ExactSizeIterator<Item = Row>,
        if_none: &str,
    ) -> Result<(), Error> {
        if rows.len() == 0 {
            return self.note(if_none);
        }
        rows.into_iter().try_for_each(|row| self.row(row))
    }

    /// For a person only.
    pub(super) fn note(&mut self, text: &str) -> Result<(), Error> {
        if self.as_json { Ok(()) } else { self.row(Row { text: text.to_owned(), json: Value::Null }) }
    }
}

/// Takes whole lines, so no character is split between two writes.
impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_terminal {
            // JSON escapes only some of the characters that a terminal acts on.
            self.out.write_all(sanitize(&String::from_utf8_lossy(bytes)).as_bytes())?;
        } else {
            self.out.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
