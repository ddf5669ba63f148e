//! The editor's open sessions. The first in a folder opens its world, and later ones join that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::Client;
use agent_client_protocol::v1::schema::{LoadSessionResponse, McpServer, NewSessionResponse, SessionId};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use marina_engine::base::refusal::{Refusal, SessionFault};
use marina_engine::base::text::headline;
use marina_engine::project::mcp::Brought;
use marina_engine::verb::wording::Tone;
use marina_engine::world::approval::ExecMode;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::session::{EditorRequest, Session};
use super::view::View;
use super::{failure, invalid};
use crate::commands::bridge::threads::Threads;
use crate::launch::Launch;
use crate::link::{Event, Link};
use crate::process::error::Error;
use crate::screen::Screen;
use crate::wire::{Label, call};

#[derive(Clone)]
pub(super) struct Sessions {
    launch: Launch,
    threads: Threads,
    /// `None` once the editor has gone.
    open: Arc<Mutex<Option<Inboxes>>>,
}

type Inboxes = HashMap<SessionId, mpsc::UnboundedSender<EditorRequest>>;

/// A request that a session has to be opened for.
pub(super) enum Opening {
    New(Responder<NewSessionResponse>),
    Load(SessionId, Responder<LoadSessionResponse>),
}

impl Sessions {
    pub(super) fn new(launch: Launch) -> Self {
        Self { launch, threads: Threads::default(), open: Arc::new(Mutex::new(Some(HashMap::new()))) }
    }

    /// Gives the order back if no such session is open.
    pub(super) fn pass(&self, id: &SessionId, order: EditorRequest) -> Option<EditorRequest> {
        match self.open.lock().as_ref().and_then(|open| open.get(id)) {
            Some(inbox) => inbox.send(order).err().map(|unsent| unsent.0),
            None => Some(order),
        }
    }

    pub(super) fn open(
        &self,
        folder: PathBuf,
        servers: Vec<McpServer>,
        opening: Opening,
        editor: ConnectionTo<Client>,
    ) {
        if !folder.is_absolute() {
            return opening
                .refuse(invalid(format!("cwd must be an absolute path, not `{}`.", folder.display())));
        }
        // It is handed over once there is a thread, so that it can still be refused without one.
        let (sessions, (hand_over, handed)) = (self.clone(), oneshot::channel());
        let started = self.threads.start("sessions", async move || {
            if let Ok(opening) = handed.await {
                sessions.host(folder, servers, opening, editor).await;
            }
        });
        match started {
            Ok(()) => drop(hand_over.send(opening)),
            Err(why) => opening.refuse(failure(&why)),
        }
    }

    pub(super) async fn close(&self) {
        drop(self.open.lock().take());
        self.threads.finish().await;
    }

    async fn host(
        &self,
        folder: PathBuf,
        servers: Vec<McpServer>,
        opening: Opening,
        editor: ConnectionTo<Client>,
    ) {
        let editor_servers = servers.into_iter().filter_map(|server| stdio_server(server, &folder)).collect();
        // The exec mode is given to each session, since one that joins a world cannot give it to that.
        let mut launch = Launch { folder, editor_servers, exec_mode: None, ..self.launch.clone() };
        launch.preferences.listens = true;
        let mut opening = Some(opening);
        let body = async |mut link: Link| {
            let served = match opening.take() {
                Some(opening) => self.serve(&mut link, opening, editor).await,
                None => Ok(()),
            };
            link.close().await;
            served.map(|()| 0)
        };
        match (launch.share(body).await, opening) {
            (Ok(_), _) => {}
            (Err(why), Some(opening)) => opening.refuse(failure(&why)),
            (Err(why), None) => Screen::stderr().say(Tone::Bad, format!("marina: {why}")),
        }
    }

    async fn serve(
        &self,
        link: &mut Link,
        opening: Opening,
        editor: ConnectionTo<Client>,
    ) -> Result<(), Error> {
        let (view, letters) = match enter(link, opening.session(), self.launch.exec_mode, editor).await {
            Ok(entered) => entered,
            Err(why) => {
                opening.refuse(failure(&why));
                return Ok(());
            }
        };
        let (inbox, orders) = mpsc::unbounded_channel();
        let id = view.session.clone();
        drop(self.open.lock().as_mut().map(|open| open.insert(id.clone(), inbox)));
        let mut session = Session::new(link, view);
        match opening {
            Opening::New(responder) => {
                drop(responder.respond(NewSessionResponse::new(id)));
                session.offer_commands();
            }
            Opening::Load(_, responder) => session.load(responder).await,
        }
        session.serve(letters, orders).await
    }
}

/// Marina offers editors no other transport. An editor's names may hold anything, so they are made plain.
fn stdio_server(server: McpServer, folder: &Path) -> Option<Brought> {
    let McpServer::Stdio(server) = server else { return None };
    let name = server
        .name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' })
        .take(40)
        .collect();
    let env = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
    let command = server.command.to_string_lossy().into_owned();
    Some(Brought { name, command, args: server.args, env, cwd: folder.to_string_lossy().into_owned() })
}

/// Selects the session. Messages that were waiting for the owner arrive meanwhile, and are kept for it.
async fn enter(
    link: &mut Link,
    wanted: Option<&SessionId>,
    exec_mode: Option<ExecMode>,
    editor: ConnectionTo<Client>,
) -> Result<(View, Vec<Event>), Error> {
    let unknown =
        |id: &SessionId| Error::Declined(format!("This folder has no session `{}`.", headline(&id.0, 60)));
    let is_id = |id: &str| {
        id.starts_with("code_") && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let select = match wanted {
        None => call("code start", json!({})),
        Some(id) if is_id(&id.0) => call("code resume", json!({"session": id.0})),
        Some(id) => return Err(unknown(id)),
    };
    let mut letters = Vec::new();
    for asked in
        [select].into_iter().chain(exec_mode.map(|mode| call("code exec-mode", json!({"mode": mode}))))
    {
        link.send(asked);
        loop {
            match link.next().await? {
                Event::Answered(_, answer) => break answer.required(),
                Event::Heard(data) if data.label == Some(Label::World) => letters.push(Event::Heard(data)),
                Event::Heard(_) => {}
            }
        }?;
    }
    let selected = link.state().session.clone().ok_or(Refusal::from(SessionFault::NoneSelected))?;
    match wanted {
        // `resume` also takes the start of an id, which the editor would not know the updates by.
        Some(id) if *id.0 != selected.id => Err(unknown(id)),
        _ => Ok((View::new(editor, selected.id.into(), selected.workspace.into()), letters)),
    }
}

impl Opening {
    fn session(&self) -> Option<&SessionId> {
        if let Self::Load(id, _) = self { Some(id) } else { None }
    }

    fn refuse(self, error: agent_client_protocol::Error) {
        drop(match self {
            Self::New(responder) => responder.respond_with_error(error),
            Self::Load(_, responder) => responder.respond_with_error(error),
        });
    }
}
