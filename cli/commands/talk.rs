//! What a terminal does with a link, wherever that leads.

use crate::commands::lines;
use crate::link::Link;
use crate::process::error::Error;
use crate::repl;
use crate::screen::Screen;

pub(crate) enum Talk {
    /// The conversation, in Code Mode.
    Code(repl::Options),
    /// The conversation, outside it.
    World(repl::Options),
    Commands {
        lines: Vec<String>,
        json: bool,
    },
}

impl Talk {
    pub(crate) fn commands(lines: &[String], json: bool) -> Option<Self> {
        (!lines.is_empty()).then(|| Self::Commands { lines: lines.to_vec(), json })
    }

    /// `opening` holds the commands that the flags stand for.
    pub(crate) async fn run(self, mut link: Link, opening: Vec<String>) -> Result<u8, Error> {
        let open = async |link: &mut Link| {
            for line in &opening {
                Screen::stderr().require(link, line).await?;
            }
            Ok(())
        };
        let code = match self {
            Self::Code(options) => repl::in_code_mode(&mut link, &options, open).await,
            Self::World(options) => repl::in_world(&mut link, &options, open).await,
            Self::Commands { lines, json } => {
                open(&mut link).await?;
                lines::run(&mut link, &lines, json).await
            }
        };
        link.close().await;
        code
    }
}
