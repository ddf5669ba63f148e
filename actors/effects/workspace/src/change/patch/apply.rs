//! Finds each hunk's place in a file and splices it in.

use std::ops::Range;
use std::path::Path;

use marina_engine::base::text::{BOM, bytes_without_bom};

use super::parse::{Hunk, HunkLine, Sign};
use crate::Error;
use crate::change::hint;
use crate::files::text::{CRLF, LF, Line, Text};

pub(super) fn apply(path: &Path, text: Text, hunks: &[Hunk]) -> Result<Vec<u8>, Error> {
    let lines: Vec<_> = text.lines().collect();
    let mut locator = Locator { path, text, lines: &lines, previous_end: 0, drift: 0 };
    let mut splices = Vec::new();
    for (hunk, number) in hunks.iter().zip(1..) {
        for line in hunk.lines.iter().filter(|line| line.sign == Sign::Added) {
            text.require_encodable(path, line.text)?;
        }
        splices.extend(Splice::new(hunk, number, locator.locate(hunk, number)?, &lines));
    }
    splices.sort_by_key(|splice| (splice.old.start, splice.old.end));
    if let Some([_, second]) =
        splices.array_windows().find(|[a, b]| b.old.start < a.old.end || a.old == b.old)
    {
        return Err(Error::OverlappingHunks { path: path.into(), hunk: second.number });
    }

    // A patch that quotes the byte-order mark in a line that it removes has seen it, and decides whether it stays.
    let removed_first =
        splices.first().filter(|splice| splice.old.start == 0).and_then(Splice::first_removed);
    let text = if removed_first.is_some_and(|line| line.starts_with(BOM)) {
        Text { bom: b"", ..text }
    } else {
        text
    };

    let mut result = Vec::new();
    let mut copied = 0;
    for splice in &splices {
        result.extend_from_slice(&lines[copied..splice.old.start]);
        splice.write(text, &lines, &mut result);
        copied = splice.old.end;
    }
    result.extend_from_slice(&lines[copied..]);

    let ends_in_newline = match hunks.iter().find(|hunk| hunk.old_lacks_newline != hunk.new_lacks_newline) {
        Some(hunk) => hunk.old_lacks_newline,
        None => lines.last().is_none_or(|line| !line.ending.is_empty()),
    };
    Ok(join(text, &result, ends_in_newline))
}

fn join(text: Text, lines: &[Line], ends_in_newline: bool) -> Vec<u8> {
    let usual = text.usual_ending().unwrap_or(LF);
    let mut bytes = text.bom.to_vec();
    for (line, number) in lines.iter().zip(1..) {
        bytes.extend_from_slice(line.text);
        if number < lines.len() || ends_in_newline {
            bytes.extend_from_slice(if line.ending.is_empty() { usual } else { line.ending });
        }
    }
    bytes
}

struct Locator<'a> {
    path: &'a Path,
    text: Text<'a>,
    lines: &'a [Line<'a>],
    previous_end: usize,
    /// How far the previous hunk was from where it claimed to be.
    drift: isize,
}

impl Locator<'_> {
    /// The index of the line at which the hunk's old lines start.
    fn locate(&mut self, hunk: &Hunk, number: usize) -> Result<usize, Error> {
        let path = self.path.into();
        let old_lines = hunk.lines.iter().filter(|line| line.sign != Sign::Added);
        let old: Vec<_> = old_lines.map(|line| bytes_without_bom(line.text.as_bytes())).collect();
        if old.is_empty() {
            return match hunk.claimed {
                _ if self.lines.is_empty() => Ok(0),
                Some((after, 0)) if after <= self.lines.len() => Ok(after),
                _ => Err(Error::UnplacedHunk { path, hunk: number }),
            };
        }
        let must_end_file = hunk.old_lacks_newline || hunk.new_lacks_newline;
        let fits = |&start: &usize| {
            let Some(there) = self.lines.get(start..).and_then(|rest| rest.get(..old.len())) else {
                return false;
            };
            (!must_end_file || start + old.len() == self.lines.len())
                && there.iter().map(|line| bytes_without_bom(line.text)).eq(old.iter().copied())
        };
        let claimed = hunk.claimed.map(|(start, _)| start.saturating_sub(1));
        let drifted = claimed.and_then(|start| start.checked_add_signed(self.drift));
        let start = match drifted.filter(fits).or(claimed.filter(fits)) {
            Some(start) => start,
            None => {
                let places: Vec<_> = (0..self.lines.len()).filter(fits).collect();
                // Hunks come in order, so that can settle it.
                let later = &places[places.partition_point(|&start| start < self.previous_end)..];
                match (&places[..], later) {
                    ([], _) => {
                        let hint = hint::nearest(self.path, self.text, &old);
                        return Err(Error::HunkMismatch { path, hunk: number, hint });
                    }
                    (&[start], _) | (_, &[start]) => start,
                    _ => {
                        let lines = hint::line_list(places.iter().map(|start| start + 1));
                        return Err(Error::AmbiguousHunk { path, hunk: number, lines });
                    }
                }
            }
        };
        self.drift = claimed.and_then(|claimed| start.checked_signed_diff(claimed)).unwrap_or(0);
        self.previous_end = start + old.len();
        Ok(start)
    }
}

/// A placed hunk without its outer context, which neighbouring hunks may share.
struct Splice<'a> {
    number: usize,
    old: Range<usize>,
    lines: &'a [HunkLine<'a>],
    /// The hunk adds or removes a CRLF, and quotes each line with the ending that it has in the file.
    knows_endings: bool,
}

impl<'a> Splice<'a> {
    /// `None` for a hunk that is all context.
    fn new(hunk: &'a Hunk, number: usize, start: usize, file: &[Line]) -> Option<Self> {
        let is_change = |line: &HunkLine| line.sign != Sign::Context;
        let first = hunk.lines.iter().position(is_change)?;
        let lines = &hunk.lines[first..=hunk.lines.iter().rposition(is_change)?];
        let count = lines.iter().filter(|line| line.sign != Sign::Added).count();
        let mut quoted = hunk.lines.iter().filter(|line| line.sign != Sign::Added).zip(&file[start..]);
        let with = |sign| lines.iter().filter(move |line| line.sign == sign);
        // New text that is added among CRLF lines without any CR has most likely lost them.
        let has_lost_them = hunk.lines.iter().any(|line| line.sign == Sign::Context && line.crlf)
            && !with(Sign::Added).any(|line| line.crlf)
            && !with(Sign::Added).map(|line| line.text).eq(with(Sign::Removed).map(|line| line.text));
        let knows_endings = lines.iter().any(|line| line.crlf)
            && !has_lost_them
            && quoted.all(|(line, there)| line.crlf == (there.ending == CRLF));
        Some(Self { number, old: start + first..start + first + count, lines, knows_endings })
    }

    fn first_removed(&self) -> Option<&'a str> {
        let first = self.lines.iter().find(|line| line.sign != Sign::Added)?;
        (first.sign == Sign::Removed).then_some(first.text)
    }

    fn write(&self, text: Text, file: &[Line<'a>], result: &mut Vec<Line<'a>>) {
        let mut next = self.old.start;
        for line in self.lines {
            if line.sign == Sign::Added {
                // An added line ends like the one it replaces or follows, unless the patch knows better.
                let neighbour = file.get(next.saturating_sub(1)).map(|neighbour| neighbour.ending);
                let ending =
                    neighbour.filter(|_| !self.knows_endings).unwrap_or(if line.crlf { CRLF } else { LF });
                let bytes = line.text.as_bytes();
                let repeats_bom = result.is_empty() && !text.bom.is_empty();
                result
                    .push(Line { text: if repeats_bom { bytes_without_bom(bytes) } else { bytes }, ending });
            } else {
                result.extend((line.sign == Sign::Context).then_some(file[next]));
                next += 1;
            }
        }
    }
}
