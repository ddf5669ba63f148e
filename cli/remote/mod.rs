//! `marina connect` and `marina attach`: finding a server, an identity there and a session.

mod choose;
mod identities;
mod server;

use std::path::PathBuf;

use marina_actors::{OWNER, Preferences};
use serde_json::json;

use self::identities::{Identities, Identity};
pub(crate) use self::server::Server;
use crate::config::settings;
use crate::link::{Link, Socket, replies};
use crate::process::error::{Error, OwnFault};
use crate::screen::Screen;
use crate::wire::{ClientFrame, Greeting, call};

pub(crate) const SHARED_ADDRESS: &str = "127.0.0.1:3300";

/// What the user gave. The rest is found.
pub(crate) struct Destination {
    pub(crate) url: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) purpose: Purpose,
}

pub(crate) enum Purpose {
    /// `marina connect` may make a new resident.
    Connect,
    /// `marina attach` chooses among the sessions that exist.
    Attach { session: Option<String> },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("`{0}` is no server's address. Write it like ws://localhost:3300 or wss://marina.example.org.")]
    Url(String),
    #[error(
        "No server is known. Give its URL or set MARINA_URL, or log in first: marina connect <name> --url <url>"
    )]
    NoServer,
    #[error("You have identities on several servers: {0}. Give one's URL, or set MARINA_URL.")]
    SeveralServers(String),
    #[error("You have several identities on {server}: {names}. Choose one: {how}")]
    SeveralNames { server: Server, names: String, how: &'static str },
    #[error("You have no credential for {} on {server}. Authenticate first: marina connect {} --url {server}",
        .name.as_deref().unwrap_or("anyone"), .name.as_deref().unwrap_or("<name>"))]
    NoCredential { server: Server, name: Option<String> },
    #[error(
        "{server} refused MARINA_TOKEN. {why}\nIf it was used here before, unset it: its successor was saved."
    )]
    GivenTokenRefused { server: Server, why: String },
    #[error("{server} refused the credential in {}. {why}\nIts operator can issue another with `resident reset {name}`, \
        for you to give as MARINA_TOKEN. The operator's own is renewed when `marina serve` starts.", .path.display())]
    SavedTokenRefused { server: Server, name: String, path: PathBuf, why: String },
    #[error("That credential belongs to {found}, not to {wanted}. It is now saved for {found}.")]
    OtherResident { wanted: String, found: String },
    #[error("The credential file {} is damaged. Delete it.", .0.display())]
    DamagedIdentity(PathBuf),
    #[error(
        "No active coding sessions for {name} on {server}. Start one there with `marina connect`, then `code start`."
    )]
    NoSession { server: Server, name: String },
    #[error("{name} has several active coding sessions on {server}. Choose one with --session:\n{sessions}")]
    SeveralSessions { server: Server, name: String, sessions: String },
}

impl OwnFault for Fault {}

/// A link that is logged in and, for an attachment, has its session selected.
pub(crate) async fn reach(destination: Destination, preferences: &Preferences) -> Result<Link, Error> {
    let identities = Identities::of_user()?;
    let server = destination.server(&identities)?;
    let name = destination.name(&identities, &server).await?;
    let may_arrive = matches!(destination.purpose, Purpose::Connect) || choose::is_possible();
    let mut link = log_in(&identities, &server, name, may_arrive, preferences).await?;
    link.require_model(preferences)?;
    if let Purpose::Attach { session } = destination.purpose {
        let session = match session {
            Some(session) => session,
            None => active_session(&mut link, &server).await?,
        };
        Screen::stderr().require(&mut link, call("code resume", json!({"session": session}))).await?;
    }
    Ok(link.located(format!("Server: {server}")))
}

/// Leaves the operator's credential where `connect` and `attach` look.
pub(crate) fn appoint_operator(url: Server, token: String) -> Result<(), Error> {
    Identities::of_user()?.save_operator(&Identity { url, name: OWNER.to_owned(), token })
}

impl Destination {
    fn server(&self, identities: &Identities) -> Result<Server, Error> {
        if let Some(url) = &self.url {
            return Ok(Server::parse(url)?);
        }
        let mut known: Vec<Identity> = identities.all()?.into_iter().map(|(_, identity)| identity).collect();
        let is_named =
            |own: &Identity| self.name.as_ref().is_some_and(|name| own.name.eq_ignore_ascii_case(name));
        if known.iter().any(is_named) {
            known.retain(is_named);
        }
        known.dedup_by(|one, other| one.url == other.url);
        match (known.as_slice(), &self.purpose) {
            ([only], _) => Ok(only.url.clone()),
            ([], Purpose::Connect) => Ok(Server::parse(SHARED_ADDRESS)?),
            ([], Purpose::Attach { .. }) => Err(Fault::NoServer.into()),
            (several, _) => {
                let urls: Vec<String> = several.iter().map(|identity| identity.url.to_string()).collect();
                Err(Fault::SeveralServers(urls.join(", ")).into())
            }
        }
    }

    /// `None` if MARINA_TOKEN is to say who this is, or if nothing does.
    async fn name(&self, identities: &Identities, server: &Server) -> Result<Option<String>, Error> {
        if self.name.is_some() || settings::token().is_some() {
            return Ok(self.name.clone());
        }
        let known = identities.all()?.into_iter().filter(|(_, identity)| identity.url == *server);
        let mut names: Vec<String> = known.map(|(_, identity)| identity.name).collect();
        match (names.len(), choose::is_possible()) {
            (0, true) => Ok(Some(choose::ask(&format!("Your name on {server}:")).await?)),
            (0, false) | (1, _) => Ok(names.pop()),
            (_, true) => {
                Ok(Some(names.swap_remove(choose::among(&format!("Who on {server}?"), &names).await?)))
            }
            (_, false) => {
                let how = match self.purpose {
                    Purpose::Connect => "marina connect <name>",
                    Purpose::Attach { .. } => "marina attach --name <name>",
                };
                Err(Fault::SeveralNames { server: server.clone(), names: names.join(", "), how }.into())
            }
        }
    }
}

/// The next token is saved before anything else can fail. A refused one is never replaced by a new login.
async fn log_in(
    identities: &Identities,
    server: &Server,
    name: Option<String>,
    may_arrive: bool,
    preferences: &Preferences,
) -> Result<Link, Error> {
    let _lock = identities.lock()?;
    let (given, greeting) = (settings::token(), Greeting::of_terminal(preferences));
    let saved = name.as_ref().filter(|_| given.is_none()).map(|name| identities.find(server, name));
    let saved = saved.transpose()?.flatten();
    let entry = match (given.as_ref().or(saved.as_ref().map(|(_, identity)| &identity.token)), &name) {
        (Some(token), _) => ClientFrame::Auth { token: token.clone(), greeting },
        (None, Some(name)) if may_arrive => ClientFrame::Login { name: name.clone(), greeting },
        (None, _) => return Err(Fault::NoCredential { server: server.clone(), name }.into()),
    };
    let handshake = tokio_tungstenite::connect_async_with_config(server.socket_url(), None, true);
    let socket = Socket::open(&server.to_string(), handshake).await?;
    let (link, token) = Link::log_in(socket, entry).await.map_err(|error| match (error, saved) {
        (Error::Declined(why), _) if given.is_some() => {
            Fault::GivenTokenRefused { server: server.clone(), why }.into()
        }
        (Error::Declined(why), Some((path, Identity { url, name, .. }))) => {
            Fault::SavedTokenRefused { server: url, name, path, why }.into()
        }
        (error, _) => error,
    })?;
    let found = link.name().to_owned();
    if let Some(token) = token {
        identities.save(&Identity { url: server.clone(), name: found.clone(), token })?;
    }
    match name {
        Some(wanted) if given.is_some() && !wanted.eq_ignore_ascii_case(&found) => {
            Err(Fault::OtherResident { wanted, found }.into())
        }
        _ => Ok(link),
    }
}

async fn active_session(link: &mut Link, server: &Server) -> Result<String, Error> {
    let listed =
        Screen::stdout().require(link, call("code list", json!({}))).await?.read::<replies::Sessions>();
    let mut open = listed.map(|listed| listed.sessions).unwrap_or_default();
    open.retain(|session| session.status == replies::SessionStatus::Open);
    let row = |replies::Session { id, title, workspace, .. }: &replies::Session| {
        format!("{id}  {title}  {workspace}")
    };
    let (rows, server, name) =
        (open.iter().map(row).collect::<Vec<_>>(), server.clone(), link.name().to_owned());
    let chosen = match open.len() {
        0 => return Err(Fault::NoSession { server, name }.into()),
        1 => 0,
        _ if choose::is_possible() => choose::among("Which session?", &rows).await?,
        _ => return Err(Fault::SeveralSessions { server, name, sessions: rows.join("\n") }.into()),
    };
    Ok(open.swap_remove(chosen).id)
}
