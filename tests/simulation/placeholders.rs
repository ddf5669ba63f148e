//! Fills a line's placeholders from what has happened so far. One with nothing to name stays as it is.

use marina_engine::comment::{self, Threads};
use marina_engine::session::{self, Session};
use marina_engine::world::approval::{self, Approvals};
use marina_engine::world::resident::{self, Principal, Resident};
use marina_engine::world::{self, World};

use super::actions::RESIDENTS;
use super::timeline::Seen;

type Finder = fn(&Seen) -> Option<String>;

/// Each with how many of the latest it chooses among, since older ones have mostly ended.
const PLACEHOLDERS: [(&str, usize, Finder); 7] = [
    ("{thread}", 3, |seen| match seen.event::<Threads>()? {
        comment::Event::ThreadOpened(id, _) => Some(id.to_string()),
        _ => None,
    }),
    ("{session}", usize::MAX, |seen| Some(key_if(seen, "SessionStarted")?.to_owned())),
    ("{crew}", 2, |seen| Some(key_if(seen, "CrewFormed")?.to_owned())),
    ("{attempt}", usize::MAX, |seen| match seen.event::<Session>()? {
        session::Event::AttemptStarted(given) => Some(given.id.0),
        _ => None,
    }),
    ("{approval}", 2, |seen| match seen.event::<Approvals>()? {
        approval::Event::ApprovalRequested { id, .. } => Some(id.0),
        _ => None,
    }),
    ("{task}", 2, |seen| match seen.event::<World>()? {
        world::Event::TaskNumbered { id, .. } => Some(id.to_string()),
        _ => None,
    }),
    ("{agent}", 4, |seen| match seen.event::<Resident>()? {
        resident::Event::Arrived { principal: Principal::Agent { .. }, .. } => {
            Some(seen.stored()?.key().to_owned())
        }
        _ => None,
    }),
];

/// `number` is new, and stands for `{n}`.
pub(super) fn fill(template: &str, number: u64, timeline: &[Seen]) -> String {
    let mut dice = fastrand::Rng::with_seed(number);
    let resident = RESIDENTS[dice.usize(..RESIDENTS.len())];
    let mut line = template.replace("{n}", &number.to_string()).replace("{resident}", resident);
    for (placeholder, latest, find) in PLACEHOLDERS {
        if line.contains(placeholder)
            && let Some(chosen) =
                dice.choice(timeline.iter().rev().filter_map(find).take(latest).collect::<Vec<_>>())
        {
            line = line.replace(placeholder, &chosen);
        }
    }
    line
}

fn key_if<'a>(seen: &'a Seen, kind: &str) -> Option<&'a str> {
    seen.stored().filter(|stored| stored.kind == kind).map(|stored| stored.key())
}
