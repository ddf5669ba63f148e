//! The conversation on a terminal. A renderer has a thread of its own, and this side feeds its console from the link.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use marina_engine::verb::wording::{Document, Tone};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::console::{Console, Purpose};
use super::context::{FRAME, RendererContext};
use super::draft::{History, Pastes};
use super::view::View;
use super::{Options, browser, fullscreen, scrollback};
use crate::config;
use crate::link::{Event, Link, replies};
use crate::process::error::Error;
use crate::process::home;
use crate::process::signals::Signals;
use crate::screen::wants_colour;
use crate::wire::Asked;

const PANEL_INTERVAL: Duration = Duration::from_secs(1);

/// Dropping it, in a panic too, gives the terminal back as it was found.
struct Renderer {
    is_closing: Arc<AtomicBool>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

pub(super) async fn run(
    link: &mut Link,
    mut signals: Signals,
    first_screen: &Document,
    options: &Options,
) -> Result<u8, Error> {
    let (outbox, unsent) = mpsc::unbounded_channel();
    let (name, state, colour) = (link.name().to_owned(), link.state().clone(), wants_colour(&io::stdout()));
    let console =
        Arc::new(Mutex::new(Console::new(name, state, colour, first_screen, options.store.clone(), outbox)));
    let context = RendererContext {
        console: console.clone(),
        pastes: Pastes::default(),
        histories: histories(link, options)?,
        is_closing: Arc::default(),
        images: Vec::new(),
    };
    let (is_closing, (running, has_ended)) =
        (context.is_closing.clone(), tokio::sync::oneshot::channel::<()>());
    let render = if options.is_fullscreen { fullscreen::run } else { scrollback::run };
    let thread = std::thread::spawn(move || {
        let _running = running;
        render(context)
    });
    let mut renderer = Renderer { is_closing, thread: Some(thread) };
    tokio::select! {
        biased;
        () = signals.next() => {}
        () = relay(link, &console, unsent) => {}
        _ = has_ended => {}
    }
    renderer.close().map_err(Error::io("use the terminal"))?;
    console.lock().lost().map_or(Ok(0), |why| Err(Error::Lost(why.to_owned())))
}

/// Feeds the console for ever. Once the connection is lost it only waits, so that the user can read on and keep
/// their draft.
async fn relay(
    link: &mut Link,
    console: &Mutex<Console>,
    mut unsent: mpsc::UnboundedReceiver<(Asked, Purpose)>,
) {
    let (mut purposes, mut ticks) = (HashMap::new(), tokio::time::interval(PANEL_INTERVAL));
    let lost = loop {
        let event = tokio::select! {
            biased;
            Some((asked, purpose)) = unsent.recv() => {
                purposes.insert(link.send_to(asked, purpose.target()), purpose);
                continue;
            }
            _ = ticks.tick() => {
                console.lock().refresh_panel();
                continue;
            }
            event = link.next() => event,
        };
        {
            let mut console = console.lock();
            console.set_state(link.state());
            match event {
                Ok(Event::Heard(data)) => console.hear(&data),
                Ok(Event::Answered(id, answer)) => {
                    purposes.remove(&id).into_iter().for_each(|purpose| console.answered(purpose, &answer));
                    if let Some(replies::DashboardLink { dashboard_url }) = answer.read()
                        && let Err(why) = browser::open(&dashboard_url)
                    {
                        let advice = format!("No browser was started ({why}). Open the link yourself.");
                        console.say(Tone::Warning, advice);
                    }
                }
                Err(Error::Lost(why)) => break why,
                Err(other) => break other.to_string(),
            }
        }
        tokio::task::coop::consume_budget().await;
    };
    console.lock().lose(lost);
    std::future::pending().await
}

/// One for each view, and for each folder or each name on servers. Answers to requests have none.
fn histories(link: &Link, options: &Options) -> Result<[History; 3], Error> {
    let secrets = [config::models()?.secrets(), config::mcp_servers().secrets()].concat();
    let folder = home::dir()?.join("history");
    Ok(View::ALL.map(|view| {
        let place = match &link.state().session {
            Some(session) if !link.is_remote() => &session.workspace,
            _ => link.name(),
        };
        let file = folder.join(format!("{}.{}", home::slug(place), view.to_string().to_lowercase()));
        if view == View::Requests || options.is_throwaway {
            History::default()
        } else {
            History::open(file, secrets.clone())
        }
    }))
}

impl Renderer {
    fn close(&mut self) -> io::Result<()> {
        self.is_closing.store(true, Ordering::SeqCst);
        let Some(thread) = self.thread.take() else { return Ok(()) };
        // crossterm may never return from reading a terminal that has hung up, and there is none to give back.
        while io::stdin().is_terminal() {
            if thread.is_finished() {
                return thread.join().map_err(|_| io::Error::other("its renderer panicked"))?;
            }
            std::thread::sleep(FRAME / 4);
        }
        Ok(())
    }
}

impl Drop for Renderer {
    fn drop(&mut self) {
        drop(self.close());
    }
}
