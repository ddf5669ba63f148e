//! What a terminal does with a link, wherever that leads.

use crate::commands::lines;
use crate::link::Link;
use crate::process::error::Error;
use crate::repl;
use crate::screen::Screen;
use crate::wire::Asked;

pub(crate) enum Talk {
    /// The conversation, in Code Mode.
    Code(repl::Options),
    /// The conversation, outside it.
    World(repl::Options),
    Commands {
        commands: Vec<Asked>,
        json: bool,
    },
}

impl Talk {
    pub(crate) fn commands(lines: &[String], json: bool) -> Option<Self> {
        (!lines.is_empty())
            .then(|| Self::Commands { commands: lines.iter().cloned().map(Asked::Line).collect(), json })
    }

    /// `opening` holds the commands that the flags stand for.
    pub(crate) async fn run(self, mut link: Link, opening: Vec<Asked>) -> Result<u8, Error> {
        let open = async |link: &mut Link| {
            for asked in &opening {
                Screen::stderr().require(link, asked.clone()).await?;
            }
            Ok(())
        };
        let code = match self {
            Self::Code(options) => repl::in_code_mode(&mut link, &options, open).await,
            Self::World(options) => repl::in_world(&mut link, &options, open).await,
            Self::Commands { commands, json } => {
                open(&mut link).await?;
                lines::run(&mut link, commands, json).await
            }
        };
        link.close().await;
        code
    }
}
