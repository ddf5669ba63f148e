//! Replaces quoted text. It is found whatever the line endings, and spliced in as bytes, so nothing
//! outside the part that differs can change.

use std::iter;
use std::ops::Range;

use memchr::memmem;

use super::{Step, hint};
use crate::Error;
use crate::files::read::load;
use crate::files::root::Root;
use crate::files::text::{self, CRLF, LF, Text};
use crate::limits::MAX_LISTED_PLACES;

pub(super) fn plan(root: &Root, request: &str, old: &str, new: &str, all: bool) -> Result<Step, Error> {
    let path = root.resolve(request)?;
    let before = load(root, &path)?.ok_or_else(|| Error::NotFound(request.into()))?;
    let text = Text::parse(&path, &before.bytes)?;
    [old, new].iter().try_for_each(|quoted| text.require_encodable(&path, quoted))?;
    if old.is_empty() {
        return Err(Error::NothingToFind(path));
    }
    let [flat, mut old, mut new] =
        [text.body, old.as_bytes(), new.as_bytes()].map(|b| text::with_endings(b, || LF));

    let mut places: Vec<_> = memmem::find_iter(&flat, &old).collect();
    if places.is_empty() && old.len() > 1 && old.strip_suffix(LF).is_some_and(|old| flat.ends_with(old)) {
        // A reader cannot see that the last line has no newline, and the file must not gain one.
        old.pop();
        new.pop_if(|byte| *byte == b'\n');
        places.push(flat.len() - old.len());
    }
    if let ([only], false) = (&places[..], all) {
        // `aa` is in `aaa` twice, though only one of the two could be replaced.
        let next = only + 1;
        places.extend(memmem::find(&flat[next..], &old).map(|offset| next + offset));
    }
    if places.is_empty() {
        let wanted: Vec<_> = text::lines(&old).map(|line| line.text).collect();
        return Err(Error::NoMatch { hint: hint::nearest(&path, text, &wanted), path });
    }
    let line = |&place: &usize| memchr::memchr_iter(b'\n', &flat[..place]).count() + 1;
    // In Shift-JIS, GBK and their like, a character's later bytes can look like ASCII from `0` up.
    let may_split = |place: &&usize| flat[**place] >= b'0' && !flat[place.saturating_sub(1)].is_ascii();
    if let Some(place) = places.iter().find(may_split).filter(|_| !text.is_utf8()) {
        return Err(Error::MaySplitCharacter { path, line: line(place) });
    }
    if places.len() > 1 && !all {
        let lines = hint::line_list(places.iter().take(MAX_LISTED_PLACES + 1).map(line));
        return Err(Error::AmbiguousMatch { path, count: places.len(), lines });
    }
    let bytes = splice(text, &places, &old, &new);
    Step::rewrite(path, Some(before), bytes)
}

/// `places` are offsets into the text as it would be with LF endings, which `old` and `new` have too.
fn splice(text: Text, places: &[usize], old: &[u8], new: &[u8]) -> Vec<u8> {
    let same_start = iter::zip(old, new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[same_start..], &new[same_start..]);
    let same_end = iter::zip(old.iter().rev(), new.iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);

    let body = text.body;
    let dropped_crs: Vec<_> =
        memmem::find_iter(body, CRLF).enumerate().map(|(earlier, at)| at - earlier).collect();
    let real = |flat: usize| flat + dropped_crs.partition_point(|&at| at < flat);
    let newlines: Vec<_> = memchr::memchr_iter(b'\n', body).collect();

    let mut result = text.bom.to_vec();
    let mut copied = 0;
    for place in places {
        let replaced = real(place + same_start)..real(place + same_start + old.len());
        result.extend_from_slice(&body[copied..replaced.start]);
        copied = replaced.end;
        result.extend(text::with_endings(new, endings(body, &newlines, replaced)));
    }
    result.extend_from_slice(&body[copied..]);
    result
}

/// The endings of the replaced lines in turn, and then that of the last of them or its nearest neighbour.
fn endings(body: &[u8], newlines: &[usize], replaced: Range<usize>) -> impl FnMut() -> &'static [u8] {
    let mut next = newlines.partition_point(|&at| at < replaced.start);
    let last = newlines.partition_point(|&at| at < replaced.end).min(newlines.len().saturating_sub(1));
    move || {
        let newline = newlines.get(next.min(last));
        next += 1;
        if newline.is_some_and(|&at| body[..at].ends_with(b"\r")) { CRLF } else { LF }
    }
}
