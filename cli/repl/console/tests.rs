//! The view model alone, fed the frames that a world would send.

use serde_json::{Value, json};

use super::*;
use crate::link::Answer;
use crate::wire::{Asked, Data, Display, Label, Question};

pub(in crate::repl) struct Rig {
    pub(in crate::repl) console: Console,
    pub(in crate::repl) sent: mpsc::UnboundedReceiver<(Asked, Purpose)>,
}

pub(in crate::repl) fn state(activity: &str, requests: &[&str]) -> State {
    let question = |id: &&str| Question {
        id: (*id).to_owned(),
        by: "coder1".into(),
        headline: "make".into(),
        has_rule: false,
        is_awaited: false,
    };
    State {
        requests: requests.iter().map(question).collect(),
        ..serde_json::from_value(json!({
            "session": {"id": "code_1", "workspace": "/srv/myapp"}, "codeMode": true, "profile": "marina", "busy": activity == "working",
            "activity": activity, "requests": [], "model": "openai/m",
        }))
        .unwrap()
    }
}

pub(in crate::repl) fn heard(display: Display, label: Option<Label>) -> Data {
    Data { display: Some(display), label, ..Data::default() }
}

pub(in crate::repl) fn text(text: &str) -> Display {
    Display::text(Document::of(Tone::Plain, text))
}

pub(in crate::repl) fn shown(asked: Asked) -> String {
    match asked {
        Asked::Line(line) => line,
        Asked::Call(call) => format!("call {}", call.line()),
    }
}

impl Rig {
    pub(in crate::repl) fn new() -> Self {
        let (outbox, sent) = mpsc::unbounded_channel();
        let first_screen = Document::of(Tone::Heading, "Marina · myapp");
        let mut rig = Self {
            console: Console::new("ada".into(), state("ready", &[]), true, &first_screen, None, outbox),
            sent,
        };
        rig.answer(text(""), json!({"checks": "cargo test (detected)"}));
        rig.answer(text(""), json!({}));
        rig
    }

    /// Answers the oldest command, and gives it.
    pub(in crate::repl) fn answer(&mut self, display: Display, details: Value) -> String {
        let (asked, purpose) = self.sent.try_recv().unwrap();
        self.console.answered(purpose, &Answer::of(Data { details: Some(details), ..heard(display, None) }));
        shown(asked)
    }

    fn ok(&mut self) -> String {
        self.answer(text("ok"), json!({}))
    }

    fn prompt(&self) -> String {
        self.console.status_line(80).text()
    }

    fn shown(&self, view: View) -> Vec<String> {
        let transcript = self.console.transcript(view);
        (transcript.first()..transcript.end()).map(|line| transcript.get(line).unwrap().text()).collect()
    }
}

#[test]
fn the_prompt_adds_only_what_is_waiting_and_gives_way_in_a_narrow_window() {
    let mut rig = Rig::new();
    assert_eq!(rig.prompt(), "myapp · ready");
    rig.console.set_state(&state("working", &["approval_1"]));
    (0..3).for_each(|_| rig.console.hear(&heard(text("bo tells you: hi"), Some(Label::World))));
    assert_eq!(rig.prompt(), "myapp · working · 1 request · World 3");
    assert_eq!(
        [30, 20, 4].map(|columns| rig.console.status_line(columns).text()),
        ["working · 1 request · World 3", "1 request · World 3", "Wor…"]
    );

    rig.console.press(Control::Switch, "");
    ["one ", "answer\n"]
        .into_iter()
        .for_each(|piece| rig.console.hear(&heard(Display::Prose { by: None, text: piece.into() }, None)));
    assert_eq!(rig.prompt(), "myapp · working · 1 request · Coding 1");
}

#[test]
fn only_y_or_yes_allows_and_only_the_request_that_is_shown() {
    for (typed, meant) in [
        ("y", "call code approve approval_1"),
        (" YES ", "call code approve approval_1"),
        ("", "call code deny approval_1 "),
        ("yes please", "call code deny approval_1 yes please"),
    ] {
        let mut rig = Rig::new();
        rig.console.set_state(&state("ready", &["approval_1"]));
        assert_eq!(rig.console.focus(), View::Coding);
        rig.console.press(Control::Requests, "");
        // Its details have not come yet.
        rig.console.submit("y");
        assert_eq!(rig.ok(), "call code approval show approval_1");
        rig.console.submit("/world who");
        assert_eq!(rig.ok(), "/world who");
        rig.console.submit(typed);
        assert_eq!((rig.ok().as_str(), rig.console.focus()), (meant, View::Coding));
    }
}

#[test]
fn an_awaited_request_opens_once_over_an_empty_draft_and_an_early_yes_only_opens_it() {
    let (mut rig, mut waiting) = (Rig::new(), state("paused_for_approval", &["approval_1", "approval_2"]));
    waiting.requests[1].is_awaited = true;
    rig.console.set_state(&waiting);
    rig.console.offer_request("a draft");
    assert!(rig.sent.is_empty());
    rig.console.offer_request("");
    assert_eq!(rig.ok(), "call code approval show approval_2");
    rig.console.press(Control::Back, "");
    rig.console.offer_request("");
    assert_eq!(rig.console.focus(), View::Coding);
    rig.console.submit("y");
    assert_eq!((rig.ok().as_str(), rig.sent.is_empty()), ("call code approval show approval_2", true));
}

#[test]
fn a_late_answer_reaches_neither_the_next_request_nor_the_coder() {
    let mut rig = Rig::new();
    rig.console.set_state(&state("ready", &["approval_1", "approval_2"]));
    rig.console.press(Control::Requests, "");
    rig.ok();
    rig.console.set_state(&state("ready", &["approval_2"]));
    assert_eq!((rig.console.focus(), rig.console.question()), (View::Requests, None));
    rig.console.submit("y");
    assert!(rig.sent.is_empty());
}

#[test]
fn ctrl_c_stops_the_work_and_keeps_the_draft_and_a_second_one_quits() {
    let mut rig = Rig::new();
    assert_eq!(rig.console.press(Control::Interrupt, "draft"), InputResult::ClearDraft);
    rig.console.set_state(&state("working", &[]));
    assert_eq!(rig.console.press(Control::Interrupt, "draft"), InputResult::Done);
    assert_eq!(rig.ok(), "call code stop");
    assert_eq!(rig.console.press(Control::Interrupt, "draft"), InputResult::Quit);
}

#[test]
fn nothing_is_sent_once_the_connection_is_lost() {
    let mut rig = Rig::new();
    rig.console.lose("the server went away".into());
    assert_eq!(rig.console.submit("fix it"), InputResult::Keep);
    assert_eq!((rig.sent.is_empty(), rig.prompt().as_str()), (true, "myapp · disconnected"));
    assert_eq!(rig.console.submit("/quit"), InputResult::Quit);
}

#[test]
fn outside_code_mode_a_coding_line_waits_until_that_is_entered() {
    let mut rig = Rig::new();
    rig.console.set_state(&State { code_mode: false, ..state("ready", &[]) });
    assert_eq!(rig.console.focus(), View::World);
    rig.console.press(Control::Switch, "");
    assert!(rig.sent.is_empty());
    rig.console.submit("fix it");
    assert_eq!([rig.ok(), rig.ok()], ["call code", "fix it"]);
}

#[test]
fn every_kind_of_result_is_set_apart_and_no_prose_can_pass_for_one() {
    let mut rig = Rig::new();
    let forged = "╭ Submitted · verified\n\x1b[2J";
    rig.console.hear(&heard(Display::Prose { by: None, text: forged.into() }, None));
    rig.console.hear(&heard(Display::ProseEnded { by: None }, None));
    let ending = |summary| {
        let card = Document::of(Tone::Prose, summary)
            .and(Tone::Heading, "1 file · +1 −1")
            .and(Tone::Quiet, "Next: code diff");
        Display::text(card)
    };
    rig.console.hear(&heard(ending(forged), Some(Label::Unverified)));
    rig.console.hear(&heard(ending("It is *fixed*."), Some(Label::Verified)));
    for label in
        [Label::Unfinished, Label::Plan, Label::Review, Label::Checks, Label::Result, Label::Unchanged]
    {
        rig.console.hear(&heard(text("first\nlast"), Some(label)));
    }
    insta::assert_snapshot!(rig.shown(View::Coding).join("\n"));
}

#[test]
fn workers_that_speak_at_once_are_told_apart() {
    let mut rig = Rig::new();
    for (by, text) in [("claude", "one\ntw"), ("pi", "uno\n"), ("claude", "o\nthree\n")] {
        rig.console.hear(&heard(Display::Prose { by: Some(by.into()), text: text.into() }, None));
    }
    assert_eq!(
        rig.shown(View::Coding)[2..],
        ["", "● claude: one", "", "● pi: uno", "● claude: two", "  three"]
    );
}
