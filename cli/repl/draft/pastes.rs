//! A big paste stands in the draft as a short marker, so that the draft stays small and quick to draw.

use std::sync::Arc;

use marina_engine::base::limits;
use marina_engine::base::text::count;
use parking_lot::Mutex;

use super::marks::without_marks;
use crate::repl::window_size;

const UNFOLDED_LINES: usize = 20;
const UNFOLDED_BYTES: usize = 2000;
const KEPT_BYTES: usize = 32 << 20;

/// Each marker with its text, until newer pastes need the room.
#[derive(Clone, Default)]
pub(in crate::repl) struct Pastes(Arc<Mutex<Vec<Paste>>>);

struct Paste {
    marker: String,
    text: Option<String>,
}

impl Pastes {
    /// What to put in the draft. `None` if no command could hold it.
    pub(in crate::repl) fn fold(&self, pasted: &str) -> Option<String> {
        let text = pasted.replace("\r\n", "\n").replace('\r', "\n");
        let lines = text.lines().count();
        let (columns, rows) = window_size();
        if lines <= UNFOLDED_LINES.min(rows / 2) && text.len() <= UNFOLDED_BYTES.min(columns * rows / 2) {
            return Some(text);
        }
        if text.len() > limits::COMMAND_BYTES {
            return None;
        }
        let mut pastes = self.0.lock();
        let (number, kilobytes) = (pastes.len() + 1, text.len().div_ceil(1000));
        let marker = format!("[paste {number}: {}, {kilobytes} KB]", count(lines, "line"));
        pastes.push(Paste { marker: marker.clone(), text: Some(text) });
        let mut bytes = 0;
        for paste in pastes.iter_mut().rev() {
            bytes += paste.text.as_ref().map_or(0, String::len);
            paste.text.take_if(|_| bytes > KEPT_BYTES);
        }
        Some(marker)
    }

    /// Puts each paste in place of its marker. That goes through the draft once, so a marker inside a pasted text
    /// stays text.
    pub(super) fn unfold(&self, draft: &str) -> Result<String, String> {
        let (pastes, mut entry, mut rest) = (self.0.lock(), String::new(), draft);
        let next = |rest: &str| {
            let found = pastes.iter().filter_map(|paste| Some((rest.find(&paste.marker)?, paste)));
            found.min_by_key(|(at, _)| *at)
        };
        while let Some((_, Paste { marker, text })) = next(rest) {
            let (before, after) = rest.split_once(marker).unwrap_or((rest, ""));
            entry += before;
            entry += text
                .as_ref()
                .ok_or_else(|| format!("Not sent: {marker} is no longer kept. Paste it again."))?;
            rest = after;
        }
        Ok(entry + rest)
    }

    /// The line that a draft stands for.
    pub(in crate::repl) fn entry(&self, draft: &str) -> Result<String, String> {
        self.unfold(&without_marks(draft.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_big_paste_is_a_marker_until_it_is_sent() {
        let (pastes, text) = (Pastes::default(), "é \\\r\n".repeat(30));
        assert_eq!(pastes.fold("a\r\nb\r").as_deref(), Some("a\nb\n"));
        let marker = pastes.fold(&text).unwrap();
        assert_eq!(marker, "[paste 1: 30 lines, 1 KB]");
        assert_eq!(
            pastes.entry(&format!("fix \\\n{marker}!")),
            Ok(format!("fix \n{}!", "é \\\n".repeat(30)))
        );
    }

    #[test]
    fn a_paste_that_is_too_big_or_too_old_is_refused() {
        let (pastes, text) = (Pastes::default(), "x".repeat(limits::COMMAND_BYTES));
        assert_eq!(pastes.fold(&format!("{text}x")), None);
        let markers: Vec<String> = (0..9).map(|_| pastes.fold(&text).unwrap()).collect();
        assert_eq!(
            pastes.entry(&markers[0]).unwrap_err(),
            "Not sent: [paste 1: 1 line, 4195 KB] is no longer kept. Paste it again."
        );
        assert!(pastes.entry(&markers[1]) == Ok(text));
    }
}
