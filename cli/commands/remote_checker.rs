//! `marina worker`: runs the checks that other machines send through Temporal.

use marina_engine::base::text::is_plain_name;
use marina_engine::evidence::remote::DEFAULT_QUEUE;

use crate::process::error::Error;

#[derive(Clone, clap::Args)]
pub(crate) struct Options {
    /// The task queue to serve
    #[arg(long, default_value = DEFAULT_QUEUE, value_parser = plain)]
    queue: String,
    /// How receipts name this worker [default: the machine's name]
    #[arg(long, value_parser = plain)]
    name: Option<String>,
}

fn plain(word: &str) -> Result<String, &'static str> {
    is_plain_name(word, 40).then(|| word.to_lowercase()).ok_or("use up to 40 letters, digits or dashes")
}

#[cfg(not(feature = "temporal"))]
pub(crate) async fn run(_: Options) -> Result<u8, Error> {
    Err(Error::Refused(marina_engine::base::refusal::RemoteFault::NotBuilt.into()))
}

/// The first signal lets the job in hand finish. A second ends it, and its sender learns that the checker was lost.
#[cfg(feature = "temporal")]
pub(crate) async fn run(Options { queue, name }: Options) -> Result<u8, Error> {
    use marina_actors::real::RemoteChecker;
    use marina_engine::verb::wording::Tone;

    use crate::config::place::Place;
    use crate::config::settings;
    use crate::process::signals::Signals;
    use crate::screen::Screen;

    let name = name.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned());
    let place = Place::of(".".as_ref())?.of_checker(&name);
    place.create()?;
    let checker = RemoteChecker::new(name, place.settings(&[])?, &settings::container_policy()?)?;
    let say = |line: &str| Screen::stdout().say(Tone::Plain, line);
    let (mut signals, stopping) = (Signals::listen()?, tokio::sync::Notify::new());
    let impatience = async {
        signals.next().await;
        say("Taking no more jobs. Ctrl+C again abandons the one in hand.");
        stopping.notify_one();
        signals.next().await;
    };
    tokio::select! {
        served = checker.serve(&queue, say, stopping.notified()) => Ok(served.map(|()| 0)?),
        () = impatience => Ok(crate::EXIT_FAILED),
    }
}
