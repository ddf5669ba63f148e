//! The invariants that people lose neither their files, nor their messages, nor their way in.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::session::{Cause, Event, Intent, Session};
use marina_engine::verb::Notice;
use marina_engine::world::inbox::{self, Inbox};
use marina_engine::world::resident::{self, Resident};
use sha2::{Digest, Sha256};

use super::invariants::ensure;
use super::timeline::{Seen, events, replay};

/// Only someone's editor writes it.
pub(super) const OWN_FILE: &str = "ideas.md";
/// Those whose clients take messages.
const LISTENERS: [&str; 2] = ["owner", "peer"];

pub(super) fn attempts_own_only_their_work(timeline: &[Seen]) -> Result<(), String> {
    let is_saved =
        |text: &str| timeline.iter().any(|seen| matches!(seen, Seen::Saved(saved) if saved == text));
    let mut streams = BTreeSet::new();
    for (_, stored, event) in events::<Session>(timeline) {
        streams.insert(&stored.stream);
        if let Event::EffectIntended { intent: Intent::Write { cause: Cause::Undo { .. }, files }, .. } =
            event
        {
            let lost = files.iter().find(|file| file.before.as_ref().is_some_and(|text| is_saved(&text.0)));
            ensure(lost.is_none(), || format!("an undo overwrote what someone saved: {lost:?}"))?;
        }
    }
    for (session, _) in streams.into_iter().map(|stream| replay::<Session>(timeline, stream)) {
        for attempt in session.attempts() {
            let is_claimed = attempt.files.iter().flatten().any(|file| file.path == OWN_FILE);
            ensure(!is_claimed, || format!("{} counts {OWN_FILE} as its own", attempt.id()))?;
        }
    }
    Ok(())
}

/// A letter counts as delivered only once its client has it, and in the end each has arrived under its own number.
pub(super) fn letters_arrive(timeline: &[Seen]) -> Result<(), String> {
    for name in LISTENERS {
        let (mut sent, mut arrived) = (Vec::new(), BTreeMap::new());
        for seen in timeline {
            let event = seen
                .stored()
                .filter(|stored| stored.key() == name)
                .and_then(|stored| stored.event::<Inbox>());
            match (seen, event) {
                (_, Some(inbox::Event::LetterReceived { text, .. })) => sent.push(text),
                (_, Some(inbox::Event::LettersDelivered(last))) => {
                    let lost = (1..=last).find(|number| !arrived.contains_key(number));
                    ensure(lost.is_none(), || {
                        format!("{name}'s letter {lost:?} counts as delivered, and never arrived")
                    })?;
                }
                (Seen::Heard { to, heard }, _)
                    if let (true, Notice::Letter(letter)) = (to.0 == name, &heard.notice) =>
                {
                    arrived.insert(letter.number, letter.text.clone());
                }
                _ => {}
            }
        }
        ensure(arrived.values().eq(&sent), || format!("{name} was sent {sent:?}, and got {arrived:?}"))?;
    }
    Ok(())
}

pub(super) fn nobody_is_locked_out(timeline: &[Seen]) -> Result<(), String> {
    let locked_out =
        timeline.iter().find_map(|seen| if let Seen::LockedOut(name) = seen { Some(name) } else { None });
    locked_out.map_or(Ok(()), |name| Err(format!("{name}'s token was refused")))
}

pub(super) fn feats(timeline: &[Seen]) -> Vec<&'static str> {
    let (mut feats, mut got, mut letters) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for seen in timeline {
        match seen {
            Seen::GotToken(token) => drop(got.insert(hex::encode(Sha256::digest(token)))),
            Seen::Heard { to, heard } if let Notice::Letter(letter) = &heard.notice => {
                feats.extend((!letters.insert((to, letter.number))).then_some("a letter is sent again"));
            }
            _ => {}
        }
    }
    let is_lost = |event| matches!(event, resident::Event::TokenOffered(hash) if !got.contains(&hash.0));
    feats.extend(
        events::<Resident>(timeline).any(|(_, _, event)| is_lost(event)).then_some("a login's reply is lost"),
    );
    let is_undo = |event| {
        matches!(event, Event::EffectIntended { intent: Intent::Write { cause: Cause::Undo { .. }, .. }, .. })
    };
    let first_save = timeline.iter().position(|seen| matches!(seen, Seen::Saved(_))).unwrap_or(usize::MAX);
    let follows_save = events::<Session>(timeline).any(|(now, _, event)| now > first_save && is_undo(event));
    feats.extend(follows_save.then_some("an undo follows someone's save"));
    feats
}
