//! Text that came from people, models and programs.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::base::ids::BlobId;

/// A text inside an event: short ones in place, long ones by hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stored {
    Inline(String),
    Blob(BlobId),
}

impl Stored {
    pub(crate) fn blob(&self) -> Option<&BlobId> {
        match self {
            Self::Inline(_) => None,
            Self::Blob(id) => Some(id),
        }
    }
}

/// A value such as `not_run`, as people read it.
pub fn in_words(value: &str) -> String {
    value.replace('_', " ")
}

/// Makes text safe to show on a terminal. Whatever could move the cursor, start an escape sequence or
/// reorder a line becomes a visible symbol, so nothing is hidden either.
pub fn sanitize(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

/// The first line, cut to `chars`, with `…` if anything is left out.
pub fn headline(text: &str, chars: usize) -> String {
    let text = text.trim();
    let line = text.lines().next().unwrap_or_default();
    let end = if line.len() > chars { line.char_indices().nth(chars) } else { None };
    let (kept, _) = line.split_at(end.map_or(line.len(), |(at, _)| at));
    [kept, if kept.len() < text.len() { "…" } else { "" }].concat()
}

/// At most about `bytes` of a text: its start and its end, where runners put their conclusions.
pub fn head_and_tail(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let (head, rest) = text.split_at(text.floor_char_boundary(bytes / 4));
    let (cut, tail) = rest.split_at(rest.ceil_char_boundary(rest.len() - bytes * 3 / 4));
    format!("{head}\n[… {} bytes left out …]\n{tail}", cut.len()).into()
}

/// Like [`head_and_tail`], led by the lines from the middle that report a failure, each with its number.
pub(crate) fn failures_first(output: &str, bytes: usize) -> Cow<'_, str> {
    const MARKS: [&str; 8] =
        ["FAIL", "ERROR", "error:", "error[", "Error:", "panicked at", "not ok ", "(fail)"];
    if output.len() <= bytes {
        return output.into();
    }
    let (rest, mut failures) = (head_and_tail(output, bytes / 4 * 3), String::new());
    for (line, number) in
        output.lines().zip(1..).filter(|(line, _)| MARKS.iter().any(|mark| line.contains(mark)))
    {
        if failures.len() < bytes / 4 && !rest.contains(line) {
            failures += &format!("{number}: {}\n", headline(line, 200));
        }
    }
    if failures.is_empty() {
        head_and_tail(output, bytes)
    } else {
        format!("Failures in the part that is left out:\n{failures}\n{rest}").into()
    }
}

/// "1 file", "2 files".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// "a, b, c and 4 more".
pub fn some_of<T: AsRef<str>>(items: &[T]) -> String {
    const NAMED: usize = 5;
    let named = items.iter().take(NAMED).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// "a, b, c", with none left out.
pub fn names(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The byte-order mark that some editors put at a file's start.
pub const BOM: &str = "\u{feff}";

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// Drops the byte-order mark from bytes that need not be UTF-8.
pub fn bytes_without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes)
}

/// A file's bytes as text, for reading only: bytes that are not UTF-8 are replaced.
pub fn decode(bytes: &[u8]) -> String {
    without_bom(&String::from_utf8_lossy(bytes)).to_owned()
}

/// Whether `c` may stand in an id or a short name: an ASCII letter or digit, `-` or `_`.
pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

/// Whether `text` is from 1 to `most` such characters.
pub fn is_plain_name(text: &str, most: usize) -> bool {
    (1..=most).contains(&text.len()) && text.chars().all(is_name_char)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_become_visible() {
        assert_eq!(sanitize("\x1b[2Ja\r\n\tb\rc\x07\u{9b}\u{202e}é"), "␛[2Ja\n\tb␍c␇��é");
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head_and_tail(&"é".repeat(20), 9), "é\n[… 32 bytes left out …]\nééé");
        assert_eq!(headline("  größer\nzwei", 3), "grö…");
        assert_eq!(headline("whole\n", 5), "whole");
    }
}
