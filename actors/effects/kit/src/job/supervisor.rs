//! The life of a job's container, as one loop over all that can happen to it.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::mpsc::Sender;
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use marina_engine::isolation::kit::job::{Ending, JobOutcome};
use marina_engine::isolation::kit::{JOBS_AT_ONCE, KitName};
use marina_process::{self as process, Cancel, Finished};

use super::container::{self, Prepared};
use super::event::Event;
use super::streams::Streams;
use super::{Caller, Invocation, Job, JobRequest};
use crate::Error;
use crate::channel::{self, Call, Launch};
use crate::proxy::{Proxy, Serving};
use crate::report::Report;

/// More calls are taken than could run, so that the next few are told about the limit.
const CALLS_AT_ONCE: usize = 4 * JOBS_AT_ONCE;
const SEND_TIME: Duration = Duration::from_secs(5);

struct Supervisor<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    job: &'env Job<'env>,
    caller: &'env Caller,
    cancel: Cancel,
    /// The proxy, until it has a port to serve.
    proxy: Option<Proxy>,
    running: Option<Running>,
    /// Why Marina ended the job, if it did.
    verdict: Option<Ending>,
    children: Vec<(UnixStream, ScopedJoinHandle<'scope, ()>)>,
}

struct Running {
    init: UnixStream,
    streams: Streams,
    proxy: Option<Serving>,
}

/// An error means that no container was started.
pub(super) fn run(job: &Job, caller: Caller) -> Result<JobOutcome, Error> {
    let engine = job.kits.containers.find().map_err(Error::Engine)?;
    let proxy = Proxy::new(job.image.grants.network.clone(), &job.credentials);
    let proxy = proxy.map_err(Error::system("set up the job's proxy"))?;
    let Prepared { arguments, listener } = container::prepare(job, &engine, proxy.trust())?;
    let launch = container::launch(job, caller.wiring, proxy.trust().is_some());
    let claim = engine.claim(&job.slot.dir).map_err(Error::io("write in", &job.slot.dir))?;
    let cancel = Cancel::default();
    let command = engine.command().args(engine.run_arguments(&claim, job.limits.time)).args(arguments);
    let command = command.time_limit(job.limits.time).cancel(&cancel);
    let (events, proxy) = (caller.events.0.clone(), Some(proxy).filter(|_| launch.has_proxy));
    Ok(std::thread::scope(|scope| {
        scope.spawn(|| drop(events.send(Event::EngineEnded(command.run(|_| {})))));
        scope.spawn(|| drop(admit(&listener, &launch, &events)));
        let (running, verdict, children) = (None, None, Vec::new());
        let mut supervisor =
            Supervisor { scope, job, caller: &caller, cancel, proxy, running, verdict, children };
        let finished = supervisor.until_the_engine_ends();
        // That wakes the thread that waits for a connection.
        let _ = rustix::net::shutdown(&listener, rustix::net::Shutdown::Both);
        supervisor.hang_up();
        let is_removed = container::remove(&engine, claim);
        supervisor.drain();
        JobOutcome { is_removed, ..supervisor.outcome(finished) }
    }))
}

fn admit(listener: &UnixListener, launch: &Launch, events: &Sender<Event>) -> io::Result<()> {
    let (init, _) = listener.accept()?;
    init.set_write_timeout(Some(SEND_TIME))?;
    channel::send(&init, launch, &[])?;
    let ((), handed) = channel::receive(&init)?;
    drop(events.send(Event::Ready(init, handed)));
    listener.incoming().try_for_each(|call| call.map(|call| drop(events.send(Event::Called(call)))))
}

impl Supervisor<'_, '_> {
    fn until_the_engine_ends(&mut self) -> Result<Finished, String> {
        for event in &self.caller.events.1 {
            match (event, &mut self.running) {
                (Event::EngineEnded(finished), _) => return finished.map_err(|error| error.to_string()),
                (Event::Ready(init, handed), _) if self.verdict.is_none() => {
                    match self.attach(init, handed) {
                        Ok(running) => self.running = Some(running),
                        Err(error) => self.end(Ending::Failed(format!("Cannot attach to the job: {error}."))),
                    }
                }
                (Event::Called(socket), _) => drop(self.start_child(socket)),
                (Event::Signal(signal), Some(running)) => drop(channel::send(&running.init, &signal, &[])),
                (Event::Signal(signal), None) => self.end(Ending::Exited(128_u8.wrapping_add(signal as u8))),
                (Event::Resized, Some(running)) => running.streams.resize(),
                (Event::Drained, Some(running)) => running.streams.outputs -= 1,
                (Event::Flooded, _) => self.end(Ending::TooMuchOutput),
                (Event::CallerGone, _) => self.end(Ending::Abandoned),
                (Event::Ready(..) | Event::Resized | Event::Drained, _) => {}
            }
        }
        Err("The job's supervisor stopped.".to_owned())
    }

    fn attach(&mut self, init: UnixStream, mut handed: Vec<OwnedFd>) -> io::Result<Running> {
        let proxy =
            self.proxy.take().and_then(|proxy| Some(proxy.serve(handed.pop()?.into()))).transpose()?;
        let streams = Streams::join(self.caller, handed, self.job.limits.output_bytes)?;
        Ok(Running { streams, init, proxy })
    }

    fn end(&mut self, why: Ending) {
        self.verdict.get_or_insert(why);
        if self.running.is_none() {
            self.cancel.cancel();
        }
        self.hang_up();
    }

    /// The container ends when its first process loses the socket, and each child when it loses its caller.
    fn hang_up(&self) {
        let (init, children) = (self.running.iter().map(|running| &running.init), self.children.iter());
        for socket in init.chain(children.map(|(socket, _)| socket)) {
            drop(socket.shutdown(Shutdown::Both));
        }
    }

    fn start_child(&mut self, socket: UnixStream) -> io::Result<()> {
        self.children.retain(|(_, thread)| !thread.is_finished());
        if self.children.len() < CALLS_AT_ONCE {
            let (job, kept) = (self.job, socket.try_clone()?);
            let serve = move || {
                drop(serve_call(job, &socket));
                drop(socket.shutdown(Shutdown::Both));
            };
            self.children.push((kept, std::thread::Builder::new().spawn_scoped(self.scope, serve)?));
        }
        Ok(())
    }

    /// What the program wrote is owed to its caller, however slow. A signal gives that up.
    fn drain(&mut self) {
        while self.verdict != Some(Ending::Abandoned)
            && let Some(running) = self.running.as_mut().filter(|running| running.streams.outputs > 0)
        {
            match self.caller.events.1.recv() {
                Ok(Event::Drained) => running.streams.outputs -= 1,
                Ok(Event::Flooded) => drop(self.verdict.get_or_insert(Ending::TooMuchOutput)),
                Ok(Event::Signal(_) | Event::CallerGone) | Err(_) => return,
                Ok(_) => {}
            }
        }
    }

    fn outcome(self, finished: Result<Finished, String>) -> JobOutcome {
        let ending = self.verdict.unwrap_or_else(|| match finished {
            Ok(Finished { ending: process::Ending::TimedOut, .. }) => Ending::TimedOut,
            Ok(Finished { ending: process::Ending::Code(code), .. }) if self.running.is_some() => {
                Ending::Exited(code as u8)
            }
            Ok(Finished { ending, output, .. }) => {
                let said = marina_container::last_line(ending, &output);
                Ending::Failed(format!("The job's container failed, and {ending}. {said}"))
            }
            Err(why) => Ending::Failed(why),
        });
        let Some(Running { streams, proxy, .. }) = self.running else { return JobOutcome::of(ending) };
        let blocked = proxy.map(|proxy| proxy.blocked()).unwrap_or_default();
        JobOutcome { output_bytes: streams.output_bytes(), blocked, ..JobOutcome::of(ending) }
    }
}

/// A child has its parent's files, and its own Kit's network and credentials.
fn serve_call(parent: &Job, socket: &UnixStream) -> io::Result<()> {
    socket.set_write_timeout(Some(SEND_TIME))?;
    let (Call { kit, arguments, directory }, stdio) = channel::receive(socket)?;
    let stdio = stdio.try_into().map_err(|_| io::ErrorKind::InvalidData)?;
    let (caller, project) = (Caller::inside_a_job(socket.try_clone()?, stdio)?, parent.request.project);
    let directory =
        Some(Path::new(&directory)).filter(|own| own.starts_with(&project.root)).unwrap_or(&project.root);
    let report = KitName::parse(&kit).map_err(Error::from).and_then(|kit| {
        let (kit, invocation) = (&kit, &Invocation { arguments, ..Invocation::default() });
        let request =
            JobRequest { kit, invocation, project, directory, is_split: false, parent: Some(parent) };
        parent.kits.start(&request, caller)
    });
    channel::send(socket, &report.unwrap_or_else(Report::from), &[])
}
