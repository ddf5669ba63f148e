//! What Marina inside a container and Marina on the host say to each other, over a Unix socket.
//!
//! The first connection is the container's first process: it gets a [`Launch`], answers with descriptors, and then
//! gets signals. Each later one is a [`Call`]: it brings its streams, sends signals, and gets a `Report`.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use marina_engine::isolation::kit::Lifecycle;
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Where a job finds what Marina gives it.
pub(crate) const MOUNT: &str = "/run/marina";
pub(crate) const SOCKET: &str = "socket";
pub(crate) const COMMANDS: &str = "bin";
/// What Marina tells an agent in a job.
pub(crate) const GUIDE: &str = "context.md";
pub(crate) const TRUST_VARIABLES: [&str; 5] =
    ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"];
/// The first argument of Marina in a container. The second is [`INIT`], [`CALL`] or [`MARINA`].
pub(crate) const FLAG: &str = "--inside-kit";
pub(crate) const INIT: &str = "init";
pub(crate) const CALL: &str = "call";
pub(crate) const MARINA: &str = "marina";
const MESSAGE_BYTES: usize = 16 << 20;
const MAX_DESCRIPTORS: usize = 4;

#[derive(Serialize, Deserialize)]
pub(crate) struct Launch {
    pub(crate) words: Vec<OsString>,
    pub(crate) directory: OsString,
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) wiring: Wiring,
    /// If so, a listener follows the streams.
    pub(crate) has_proxy: bool,
    pub(crate) setup: Setup,
}

/// What is done in the container before the program starts.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) lifecycle: Lifecycle,
    /// A file of instructions that the agent reads, which gets the [`GUIDE`] as a section.
    pub(crate) profile: Option<String>,
}

/// The program's streams.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Wiring {
    /// The host gets the terminal's master, twice.
    Terminal {
        rows: u16,
        columns: u16,
    },
    /// The caller's stdout and stderr are one file, and one pipe keeps their order.
    Merged,
    Apart,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) kit: String,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) directory: OsString,
}

pub(crate) fn send(mut socket: &UnixStream, message: &impl Serialize, fds: &[BorrowedFd]) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?.to_le_bytes();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !fds.is_empty() {
        attached.push(SendAncillaryMessage::ScmRights(fds));
    }
    let sent =
        retry_on_intr(|| sendmsg(socket, &[IoSlice::new(&length)], &mut attached, SendFlags::empty()))?;
    socket.write_all(&[&length[sent..], &body].concat())
}

pub(crate) fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let (mut attached, mut length, mut fds) = (RecvAncillaryBuffer::new(&mut space), [0; 4], Vec::new());
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let read = retry_on_intr(|| recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut attached, flags))?;
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            fds.extend(received);
        }
    }
    socket.read_exact(&mut length[read.bytes..])?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MESSAGE_BYTES {
        return Err(io::ErrorKind::ArgumentListTooLong.into());
    }
    let mut body = vec![0; length];
    socket.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body)?, fds))
}
