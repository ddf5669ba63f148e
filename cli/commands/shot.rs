//! `marina shot`, which is `code shot` in the current folder.

use serde_json::json;

use crate::commands::talk::Talk;
use crate::wire::call;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Files of this folder, or addresses on localhost
    #[arg(value_name = "FILE|URL", required = true)]
    pages: Vec<String>,
    /// Pixels for each of the page's, from 1 to 4 [default: 2]
    #[arg(long, value_name = "N")]
    scale: Option<String>,
    /// light or dark [default: light]
    #[arg(long)]
    theme: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

impl Options {
    pub(crate) fn talk(&self) -> Talk {
        let fields = json!({"path": self.pages.join("\n"), "scale": self.scale, "theme": self.theme});
        Talk::Commands { commands: vec![call("code shot", fields)], json: self.json }
    }
}
