//! The socket through which `marina -c` reaches a folder that another process has open.
//!
//! It lies in the folder's state directory, which only its user can enter, and that is all the login there is.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{self, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use marina_actors::{Marina, OWNER};
use tokio::net::{UnixListener, UnixStream};

use crate::gateway::{Access, DashboardAddress, Gateway, Limits, Listener, Settings};
use crate::link::{Link, Socket};
use crate::process::error::Error;
use crate::wire::{ClientFrame, Greeting};

const FILE: &str = "socket";
/// A shorter wait needs no explanation.
const QUIET_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct PrivateSocket {
    path: PathBuf,
    gateway: Gateway,
}

impl PrivateSocket {
    /// Only the holder of the journal's lock may call this, since it replaces what a dead holder left.
    pub(crate) fn listen(state_dir: &Path, marina: Marina, dashboard: DashboardAddress) -> io::Result<Self> {
        let path = state_dir.join(FILE);
        // The directory may have been restored from a backup with wider permissions.
        fs::set_permissions(state_dir, Permissions::from_mode(0o700))?;
        drop(fs::remove_file(&path));
        let listener = Listener::Private(by_short_path(state_dir, |path| UnixListener::bind(path))?);
        let limits = Limits { commands_per_second: None, ..Limits::default() };
        let settings = Settings { access: Access::Private(dashboard), limits, model: None, profile: None };
        Ok(Self { path, gateway: Gateway::start(marina, listener, settings) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn has_guests(&self) -> bool {
        self.gateway.has_connections()
    }

    pub(crate) async fn until_guests_leave(&self, announce: impl FnOnce()) {
        if tokio::time::timeout(QUIET_WAIT, self.gateway.until_deserted()).await.is_err() {
            announce();
            self.gateway.until_deserted().await;
        }
    }

    /// Lets nobody else in. Call it while the lock is held, or it might remove a successor's socket.
    pub(crate) fn withdraw(self) -> Gateway {
        self.gateway.stop_accepting();
        drop(fs::remove_file(self.path));
        self.gateway
    }
}

/// `None` if no holder answers. No command has been sent by then, so it is safe to try again.
pub(crate) async fn join(
    state_dir: &Path,
    guest: Option<&str>,
    greeting: Greeting,
) -> Result<Option<Link>, Error> {
    let Some(socket) = open(state_dir).await else { return Ok(None) };
    let name = guest.unwrap_or(OWNER).to_owned();
    match Link::log_in(socket, ClientFrame::Login { name, greeting }).await {
        Err(refused @ Error::Declined(_)) if guest.is_some() => Err(refused),
        joined => Ok(joined.ok().map(|(link, _)| link)),
    }
}

/// As when two calls to one MCP server overlap.
pub(crate) fn is_own(state_dir: &Path) -> bool {
    let holder = connect(state_dir).and_then(|stream| stream.peer_cred().ok()?.pid());
    holder.is_some_and(|pid| pid.cast_unsigned() == std::process::id())
}

async fn open(state_dir: &Path) -> Option<Socket> {
    let handshake = tokio_tungstenite::client_async("ws://localhost/ws", connect(state_dir)?);
    Socket::open(FILE, handshake).await.ok()
}

pub(crate) fn connect(state_dir: &Path) -> Option<UnixStream> {
    let stream = by_short_path(state_dir, |path| net::UnixStream::connect(path)).ok()?;
    stream.set_nonblocking(true).ok()?;
    UnixStream::from_std(stream).ok()
}

/// A socket's path may have about 100 bytes. A longer one is reached through a short link to its directory.
fn by_short_path<T>(dir: &Path, reach: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let path = dir.join(FILE);
    if SocketAddr::from_pathname(&path).is_ok() {
        return reach(&path);
    }
    // The folder that `TMPDIR` names may have a long path too.
    let short = tempfile::tempdir_in("/tmp")?;
    let link = short.path().join("state");
    std::os::unix::fs::symlink(std::path::absolute(dir)?, &link)?;
    reach(&link.join(FILE))
}
