//! One view's draft. reedline edits it, as in scrollback, but does not draw it.

use marina_engine::base::text::sanitize;
use reedline::{EditCommand, Reedline, ValidationResult, Validator};
use unicode_segmentation::UnicodeSegmentation;

use crate::repl::draft::{Continuation, Keys, Pastes};
use crate::repl::view::View;
use crate::screen::paint::width;

pub(super) struct Composer {
    pub(super) keys: Keys,
    editor: Reedline,
    continuation: Continuation,
    /// While history is shown: how far back, and the draft that it has replaced.
    recalled: Option<(usize, String)>,
}

impl Composer {
    pub(super) fn new(view: View, pastes: &Pastes, is_input_waiting: fn() -> bool) -> Self {
        Self {
            keys: Keys::new(view, pastes.clone(), is_input_waiting),
            editor: Reedline::create(),
            continuation: Continuation::new(pastes.clone()),
            recalled: None,
        }
    }

    pub(super) fn draft(&self) -> &str {
        self.editor.current_buffer_contents()
    }

    pub(super) fn around_cursor(&self) -> (&str, &str) {
        self.draft().split_at(self.editor.current_insertion_point())
    }

    pub(super) fn is_recalled(&self) -> bool {
        self.recalled.is_some()
    }

    pub(super) fn edit(&mut self, commands: &[EditCommand]) {
        self.editor.run_edit_commands(commands);
        self.recalled = None;
    }

    /// Whether Enter sends. If not, it has added a line.
    pub(super) fn is_complete(&mut self) -> bool {
        let is_complete = matches!(self.continuation.validate(self.draft()), ValidationResult::Complete);
        if !is_complete {
            self.edit(&[EditCommand::InsertNewline]);
        }
        is_complete
    }

    /// Replaces the word from `start` to the cursor.
    pub(super) fn complete(&mut self, start: usize, word: &str) {
        let space = if word.ends_with(':') { "" } else { " " };
        let select = EditCommand::MoveToPosition { position: start, select: true };
        self.edit(&[select, EditCommand::InsertString(format!("{word}{space}"))]);
    }

    /// Up or Down: a line in the draft, or from its edge an entry in `history`.
    pub(super) fn go(&mut self, is_up: bool, history: &[String]) {
        let (before, after) = self.around_cursor();
        if is_up && before.contains('\n') {
            return self.editor.run_edit_commands(&[EditCommand::MoveLineUp { select: false }]);
        }
        if !is_up && after.contains('\n') {
            return self.editor.run_edit_commands(&[EditCommand::MoveLineDown { select: false }]);
        }
        let (was, own) = self.recalled.clone().unwrap_or((0, self.draft().to_owned()));
        let back = if is_up { (was + 1).min(history.len()) } else { was.saturating_sub(1) };
        if back != was {
            let text = history.get(history.len() - back).unwrap_or(&own).clone();
            self.edit(&[EditCommand::Clear, EditCommand::InsertString(text)]);
            self.recalled = (back > 0).then_some((back, own));
        }
    }

    /// The draft in rows of `columns`, and the cursor's column and row.
    pub(super) fn rows(&self, columns: usize) -> (Vec<String>, (usize, usize)) {
        let (mut rows, mut row, mut used, mut cursor) = (Vec::new(), String::new(), 0, None);
        // The last cell is the place after the draft.
        for (at, cell) in self.draft().grapheme_indices(true).chain([(self.draft().len(), "\n")]) {
            let shown =
                if cell.ends_with('\n') { " ".to_owned() } else { sanitize(cell).replace('\t', "    ") };
            if used > 0 && used + width(&shown) > columns {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            if at >= self.editor.current_insertion_point() {
                cursor.get_or_insert((used, rows.len()));
            }
            (row, used) = (row + &shown, used + width(&shown));
            if cell.ends_with('\n') {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
        }
        (rows, cursor.unwrap_or_default())
    }
}
