//! The desks that a terminal has open, for `/panel`. Orders and answers come in, and calls go out to be sent; the
//! scrollback, the fullscreen form and redirected input all use this one state.

mod order;
mod panel;

use marina_engine::verb::RawCall;
use marina_engine::verb::wording::{Document, Tone};
use serde_json::json;

pub(super) use self::order::{ORDERS, PanelCommand};
pub(super) use self::panel::{Panel, Place, Review};
use crate::link::Answer;
use crate::wire::{CodingTarget, State};

const VIEWS: usize = 4;
pub(super) const NONE_OPEN: &str =
    "No panel is open. /panel desk opens one for this session, and /panel list shows the published ones.";

#[derive(Default)]
pub(super) struct Panels {
    open: Vec<Panel>,
    current: usize,
}

/// What to do with a command's answer. A panel is named by the call that fetches it.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum AnswerUse {
    Show,
    Open(RawCall),
    Refresh(RawCall),
    Act { source: RawCall, review: Box<Review> },
}

/// What an order or an answer leads to.
#[derive(Default)]
pub(super) struct Step {
    pub(super) shown: Document,
    pub(super) sent: Option<(RawCall, AnswerUse)>,
}

impl AnswerUse {
    pub(super) fn target(&self) -> Option<CodingTarget> {
        if let Self::Act { review, .. } = self { review.target.clone() } else { None }
    }
}

impl Step {
    fn say(tone: Tone, text: impl Into<String>) -> Self {
        Self::show(Document::of(tone, text))
    }

    fn show(shown: Document) -> Self {
        Self { shown, sent: None }
    }

    fn send(call: RawCall, answer_use: AnswerUse) -> Self {
        Self { shown: Document::default(), sent: Some((call, answer_use)) }
    }
}

impl Panels {
    pub(super) fn all(&self) -> &[Panel] {
        &self.open
    }

    /// The current panel with its number, from 1.
    pub(super) fn current(&self) -> Option<(usize, &Panel)> {
        self.open.get(self.current).map(|panel| (self.current + 1, panel))
    }

    pub(super) fn current_mut(&mut self) -> Option<&mut Panel> {
        self.open.get_mut(self.current)
    }

    pub(super) fn turn(&mut self, is_forward: bool) {
        let views = self.open.len().max(1);
        self.current = (self.current + if is_forward { 1 } else { views - 1 }) % views;
    }

    pub(super) fn carry_out(&mut self, order: PanelCommand, state: &State) -> Step {
        self.try_order(order, state).unwrap_or_else(|problem| Step::say(Tone::Bad, problem))
    }

    fn try_order(&mut self, order: PanelCommand, state: &State) -> Result<Step, String> {
        let open = |source: RawCall| Step::send(source.clone(), AnswerUse::Open(source));
        Ok(match order {
            PanelCommand::List => Step::send(RawCall::new("canvas list", json!({})), AnswerUse::Show),
            PanelCommand::Publish(call) => Step::send(call, AnswerUse::Show),
            // By its id, so that the view stays with this session when another is selected.
            PanelCommand::Desk(given) => {
                let selected = state.session.as_ref().map(|session| session.id.clone());
                let session =
                    given.or(selected).ok_or("No session is selected. Name one: /panel desk <session>")?;
                open(RawCall::new("desk", json!({"session": session})))
            }
            PanelCommand::Open(call) => open(call),
            PanelCommand::Views => Step::show(self.views()),
            PanelCommand::Use(number) if (1..=self.open.len()).contains(&number) => {
                self.current = number - 1;
                self.try_order(PanelCommand::Show, state)?
            }
            PanelCommand::Use(number) => {
                return Err(format!("No view has the number {number}. /panel views lists them."));
            }
            PanelCommand::Show => open(self.require()?.source.clone()),
            PanelCommand::Close => {
                self.require()?;
                self.open.remove(self.current);
                self.current = self.current.saturating_sub(1);
                Step::say(Tone::Quiet, "Closed the view. Its session goes on.")
            }
            PanelCommand::Field(name, value) => Step::say(Tone::Quiet, self.require()?.set(&name, &value)?),
            PanelCommand::Act(name) => {
                let review = self.require()?.review_action(&name)?.document();
                Step::show(review.and(
                    Tone::Quiet,
                    "Nothing is sent yet. /panel confirm sends exactly that, and /panel cancel drops it.",
                ))
            }
            PanelCommand::Cancel => {
                self.require()?.review = None;
                Step::say(Tone::Quiet, "Nothing was sent.")
            }
            PanelCommand::Confirm => {
                let panel = self.require()?;
                let review =
                    panel.review.take().ok_or("Nothing is under review. Begin with /panel act <action>.")?;
                let (call, source) = (review.call.clone(), panel.source.clone());
                Step::send(call, AnswerUse::Act { source, review: Box::new(review) })
            }
        })
    }

    /// Nothing while the last one is unanswered.
    pub(super) fn refresh(&mut self) -> Step {
        match self.current_mut().filter(|panel| !panel.is_refreshing) {
            Some(panel) => {
                panel.is_refreshing = true;
                Step::send(panel.source.clone(), AnswerUse::Refresh(panel.source.clone()))
            }
            None => Step::default(),
        }
    }

    pub(super) fn answered(&mut self, answer_use: AnswerUse, answer: &Answer) -> Document {
        let shown = answer.display().document();
        match answer_use {
            AnswerUse::Open(source) if answer.is_ok => return self.admit(Panel::of(source, answer)),
            AnswerUse::Show | AnswerUse::Open(_) => {}
            AnswerUse::Refresh(source) => {
                self.find(&source).into_iter().for_each(|panel| panel.update(answer));
                return Document::default();
            }
            AnswerUse::Act { source, review } => {
                self.find(&source).into_iter().for_each(|panel| panel.conclude(&review, answer));
            }
        }
        shown
    }

    /// Opens a panel. One that is open already keeps its drafts.
    fn admit(&mut self, fetched: Panel) -> Document {
        match self.open.iter().position(|panel| panel.source == fetched.source) {
            Some(at) => {
                self.current = at;
                self.open[at].take_contents(fetched);
            }
            None if self.open.len() >= VIEWS => {
                return Document::of(
                    Tone::Bad,
                    format!("{VIEWS} views are open, which is the limit. /panel close frees one."),
                );
            }
            None => {
                self.current = self.open.len();
                self.open.push(fetched);
            }
        }
        Document::of(Tone::Quiet, format!("View {} of {}", self.current + 1, self.open.len()))
            .then(self.open[self.current].document())
    }

    fn views(&self) -> Document {
        let row = |(at, panel): (usize, &Panel)| {
            let note = match (&panel.review, panel.has_draft()) {
                (Some(_), _) => "  (under review)",
                (None, true) => "  (has a draft)",
                (None, false) => "",
            };
            let mark = if at == self.current { '*' } else { ' ' };
            format!("{mark} {}  {}{note}\n", at + 1, panel.source.line())
        };
        match self.open.as_slice() {
            [] => Document::of(Tone::Quiet, NONE_OPEN),
            open => Document::of(Tone::Plain, open.iter().enumerate().map(row).collect::<String>()),
        }
    }

    fn find(&mut self, source: &RawCall) -> Option<&mut Panel> {
        self.open.iter_mut().find(|panel| panel.source == *source)
    }

    fn require(&mut self) -> Result<&mut Panel, &'static str> {
        self.current_mut().ok_or(NONE_OPEN)
    }
}
