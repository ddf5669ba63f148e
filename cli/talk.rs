//! What a terminal does with a link, wherever that leads.

use marina_engine::session::Driver;

use crate::error::Error;
use crate::link::Link;
use crate::screen::Screen;
use crate::{commands, repl};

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

    pub(crate) async fn run(self, mut link: Link, driver: Option<Driver>) -> Result<u8, Error> {
        let choose_driver = async |link: &mut Link| match driver {
            Some(driver) => Screen::stderr().require(link, &format!("/code driver {driver}")).await.map(drop),
            None => Ok(()),
        };
        let code = match self {
            Self::Code(options) => repl::in_code_mode(&mut link, &options, choose_driver).await,
            Self::World(options) => repl::in_world(&mut link, &options, choose_driver).await,
            Self::Commands { lines, json } => {
                choose_driver(&mut link).await?;
                commands::run(&mut link, &lines, json).await
            }
        };
        link.close().await;
        code
    }
}
