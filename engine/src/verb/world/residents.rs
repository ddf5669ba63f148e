//! Standing, and what the operator does for residents.

use crate::base::gate::Gate;
use crate::base::ids::Name;
use crate::base::text::{count, names};
use crate::verb::fields::{flag, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, OPERATE, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, plain, replies};
use crate::world::resident::{APPROVALS_TO_EXEC, STANDING_TO_EXEC, STANDING_TO_SPAWN};

verbs! { ResidentVerb;
    /// Show someone's standing and gates
    Standing { resident: Option<String> = word("resident") } -> Standing = world("standing", OPEN, Reads).aliases(&["standing show"]);
    /// List every resident
    List -> Residents = world("resident list", OPERATE, Reads).aliases(&["resident"]);
    /// Make a new person, or a visiting agent, and show their first token
    Invite { name: String = word("name"), principal: bool = flag("agent") } -> Token = world("resident invite", OPERATE, Records);
    /// Disconnect a resident, and show a new token for them
    Reset { resident: String = word("resident") } -> Token = world("resident reset", OPERATE, Records);
    /// Give a resident access to the projects
    Admit { resident: String = word("resident") } -> Standing = world("resident admit", OPERATE, Records);
    /// Open a gate
    Grant { resident: String = word("resident"), gate: Gate = word("gate") } -> Standing = world("resident grant", OPERATE, Records);
    /// Shut a gate, even one that was earned
    Revoke { resident: String = word("resident"), gate: Gate = word("gate") } -> Standing
        = world("resident revoke", OPERATE, Records).immediate();
}

replies! { ResidentReply;
    Standing { name: Name, standing: usize, approvals: usize, gates: Vec<String> },
    Residents { residents: Vec<Name> },
    Token { name: Name, token: String },
}

impl Answer for ResidentReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
        Self::Standing { name, standing, approvals, gates } => {
            let gates = if gates.is_empty() { "none".to_owned() } else { names(gates) };
            plain(format!("{name}: standing {standing}, {} from others. Gates: {gates}.", count(*approvals, "approval"))).and(
                Tone::Quiet,
                format!("code.exec comes with standing {STANDING_TO_EXEC} or {APPROVALS_TO_EXEC} approvals, and agent.spawn with standing {STANDING_TO_SPAWN}."),
            )
        }
        Self::Residents { residents } => plain(names(residents)),
        Self::Token { name, token } => plain(format!("Token for {name}: {token}")).and(
            Tone::Quiet,
            format!(
                "It is shown only now, and works once: MARINA_TOKEN=<token> marina connect {name} --url <url>"
            ),
        ),

        }
    }
}
