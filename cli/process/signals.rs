//! Requests from outside for the program to end.

use futures_util::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::process::error::Error;

/// While this exists, its signals no longer end the process by themselves.
pub(crate) struct Signals(Vec<Signal>);

impl Signals {
    pub(crate) fn listen() -> Result<Self, Error> {
        let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate(), SignalKind::quit()];
        kinds.extend((!is_under_nohup()).then(SignalKind::hangup));
        Self::of(&kinds)
    }

    /// SIGHUP is left as it was inherited.
    pub(crate) fn listen_as_daemon() -> Result<Self, Error> {
        Self::of(&[SignalKind::interrupt(), SignalKind::terminate()])
    }

    pub(crate) async fn next(&mut self) {
        select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }

    fn of(kinds: &[SignalKind]) -> Result<Self, Error> {
        let signals = kinds.iter().map(|&kind| signal(kind)).collect::<Result<_, _>>();
        signals.map(Self).map_err(Error::io("listen for signals"))
    }
}

fn is_under_nohup() -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only writes the present one into it.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    }
}
