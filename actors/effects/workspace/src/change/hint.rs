//! What a refusal says so that the next try can succeed.

use std::cmp::Reverse;
use std::iter;
use std::path::Path;

use crate::files::text::{Text, shown_line};
use crate::limits::{MAX_LISTED_PLACES, MAX_QUOTED_LINE_BYTES, MAX_QUOTED_LINES};

/// Below this share of letter pairs in common, a line is not worth showing.
const MIN_LIKENESS: f64 = 0.5;

/// Quotes the part of `text` that is most like the lines `wanted`, with its whitespace visible.
pub(super) fn nearest(path: &Path, text: Text, wanted: &[&[u8]]) -> String {
    let lines: Vec<_> = text.lines().map(|line| line.text).collect();
    let Some(start) = by_equal_lines(&lines, wanted).or_else(|| by_likeness(&lines, wanted)) else {
        return format!("Nothing there is close. See it with `code read {}`.", path.display());
    };
    // In a long quotation, the first line that differs matters more than the first line.
    let equal = iter::zip(&lines[start..], wanted).take_while(|(a, b)| a == b).count();
    let skipped =
        equal.saturating_sub(MAX_QUOTED_LINES / 2).min(wanted.len().saturating_sub(MAX_QUOTED_LINES));
    let quoted = lines.iter().zip(1..).skip(start).take(wanted.len()).skip(skipped).take(MAX_QUOTED_LINES);
    let quoted: String = quoted.map(|(line, number)| format!("\n{number}|{}", visible(line))).collect();
    let caution = if quoted.contains(char::REPLACEMENT_CHARACTER) {
        "; \u{fffd} is a byte that is not UTF-8, so quote around it"
    } else {
        ""
    };
    format!("Copy it exactly. The nearest text is (→ is a tab, · a space{caution}):{quoted}")
}

/// Line numbers, ending in `…` if there are too many to list.
pub(super) fn line_list(lines: impl Iterator<Item = usize>) -> String {
    let mut listed: Vec<_> = lines.take(MAX_LISTED_PLACES + 1).map(|line| line.to_string()).collect();
    if let Some(extra) = listed.get_mut(MAX_LISTED_PLACES) {
        *extra = "…".into();
    }
    listed.join(", ")
}

/// Long lines weigh more, since a lone `}` matches all over a file.
fn by_equal_lines(lines: &[&[u8]], wanted: &[&[u8]]) -> Option<usize> {
    let score = |start: usize| -> usize {
        let pairs = iter::zip(&lines[start..], wanted).take(MAX_QUOTED_LINES);
        pairs
            .map(|(a, b)| (a.trim_ascii(), b.trim_ascii()))
            .filter(|(a, b)| a == b)
            .map(|(a, _)| a.len())
            .sum()
    };
    let (score, Reverse(start)) = (0..lines.len()).map(|start| (score(start), Reverse(start))).max()?;
    (score > 0).then_some(start)
}

fn by_likeness(lines: &[&[u8]], wanted: &[&[u8]]) -> Option<usize> {
    let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim_ascii().len())?;
    let longest = shown_line(longest, MAX_QUOTED_LINE_BYTES);
    let likeness = |line: &&[u8]| strsim::sorensen_dice(&longest, &shown_line(line, MAX_QUOTED_LINE_BYTES));
    let (index, best) = lines.iter().map(likeness).enumerate().min_by(|a, b| b.1.total_cmp(&a.1))?;
    (best >= MIN_LIKENESS).then_some(index.saturating_sub(offset))
}

fn visible(line: &[u8]) -> String {
    shown_line(line, MAX_QUOTED_LINE_BYTES).replace('\t', "→").replace(' ', "·")
}
