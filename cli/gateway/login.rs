//! Turning a name or a token into a resident's conversation.

use std::net::IpAddr;
use std::time::Instant;

use marina_actors::{Entry, OWNER, Preferences};
use marina_engine::verb::Surface;

use super::account::Ends;
use super::{Access, Conversation, DashboardAddress, Shared, catalog};
use crate::wire::{Data, Frame, Greeting, Kind, PROTOCOL, Principal};

/// What other implementations' folder servers call their owner, and so some clients assume.
const CUSTOMARY_OWNER: &str = "coder";

pub(super) enum Claim {
    Name(String),
    Token(String),
}

/// The conversation with its first frames, or why not.
pub(super) async fn log_in(
    shared: &Shared,
    peer: &Peer,
    claim: Claim,
    greeting: Greeting,
) -> Result<(Conversation, Vec<Frame>), String> {
    let watched = peer.address.filter(|_| !peer.is_owners_path);
    let is_throttled = watched.is_some_and(|address| !shared.failed_logins.allows(&address, Instant::now()));
    let throttled = || "Too many logins from this address have failed. Try again in a minute.".to_owned();
    match claim {
        // No token can be guessed, and an address may be shared, so a valid one always gets in.
        Claim::Token(_) if is_throttled => {
            return enter(shared, peer, claim, greeting).await.map_err(|_| throttled());
        }
        Claim::Name(_) if is_throttled => return Err(throttled()),
        _ => {}
    }
    let entered = enter(shared, peer, claim, greeting).await;
    if let (Err(why), Some(address)) = (&entered, watched) {
        shared.failed_logins.spend(&address, Instant::now());
        tracing::warn!(%address, ?why, "refused a login");
    }
    entered
}

async fn enter(
    shared: &Shared,
    peer: &Peer,
    claim: Claim,
    Greeting { principal, model, terminal, editor_servers }: Greeting,
) -> Result<(Conversation, Vec<Frame>), String> {
    let (settings, is_terminal) = (&shared.settings, terminal.is_some());
    let mut preferences = match terminal {
        Some(options) => options.preferences()?,
        None => {
            Preferences { surface: Surface::Program, model: None, effort: None, profile: None, listens: true }
        }
    };
    preferences.model = preferences.model.or(settings.model.clone());
    preferences.profile = preferences.profile.or(settings.profile);

    let names_owner = |name: &str| [OWNER, CUSTOMARY_OWNER].iter().any(|own| own.eq_ignore_ascii_case(name));
    let entry = match claim {
        Claim::Token(token) => Entry::Token(token),
        Claim::Name(name) if peer.is_owners_path && names_owner(&name) => Entry::Owner,
        Claim::Name(name)
            if peer.is_owners_path
                && principal != Some(Principal::Person)
                && settings.access.takes_new_names() =>
        {
            Entry::Program(name)
        }
        Claim::Name(name)
            if settings.access.takes_new_names() || matches!(settings.access, Access::Private(_)) =>
        {
            Entry::New { name, is_person: principal == Some(Principal::Person) }
        }
        Claim::Name(_) => {
            return Err("This world takes new residents by invitation. Ask its operator to run \
                `resident invite <name>`, and come back with the token that it prints."
                .to_owned());
        }
    };
    let entered = match (entry, &settings.access) {
        // A passing `marina -c` must not use up the token of the owner's other client.
        (Entry::Owner, Access::Private(_)) => {
            shared.marina.connect_owner(preferences).await.map(|mut own| {
                own.bring(editor_servers);
                (own, None)
            })
        }
        (Entry::New { name, .. }, Access::Private(_)) => {
            shared.marina.connect_guest(&name, preferences).await.map(|guest| (guest, None))
        }
        (entry, _) => shared.marina.enter(entry, preferences).await.map(|(own, token)| (own, Some(token))),
    };
    let (client, token) = entered.map_err(|refusal| refusal.to_string())?;
    if let Some(ends) = peer.direct
        && tokio::task::spawn_blocking(move || ends.is_own_account()).await.unwrap_or(false)
    {
        client.admit_as_operators_own().await.map_err(|refusal| refusal.to_string())?;
    }

    let name = client.name().0.clone();
    let model = model
        .map(|model| marina_engine::base::text::headline(&model, marina_engine::base::limits::TITLE_CHARS));
    tracing::info!(resident = name, address = ?peer.address, model, "logged in");
    let conversation = Conversation::new(client, is_terminal, peer.dashboard.clone());
    let id = format!("e_{}", name.to_lowercase());
    let session = Data {
        entity_id: Some(id.clone()),
        name: Some(name.clone()),
        token,
        protocol: Some(PROTOCOL.into()),
        command_protocol: Some("correlated-v1".into()),
        world_command_protocol: Some("slash-v1".into()),
        coding_target_protocol: Some("session-run-v1".into()),
        state: conversation.state().cloned(),
        ..Data::text(format!("Logged in as {name}."))
    };
    let mut frames = vec![Frame::new(Kind::System, session)];
    // A terminal has a first screen of its own.
    frames.extend((!is_terminal).then(|| catalog::onboarding(id, name)));
    Ok((conversation, frames))
}

pub(super) struct Peer {
    /// `None` on a private socket.
    pub(super) address: Option<IpAddr>,
    /// `None` if the connection may be a proxy's.
    pub(super) direct: Option<Ends>,
    /// The connection came by a way that only the owner knows.
    pub(super) is_owners_path: bool,
    pub(super) dashboard: DashboardAddress,
}
