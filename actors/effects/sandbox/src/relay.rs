//! A port on loopback whose every connection becomes the stdin and stdout of one command. So a sandbox needs no
//! network to be published, and stops being reachable the moment that this is dropped.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{Builder, JoinHandle};

use marina_process::{Cancel, Command};

/// Further connections are closed at once.
const MAX_CONNECTIONS: usize = 32;

pub(crate) struct Relay {
    pub(crate) address: SocketAddr,
    cancel: Cancel,
    listening: Option<JoinHandle<()>>,
}

impl Relay {
    pub(crate) fn open(command: Command) -> io::Result<Self> {
        let (listener, cancel) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, Cancel::default());
        let (address, closed, command) =
            (listener.local_addr()?, cancel.clone(), Arc::new(command.cancel(&cancel)));
        let listen = move || {
            for connection in listener.incoming().take_while(|_| !closed.is_cancelled()).flatten() {
                if Arc::strong_count(&command) <= MAX_CONNECTIONS
                    && let Ok(input) = connection.try_clone()
                {
                    let command = Arc::clone(&command);
                    drop(Builder::new().spawn(move || command.connect(input.into(), connection.into())));
                }
            }
        };
        let listening = Some(Builder::new().name("marina-relay".into()).spawn(listen)?);
        Ok(Self { address, cancel, listening })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cancel.cancel();
        // Only a connection wakes the listener.
        if TcpStream::connect(self.address).is_ok() {
            self.listening.take().map(JoinHandle::join);
        }
    }
}
