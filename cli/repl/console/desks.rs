//! The console's side of `/panel`.

use marina_engine::verb::wording::Tone;

use super::{Console, Purpose};
use crate::link::Answer;
use crate::repl::panels::{AnswerUse, PanelCommand, Step};
use crate::screen::paint;
use crate::wire::{Data, Display};

impl Console {
    pub(in crate::repl) fn order_panel(&mut self, order: PanelCommand) {
        if self.lost.is_some() && order == PanelCommand::Confirm {
            return self.say(Tone::Bad, "Not sent: the connection has ended.");
        }
        let step = self.panels.carry_out(order, &self.state);
        self.take_step(step);
    }

    /// Only a form is live. Scrollback cannot take back what it has printed.
    pub(in crate::repl) fn refresh_panel(&mut self) {
        if self.is_on_panel && self.lost.is_none() {
            let step = self.panels.refresh();
            self.take_step(step);
        }
    }

    pub(super) fn panel_answered(&mut self, answer_use: AnswerUse, answer: &Answer) {
        let is_action = matches!(answer_use, AnswerUse::Act { .. });
        let shown = self.panels.answered(answer_use, answer);
        self.add(self.conversation, paint::lines(&shown));
        if is_action {
            self.refresh_panel();
        }
    }

    /// A desk's request makes this connection hear its session, whose steps would pass for the selected one's.
    pub(super) fn is_a_desks_progress(&self, data: &Data) -> bool {
        let selected = self.state.session.as_ref().map(|session| &session.id);
        data.session_id.as_ref().is_some_and(|id| Some(id) != selected && self.addressed.contains(id))
            && !matches!(data.display, Some(Display::Ending(_)))
    }

    fn take_step(&mut self, Step { shown, sent }: Step) {
        self.add(self.conversation, paint::lines(&shown));
        if let Some((call, answer_use)) = sent {
            self.addressed.extend(answer_use.target().map(|target| target.session_id.0));
            self.send(call.into(), Purpose::Panel(answer_use));
        }
    }
}
