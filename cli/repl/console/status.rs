//! The words of the prompt, the header and the spinner.

use std::time::Duration;

use marina_engine::base::text::{count, in_words, sanitize};
use marina_engine::session::Stage;
use marina_engine::verb::Activity;
use marina_engine::verb::wording::Tone;
use strum::VariantNames;

use super::{Console, View};
use crate::repl::place;
use crate::screen::paint::{Line, accent, clip, style, width};

/// Shorter work shows none, so that a quick command does not flicker.
const SPINNER_DELAY: Duration = Duration::from_millis(400);
const SPINNER_STEP: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const CROWDED_PERCENT: u64 = 60;
/// A narrower window has no room for the stages.
const STAGES_COLUMNS: usize = 70;
const SHORTEST_PLACE: usize = 8;
const SEPARATOR: &str = " · ";

/// While it stays the same, and no key comes, there is nothing new to draw.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::repl) struct Moment(u64, Option<u128>);

impl Console {
    pub(in crate::repl) fn moment(&self) -> Moment {
        Moment(self.revision, self.elapsed().map(|elapsed| elapsed.as_millis() / SPINNER_STEP.as_millis()))
    }

    /// Such as `myapp · ready · 1 request · World 3`. The place gives way first where there is no room.
    pub(in crate::repl) fn status_line(&self, columns: usize) -> Line {
        let (state, other) = (&self.state, self.conversation.other());
        let word = state.activity.as_str();
        let activity = match word.parse() {
            _ if self.lost.is_some() => (Tone::Bad, "disconnected"),
            _ if state.session.is_none() => (Tone::Quiet, ""),
            Ok(Activity::ReadyForReview | Activity::Approved) => (Tone::Good, word),
            Ok(Activity::Ready | Activity::Working | Activity::ChecksRunning) => (Tone::Quiet, word),
            _ => (Tone::Warning, word),
        };
        let worker = state.worker.as_ref().map_or("", |worker| &worker.name);
        let mut parts =
            vec![(Tone::Heading, one_line(worker)), (activity.0, one_line(&in_words(activity.1)))];
        parts.retain(|(_, word)| !word.is_empty());
        parts.extend(state.context_percent.map(|full| {
            (if full < CROWDED_PERCENT { Tone::Quiet } else { Tone::Warning }, format!("context {full}%"))
        }));
        if !state.requests.is_empty() {
            parts.push((Tone::Warning, count(state.requests.len(), "request")));
        }
        if self.unread(other) > 0 {
            parts.push((Tone::Heading, format!("{other} {}", self.unread(other))));
        }

        let needed = |parts: &[(Tone, String)]| {
            parts.iter().map(|(_, part)| width(SEPARATOR) + width(part)).sum::<usize>()
        };
        let room = columns.saturating_sub(needed(&parts));
        if room >= SHORTEST_PLACE.min(width(place(&self.name, state))) {
            parts.insert(0, (Tone::Heading, clip(&one_line(place(&self.name, state)), room)));
        }
        while parts.len() > 1 && needed(&parts) > columns + width(SEPARATOR) {
            parts.remove(0);
        }
        let mut line = Line::default();
        for (tone, part) in parts {
            let separator = if line.spans.is_empty() { "" } else { SEPARATOR };
            line = line.and(style(Tone::Quiet), separator).and(style(tone), clip(&part, columns));
        }
        line
    }

    pub(in crate::repl) fn model(&self) -> String {
        one_line(self.state.model.as_deref().unwrap_or("no model"))
    }

    /// What stands before the draft.
    pub(in crate::repl) fn invitation(&self) -> &'static str {
        match self.focus() {
            View::Coding => "› ",
            View::World => "world › ",
            View::Requests if self.question().is_some_and(|question| question.has_rule) => {
                "Allow? [y/always/N] "
            }
            View::Requests if self.question().is_some() => "Allow? [y/N] ",
            View::Requests => "requests › ",
        }
    }

    /// How long the work has lasted.
    pub(in crate::repl) fn elapsed(&self) -> Option<Duration> {
        self.busy_since.map(|since| since.elapsed())
    }

    pub(in crate::repl) fn spinner(&self, elapsed: Option<Duration>, columns: usize) -> Option<Line> {
        let elapsed =
            elapsed.filter(|elapsed| *elapsed >= SPINNER_DELAY && self.focus() != View::Requests)?;
        let mark = SPINNER[(elapsed.as_millis() / SPINNER_STEP.as_millis()) as usize % SPINNER.len()];
        let time = match elapsed.as_secs() {
            seconds @ ..60 => format!("{seconds}s"),
            seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
        };
        let doing = match self.progress.as_ref().or(self.state.doing.as_ref()) {
            Some(doing) => doing,
            None if self.state.busy => &in_words(&self.state.activity),
            None => "working",
        };
        let mut line = Line::of(accent(), format!("{mark} "));
        if let Some(now) = self.state.stage.as_ref().filter(|_| columns >= STAGES_COLUMNS) {
            for (at, stage) in Stage::VARIANTS.iter().enumerate() {
                line = line.and(style(Tone::Quiet), if at > 0 { " " } else { "" });
                line = if stage == now {
                    line.and(accent().bold(), format!("[{stage}]"))
                } else {
                    line.and(style(Tone::Quiet), *stage)
                };
            }
            line = line.and(style(Tone::Quiet), SEPARATOR);
        }
        let doing = self.tail.as_deref().unwrap_or(doing);
        let text = clip(
            &format!("{time} · {} · Esc stops", one_line(doing)),
            columns.saturating_sub(width(&line.text())),
        );
        Some(line.and(style(Tone::Quiet), text))
    }
}

fn one_line(text: &str) -> String {
    sanitize(text).replace(['\n', '\t'], " ")
}
