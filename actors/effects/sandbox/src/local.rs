//! A container that is kept: its own writable layer holds `/workspace`, and nothing of the host is mounted.

use std::collections::HashMap;
use std::time::Duration;

use marina_container::{Containers, Engine};
use marina_engine::base::refusal::{Refusal, SandboxFault};
use marina_engine::base::text::headline;
use marina_engine::isolation::container::UNENFORCED_LIMITS;
use marina_engine::isolation::sandbox::{self, Address, PROJECTS, State};
use marina_process::{Cancel, Command, Ending};
use parking_lot::Mutex;

use crate::relay::Relay;
use crate::{Provider, Settings, broken};

const CPUS: f64 = 2.0;
const MAX_PROCESSES: u32 = 1024;
/// The container's first process, which reaps the orphans, and it must ask for TERM to get it.
const IDLE: &str = "trap exit TERM; while :; do sleep 3600 & wait; done";
/// Ending the engine's client does not end what it started, so each command leaves its process group's id.
const NOTED: &str = r#"note=/tmp/.marina-$0; echo $$ >"$note"; sh "$@"; rm -f "$note""#;
const END: &str = r#"note=/tmp/.marina-$0; kill -s KILL -- "-$(cat "$note")" || kill -KILL "-$(cat "$note")"; rm -f "$note""#;
/// Small images have the first, and most others the second.
const CONNECT: &str = r#"command -v nc >/dev/null && exec nc 127.0.0.1 "$0"
exec bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" 4<&0; cat <&4 >&3 & cat <&3; kill $!' "$0""#;

pub(crate) struct Local {
    settings: Settings,
    containers: Containers,
    relays: Mutex<HashMap<String, Relay>>,
}

impl Local {
    pub(crate) fn new(settings: Settings, containers: Containers) -> Self {
        Self { settings, containers, relays: Mutex::default() }
    }

    fn engine(&self) -> Result<Engine<'_>, Refusal> {
        self.containers.find().map_err(broken)
    }

    fn ask(&self, arguments: &[&str]) -> Result<String, Refusal> {
        Ok(String::from_utf8_lossy(&self.engine()?.ask(arguments).map_err(broken)?).trim().to_owned())
    }

    fn exec(&self, address: &Address, flags: &[&str], script: &str) -> Result<Command, Refusal> {
        let command = self.engine()?.command().time_limit(self.settings.time_limit);
        Ok(command.arg("exec").args(flags).args([&address.reservation, "sh", "-c", script]))
    }
}

impl Provider for Local {
    fn kind(&self) -> sandbox::Provider {
        sandbox::Provider::Container
    }

    fn image(&self) -> Result<String, Refusal> {
        Ok(self.settings.image.clone().ok_or(SandboxFault::NoImage)?)
    }

    fn reserve(&self, id: &str) -> Result<Address, Refusal> {
        self.engine()?;
        Ok(Address { provider: self.kind(), reservation: format!("marina-{id}"), machine: String::new() })
    }

    /// The container's user is root, so that it can install packages, but a root with no capability.
    fn create(
        &self,
        address: &Address,
        progress: &mut dyn FnMut(&str),
        cancel: &Cancel,
    ) -> Result<String, Refusal> {
        let (image, name) = (self.image()?, address.reservation.as_str());
        self.containers.fetch(&image, progress, cancel).map_err(broken)?;
        if self.containers.ignores_limits() {
            progress(UNENFORCED_LIMITS);
        }
        let restrictions = marina_container::restrictions(CPUS, self.settings.memory_mb, MAX_PROCESSES);
        let mut run =
            vec!["run", "--detach", "--pull=never", "--log-driver=none", "--user=0:0", "--name", name];
        run.extend(restrictions.iter().map(String::as_str));
        run.extend((!self.settings.has_network).then_some("--network=none"));
        run.extend(self.engine()?.no_variables());
        self.ask(&[&run[..], &["--entrypoint=sh", &image, "-c", IDLE]].concat())?;
        // On overlay storage `/` is not writable, and this root cannot ignore that.
        self.ask(&["exec", name, "sh", "-c", r#"chmod u+w /; mkdir -p "$0" /tmp"#, PROJECTS])
            .map(|_| name.to_owned())
    }

    fn state(&self, address: &Address) -> Result<Option<State>, Refusal> {
        let filter = format!("--filter=name={}", address.reservation);
        Ok(match self.ask(&["ps", "--all", &filter, "--format={{.Status}}"])? {
            status if status.is_empty() => None,
            status if status.starts_with("Up") => Some(State::Running),
            _ => Some(State::Hibernated),
        })
    }

    fn hibernate(&self, address: &Address) -> Result<(), Refusal> {
        self.ask(&["stop", "-t", "2", &address.reservation]).map(drop)
    }

    fn resume(&self, address: &Address) -> Result<(), Refusal> {
        self.ask(&["start", &address.reservation]).map(drop)
    }

    fn remove(&self, address: &Address) -> Result<(), Refusal> {
        self.engine()?.remove(&address.reservation).map_err(broken)
    }

    fn network(&self, address: &Address) -> Result<Option<String>, Refusal> {
        self.ask(&["inspect", "--format={{.HostConfig.NetworkMode}}", &address.reservation]).map(Some)
    }

    fn shell(
        &self,
        address: &Address,
        arguments: &[&str],
        output: &mut dyn FnMut(&[u8]),
        cancel: &Cancel,
    ) -> Result<Ending, Refusal> {
        let note = uuid::Uuid::new_v4().simple().to_string();
        let command = self.exec(address, &[], NOTED)?.arg(&note).args(arguments).cancel(cancel);
        let ran = command.stream(std::io::empty(), Sink(output)).map_err(broken)?;
        match ran.ending {
            Ending::Code(0) => {}
            Ending::Cancelled | Ending::TimedOut => {
                drop(self.ask(&["exec", &address.reservation, "sh", "-c", END, &note]))
            }
            ending => {
                let why = headline(String::from_utf8_lossy(&ran.stderr).trim(), 300);
                return Err(broken(format!(
                    "The sandbox's shell {ending}. {why}\n`code sandbox status` says whether it runs."
                )));
            }
        }
        Ok(ran.ending)
    }

    fn upload(&self, address: &Address, path: &str, bytes: &[u8], cancel: &Cancel) -> Result<(), Refusal> {
        let command =
            self.exec(address, &["--interactive"], r#"cat >"$0""#)?.arg(path).stdin(bytes).cancel(cancel);
        let sent = command.run(|_| {}).map_err(broken)?;
        if sent.ending.success() {
            Ok(())
        } else {
            Err(broken(format!("The upload {}. {}", sent.ending, sent.output)))
        }
    }

    fn publish(&self, address: &Address, port: u16) -> Result<(String, String), Refusal> {
        if self.ask(&["exec", &address.reservation, "sh", "-c", "command -v nc || command -v bash"]).is_err()
        {
            return Err(Refusal::Declined(
                "Publishing needs `nc` or `bash` in the sandbox's image.".to_owned(),
            ));
        }
        let connect =
            self.exec(address, &["--interactive"], CONNECT)?.arg(port.to_string()).time_limit(Duration::MAX);
        let relay =
            Relay::open(connect).map_err(|why| broken(format!("Cannot listen on loopback: {why}.")))?;
        let (url, key) = (format!("http://{}", relay.address), uuid::Uuid::new_v4().to_string());
        self.relays.lock().insert(key.clone(), relay);
        Ok((url, key))
    }

    fn unpublish(&self, _: &Address, key: &str) -> Result<(), Refusal> {
        let relay = self.relays.lock().remove(key);
        drop(relay);
        Ok(())
    }

    /// A relay ends with this process, and a failed `publish` leaves none.
    fn withdraw(&self, _: &Address, _: u16) -> Result<(), Refusal> {
        Ok(())
    }
}

struct Sink<'a>(&'a mut dyn FnMut(&[u8]));

impl std::io::Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        (self.0)(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
