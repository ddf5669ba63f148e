//! A person's dashboard views, and their layouts.

use std::collections::BTreeMap;

use super::markup::Markup;
use crate::base::ids::Label;
use crate::base::text::count;
use crate::verb::fields::{body, flag, message, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, plain, replies};

verbs! { DashboardVerb;
    /// Make a link that opens the dashboard as you, once
    Open -> Link = world("dashboard", OPEN, Records).immediate().for_screens();
    /// Revoke this view's credential, or those of all your views
    Close { all: bool = flag("all") } -> Disconnected = world("dashboard close", OPEN, Records).immediate().for_screens();
    /// Parse Markdown into elements that a page may draw
    Markup { text: String = body("text") } -> Markup = world("dashboard markup", OPEN, Reads).immediate().for_screens();
    /// List your saved layouts of desks
    Layouts -> Layouts = world("dashboard layouts", OPEN, Reads).for_screens();
    /// Save a layout
    Save { name: Label = word("name"), text: String = message("layout") } -> Layouts
        = world("dashboard save", OPEN, Records).immediate().for_screens();
    /// Remove a saved layout
    Forget { name: Label = word("name") } -> Layouts = world("dashboard forget", OPEN, Records).immediate().for_screens();
}

replies! { DashboardReply;
    /// Only the edge knows the address, so it fills that in.
    Link { pass: String, dashboard_url: Option<String> },
    Disconnected { views: usize },
    Layouts { layouts: BTreeMap<Label, String> },
    Markup { markup: Vec<Markup> },
}

impl Answer for DashboardReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Link { pass, dashboard_url } => {
                plain(format!("Dashboard: {}", dashboard_url.as_ref().unwrap_or(pass)))
                    .and(Tone::Quiet, "The link signs one tab in as you. It works once, for ten minutes.")
            }
            Self::Disconnected { views } => {
                plain(format!("Revoked {}.", count(*views, "dashboard credential")))
            }
            Self::Markup { markup } => plain(format!("It has {}.", count(markup.len(), "block"))),
            Self::Layouts { layouts } => {
                Document::rows(layouts.keys().map(Label::to_string), "You have no saved layouts.")
            }
        }
    }
}
