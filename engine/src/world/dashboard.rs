//! What one person's dashboards keep: the credentials of their views, and their saved layouts.
//!
//! A view's credential is apart from the resident's own token, so opening or closing one displaces no terminal.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp, Timestamp};
use crate::base::ids::Label;
use crate::base::limits;
use crate::base::refusal::{DashboardFault, Refusal};
use crate::world::resident::TokenHash;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dashboard {
    /// Oldest first.
    passes: Vec<Pass>,
    /// Only the page knows what the texts mean.
    layouts: BTreeMap<Label, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    hash: TokenHash,
    until: Timestamp,
    /// A link's credential travels in a URL, which a terminal and a browser's history keep, so it works once and
    /// not for long.
    is_link: bool,
}

#[derive(Debug)]
pub enum Command {
    IssueLink(TokenHash),
    /// A link is spent for `next`, and a view's own credential stays as it is.
    Enter {
        shown: TokenHash,
        next: TokenHash,
    },
    /// With `None`, every one.
    Close(Option<TokenHash>),
    /// With `None`, forgets it.
    SaveLayout(Label, Option<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    PassIssued(Pass),
    PassEnded(TokenHash),
    LayoutSaved { name: Label, layout: Option<String> },
}

impl Dashboard {
    pub fn layouts(&self) -> &BTreeMap<Label, String> {
        &self.layouts
    }

    /// Past the limit, what expires first makes room, so unused links go before any view.
    fn issue(&self, hash: TokenHash, is_link: bool, now: Timestamp) -> Vec<Event> {
        let is_full = is_link && self.passes.len() >= limits::DASHBOARD_VIEWS;
        let dropped = self.passes.iter().min_by_key(|pass| pass.until).filter(|_| is_full);
        let lifetime_ms = if is_link { limits::DASHBOARD_LINK_MS } else { limits::DASHBOARD_VIEW_MS };
        let issued = Event::PassIssued(Pass { hash, until: Timestamp(now.0 + lifetime_ms), is_link });
        dropped.map(|pass| Event::PassEnded(pass.hash.clone())).into_iter().chain([issued]).collect()
    }
}

impl Aggregate for Dashboard {
    const KIND: &'static str = "dashboard";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, stamp: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(match command {
            Command::IssueLink(hash) => self.issue(hash, true, stamp.at),
            Command::Enter { shown, next } => {
                match self.passes.iter().find(|pass| pass.hash == shown && stamp.at < pass.until) {
                    None => return Err(DashboardFault::BadPass.into()),
                    Some(Pass { is_link: false, .. }) => vec![],
                    Some(_) => [vec![Event::PassEnded(shown)], self.issue(next, false, stamp.at)].concat(),
                }
            }
            Command::Close(which) => {
                let meant =
                    self.passes.iter().filter(|pass| which.as_ref().is_none_or(|hash| *hash == pass.hash));
                meant.map(|pass| Event::PassEnded(pass.hash.clone())).collect()
            }
            Command::SaveLayout(name, None) if !self.layouts.contains_key(&name) => {
                return Err(DashboardFault::NoLayout(name).into());
            }
            Command::SaveLayout(name, layout) => {
                if !self.layouts.contains_key(&name) {
                    Refusal::unless_room(self.layouts.len(), limits::DASHBOARD_LAYOUTS, "saved layouts")?;
                }
                vec![Event::LayoutSaved { name, layout }]
            }
        })
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        match event.clone() {
            Event::PassIssued(pass) => self.passes.push(pass),
            Event::PassEnded(hash) => self.passes.retain(|pass| pass.hash != hash),
            Event::LayoutSaved { name, layout: Some(layout) } => drop(self.layouts.insert(name, layout)),
            Event::LayoutSaved { name, layout: None } => drop(self.layouts.remove(&name)),
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::Name;

    fn run(dashboard: &mut Dashboard, at_ms: i64, command: Command) -> bool {
        let stamp = Stamp { by: Name::system(), at: Timestamp(at_ms) };
        let events = dashboard.decide(command, &stamp);
        events.iter().flatten().for_each(|event| dashboard.evolve(event, &stamp));
        events.is_ok()
    }

    fn link(name: impl ToString) -> Command {
        Command::IssueLink(TokenHash(name.to_string()))
    }

    fn enter(name: &str) -> Command {
        Command::Enter { shown: TokenHash(name.to_owned()), next: TokenHash(format!("view of {name}")) }
    }

    #[test]
    fn a_link_works_once_and_soon_and_its_view_for_a_week() {
        let (mut dashboard, late) = (Dashboard::default(), limits::DASHBOARD_LINK_MS);
        let steps = [
            (0, link("a")),
            (0, link("b")),
            (1, enter("a")),
            (1, enter("a")),
            (late, enter("b")),
            (late, enter("view of a")),
            (limits::DASHBOARD_VIEW_MS + 1, enter("view of a")),
        ];
        let results = steps.map(|(at_ms, command)| run(&mut dashboard, at_ms, command));
        assert_eq!(results, [true, true, true, false, false, true, false]);
    }

    #[test]
    fn unused_links_push_no_view_out() {
        let mut dashboard = Dashboard::default();
        assert!(run(&mut dashboard, 0, link("a")) && run(&mut dashboard, 0, enter("a")));
        (1..100).for_each(|number| assert!(run(&mut dashboard, number, link(number))));
        assert_eq!(dashboard.passes.len(), limits::DASHBOARD_VIEWS);
        assert_eq!(
            ["view of a", "1", "99"].map(|name| run(&mut dashboard, 100, enter(name))),
            [true, false, true]
        );
    }
}
