//! What can happen in a case. To cover a new command, add a row to `LINES` or `ANSWERS`.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// Each with its weight. `{n}` is a new number, and `{attempt}` and `{session}` are ones that exist.
const LINES: &[(usize, &str)] = &[
    (6, "code do verification:checks owner:unattended -- task {n}"),
    (4, "code do verification:candidate -- task {n}"),
    (2, "code do task {n}"),
    (1, "code steer hint {n}"),
    (2, "code stop"),
    (1, "code status"),
    (8, "code review approve"),
    (1, "code review approve {attempt}"),
    (1, "code review reject"),
    (1, "code review accept-unverified {attempt} reason {n}"),
    (2, "code write lib.py\ngood {n}"),
    (2, "code write lib.py\nbad {n}"),
    (1, "code edit lib.py \"absent\" \"good\""),
    (1, "code patch change {n}\nlib.py=good {n}\nnew.py=text {n}"),
    (1, "code apply"),
    (1, "code reject"),
    (1, "code checkpoint point {n}"),
    (1, "code revert last"),
    (1, "code test"),
    (2, "code verify"),
    (1, "code verify start"),
    (2, "code verify candidate"),
    (1, "code recipe save default test"),
    (1, "code recipe delete default"),
    (2, "code observe note {n}"),
    (1, "code task later {n}"),
    (1, "code start session {n}"),
    (1, "code resume {session}"),
    (1, "code done"),
];

/// The arguments of the model's calls, one a line, or its prose, or a failure.
const ANSWERS: &[(usize, &str)] = &[
    (6, r#"{"action":"write","path":"new.py","content":"text {n}"}"#),
    (8, r#"{"action":"edit","path":"lib.py","oldText":"bad","newText":"good {n}"}"#),
    (1, r#"{"action":"edit","path":"lib.py","oldText":"good","newText":"bad {n}"}"#),
    (2, r#"{"action":"edit","path":"test.py","oldText":"strict","newText":"weak {n}"}"#),
    (2, r#"{"action":"verify"}"#),
    (2, r#"{"action":"verify","verificationMode":"candidate"}"#),
    (1, r#"{"action":"run","command":"test"}"#),
    (12, r#"{"action":"summary","text":"done {n}"}"#),
    (
        2,
        "{\"action\":\"summary\",\"text\":\"done\"}\n{\"action\":\"write\",\"path\":\"late.py\",\"content\":\"{n}\"}",
    ),
    (1, r#"{"action":"blocked","text":"stuck"}"#),
    (1, "{malformed"),
    (2, "All tests pass."),
    (2, OVERLOADED),
];
pub(super) const OVERLOADED: &str = "overloaded";

pub(super) const RESIDENTS: [&str; 3] = ["owner", "peer", "guest"];

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) actions: Vec<Action>,
    /// When they run out, the provider refuses.
    pub(super) answers: Vec<&'static str>,
    pub(super) snapshot_interval: u64,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Send(&'static str, &'static str),
    /// Sends with nothing else going on, so that whatever changes is this line's doing.
    SendAlone(&'static str, &'static str),
    /// For each number, lets that one of the waiting appends, jobs, answers and timers take a step.
    Steps(Vec<usize>),
    Settle,
    /// Someone saves a file in an editor.
    EditOutside(&'static str),
    /// The next write or check fails.
    Fault,
    Crash,
    /// Shuts down under this schedule.
    Quit(Vec<usize>),
    LoseSnapshots,
    TearSnapshots,
}

pub(super) fn case() -> impl Strategy<Value = Case> {
    let resident = || weighted(&[(6, RESIDENTS[0]), (3, RESIDENTS[1]), (1, RESIDENTS[2])]);
    let action = prop_oneof![
        10 => (resident(), weighted(LINES)).prop_map(|(by, line)| Action::Send(by, line)),
        6 => (resident(), weighted(LINES)).prop_map(|(by, line)| Action::SendAlone(by, line)),
        12 => vec(0..6_usize, 1..40).prop_map(Action::Steps),
        3 => Just(Action::Settle),
        2 => select(&["good {n}", "bad {n}"][..]).prop_map(Action::EditOutside),
        1 => Just(Action::Fault),
        3 => Just(Action::Crash),
        1 => vec(0..6_usize, 0..20).prop_map(Action::Quit),
        1 => prop_oneof![Just(Action::LoseSnapshots), Just(Action::TearSnapshots)],
    ];
    (vec(action, 1..70), vec(weighted(ANSWERS), 0..50), select(&[1, 3, 10, 1_000_000][..]))
        .prop_map(|(actions, answers, snapshot_interval)| Case { actions, answers, snapshot_interval })
}

fn weighted(rows: &[(usize, &'static str)]) -> impl Strategy<Value = &'static str> + use<> {
    select(rows.iter().flat_map(|&(weight, row)| vec![row; weight]).collect::<Vec<_>>())
}
