//! What can happen in a case.

use marina_engine::world::resident::Autonomy;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::losses::OWN_FILE;
use super::{automations, mentions};
use crate::simulation::fakes::script::{
    ANSWERS, CONSENT_LINES, CREW_LINES, LEAD_ANSWERS, LINES, MEMBER_ANSWERS, OPENINGS, RACING_LINES, Rows,
};

/// The operator, a person who may code and spawn, a person with no gates, and an agent that logs in.
pub(super) const RESIDENTS: [&str; 4] = ["owner", "peer", "guest", "visitor"];

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) actions: Vec<Action>,
    /// When they run out, the provider refuses.
    pub(super) answers: Vec<&'static str>,
    pub(super) member_answers: Vec<&'static str>,
    pub(super) autonomy: Autonomy,
    pub(super) snapshot_interval: u64,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Send(&'static str, &'static str),
    /// Sends with nothing else going on, so that whatever changes is this line's doing.
    SendAlone(&'static str, &'static str),
    /// Sends with nothing else going on, and crashes after this many steps.
    CutShort(&'static str, &'static str, usize),
    /// Sends each line while those before it are under way, with these steps after it.
    Race(Vec<((&'static str, &'static str), Vec<usize>)>),
    /// For each number, lets that one of the waiting appends, jobs, answers and timers take a step.
    Steps(Vec<usize>),
    Settle,
    /// Someone saves a file in an editor.
    EditOutside((&'static str, &'static str)),
    /// The next write or check fails.
    Fault,
    Crash,
    /// Crashes, and goes on with the journal on another machine.
    Move,
    /// Shuts down under this schedule.
    Quit(Vec<usize>),
    LoseSnapshots,
    TearSnapshots,
}

/// Each kind of case draws on a few tables, since a mix of all would get far with none.
pub(super) fn case() -> impl Strategy<Value = Case> {
    const APART: Rows = &[(6, "owner"), (3, "peer"), (1, "guest")];
    const TOGETHER: Rows = &[(5, "owner"), (3, "peer"), (2, "guest"), (2, "visitor")];
    prop_oneof![
        2 => case_of(APART, &[LINES], &[ANSWERS], &[&[]]),
        1 => case_of(TOGETHER, &[LINES, CONSENT_LINES], &[ANSWERS, LEAD_ANSWERS], OPENINGS),
        1 => case_of(TOGETHER, &[CREW_LINES], &[ANSWERS, LEAD_ANSWERS], OPENINGS),
        2 => case_of(mentions::SENDERS, &[mentions::LINES], &[ANSWERS, mentions::ANSWERS], &[&[]]),
        2 => case_of(APART, &[automations::LINES], &[ANSWERS], automations::OPENINGS),
        1 => case_of(TOGETHER, &[CONSENT_LINES], &[ANSWERS], OPENINGS),
        1 => case_of(TOGETHER, &[RACING_LINES], &[ANSWERS, LEAD_ANSWERS], &OPENINGS[OPENINGS.len() - 2..]),
        1 => case_of(TOGETHER, &[LINES, CONSENT_LINES, CREW_LINES], &[ANSWERS, LEAD_ANSWERS], OPENINGS),
    ]
}

fn case_of(
    senders: Rows,
    lines: &[Rows],
    answers: &[Rows],
    openings: &'static [&'static [(&'static str, &'static str)]],
) -> impl Strategy<Value = Case> + use<> {
    let sending = || (weighted(&[senders]), weighted(lines));
    let action = prop_oneof![
        10 => sending().prop_map(|(by, line)| Action::Send(by, line)),
        6 => sending().prop_map(|(by, line)| Action::SendAlone(by, line)),
        12 => vec(0..6_usize, 1..40).prop_map(Action::Steps),
        3 => (sending(), 0..40_usize).prop_map(|((by, line), steps)| Action::CutShort(by, line, steps)),
        3 => vec((sending(), vec(0..6_usize, 0..5)), 2..5).prop_map(Action::Race),
        3 => Just(Action::Settle),
        3 => select(&[("lib.py", "good {n}"), ("lib.py", "bad {n}"), (OWN_FILE, "idea {n}")][..]).prop_map(Action::EditOutside),
        1 => Just(Action::Fault),
        3 => prop_oneof![4 => Just(Action::Crash), 1 => Just(Action::Move)],
        1 => vec(0..6_usize, 0..20).prop_map(Action::Quit),
        1 => prop_oneof![Just(Action::LoseSnapshots), Just(Action::TearSnapshots)],
    ];
    let actions = (select(openings), vec(action, 1..70)).prop_map(|(opening, rest)| {
        opening.iter().map(|&(by, line)| Action::SendAlone(by, line)).chain(rest).collect()
    });
    let autonomy =
        prop_oneof![6 => Just(Autonomy::Guarded), 1 => Just(Autonomy::Earned), 1 => Just(Autonomy::Open)];
    let (answers, member_answers) = (vec(weighted(answers), 0..50), vec(weighted(&[MEMBER_ANSWERS]), 0..40));
    (actions, answers, member_answers, autonomy, select(&[1, 3, 10, 1_000_000][..])).prop_map(
        |(actions, answers, member_answers, autonomy, snapshot_interval)| Case {
            actions,
            answers,
            member_answers,
            autonomy,
            snapshot_interval,
        },
    )
}

fn weighted(tables: &[Rows]) -> impl Strategy<Value = &'static str> + use<> {
    select(tables.concat().into_iter().flat_map(|(weight, row)| vec![row; weight]).collect::<Vec<_>>())
}
