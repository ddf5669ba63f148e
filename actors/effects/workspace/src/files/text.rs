//! Text files as bytes. Only what is shown gets decoded, so a save cannot damage another encoding.

use std::path::Path;

use marina_engine::base::text::bytes_without_bom;

use crate::Error;

const UTF16_BOMS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];
/// How far Git looks for a NUL before it calls a file text.
const BINARY_PROBE_BYTES: usize = 8000;

pub(crate) const LF: &[u8] = b"\n";
pub(crate) const CRLF: &[u8] = b"\r\n";

#[derive(Clone, Copy, Default)]
pub(crate) struct Text<'a> {
    /// Empty if the file has none.
    pub(crate) bom: &'a [u8],
    pub(crate) body: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub(crate) text: &'a [u8],
    /// Empty on a last line that has none.
    pub(crate) ending: &'a [u8],
}

impl<'a> Text<'a> {
    pub(crate) fn parse(path: &Path, bytes: &'a [u8]) -> Result<Self, Error> {
        if UTF16_BOMS.iter().any(|bom| bytes.starts_with(bom)) {
            return Err(Error::Utf16(path.into()));
        }
        if is_binary(bytes) {
            return Err(Error::Binary(path.into()));
        }
        let body = bytes_without_bom(bytes);
        Ok(Self { bom: &bytes[..bytes.len() - body.len()], body })
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        lines(self.body)
    }

    /// The commoner line ending, or `None` if there is no line ending at all.
    pub(crate) fn usual_ending(&self) -> Option<&'static [u8]> {
        let all = memchr::memchr_iter(b'\n', self.body).count();
        let crlf = memchr::memmem::find_iter(self.body, CRLF).count();
        (all > 0).then_some(if crlf * 2 > all { CRLF } else { LF })
    }

    /// Refuses text whose bytes in this file are unknown. ASCII is the same in any encoding that gets this far.
    pub(crate) fn require_encodable(&self, path: &Path, new: &str) -> Result<(), Error> {
        match new.chars().find(|character| !character.is_ascii()) {
            Some(character) if !self.is_utf8() => {
                Err(Error::UnknownEncoding { path: path.into(), character })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn is_utf8(&self) -> bool {
        str::from_utf8(self.body).is_ok()
    }
}

pub(crate) fn lines(bytes: &[u8]) -> impl Iterator<Item = Line<'_>> {
    bytes.split_inclusive(|&byte| byte == b'\n').map(|line| {
        let text = line.strip_suffix(CRLF).or_else(|| line.strip_suffix(LF)).unwrap_or(line);
        Line { text, ending: &line[text.len()..] }
    })
}

/// `bytes` with every line ending replaced by what `ending` gives next.
pub(crate) fn with_endings<'e>(bytes: &[u8], mut ending: impl FnMut() -> &'e [u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(bytes.len());
    for line in lines(bytes) {
        result.extend_from_slice(line.text);
        if !line.ending.is_empty() {
            result.extend_from_slice(ending());
        }
    }
    result
}

pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(BINARY_PROBE_BYTES)].contains(&0)
}

/// One line for display, ending in a mark if it was over `limit_bytes`.
pub(crate) fn shown_line(line: &[u8], limit_bytes: usize) -> String {
    let text = String::from_utf8_lossy(line);
    match text.split_at(text.floor_char_boundary(limit_bytes)) {
        (kept, "") => kept.into(),
        (kept, cut) => format!("{kept}[… {} bytes cut]", cut.len()),
    }
}
