//! `marina demo`: the whole loop on a small broken project, with real checks.

use std::io;
use std::path::Path;

use marina_actors::Client;
use marina_engine::verb::wording::Tone;
use marina_process::Command;

use crate::EXIT_FAILED;
use crate::commands::lines;
use crate::gateway::DashboardAddress;
use crate::launch::{Keeping, Launch};
use crate::link::Link;
use crate::process::error::Error;
use crate::process::signals::Signals;
use crate::screen::Screen;
use crate::wire::Asked;

/// The manifest is stored under another name, since `cargo package` drops any folder that holds one.
const PROJECT: [(&str, &str); 4] = [
    ("Cargo.toml", include_str!("../../fixtures/demo/manifest.toml")),
    (".gitignore", "/target\n/Cargo.lock\n"),
    ("src/lib.rs", include_str!("../../fixtures/demo/src/lib.rs")),
    ("tests/discount.rs", include_str!("../../fixtures/demo/tests/discount.rs")),
];
const SHORTCUT: &str = include_str!("../../fixtures/demo/shortcut.patch");
const PREPARED_FIX: &str = include_str!("../../fixtures/demo/fix.patch");
const TASK: &str = "Fix the discount bug in src/lib.rs, so that the tests pass.";

pub(crate) async fn run(launch: Launch) -> Result<u8, Error> {
    let folder =
        tempfile::TempDir::with_prefix("marina-demo-").map_err(Error::io("make a temporary folder"))?;
    lay_out(folder.path()).map_err(Error::io("set up the demo project"))?;
    let folder = folder.keep();
    let mut signals = Signals::listen()?;
    let narrate = async |client: Client| {
        let mut narrator =
            Narrator { link: Link::in_process(client, DashboardAddress::None), screen: Screen::stdout() };
        tokio::select! {
            fixed = narrator.tell(&folder) => Ok(if fixed? { 0 } else { EXIT_FAILED }),
            () = signals.next() => Err(Error::Interrupted),
        }
    };
    Launch { folder: folder.clone(), keeping: Keeping::Fresh, ..launch }.run(narrate).await
}

fn lay_out(folder: &Path) -> io::Result<()> {
    for (name, content) in PROJECT {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, content)?;
    }
    let commit =
        ["-c", "user.name=Marina", "-c", "user.email=demo@localhost", "commit", "-q", "-m", "Add discounts"];
    for arguments in [&["init", "-q", "-b", "main"][..], &["add", "-A"], &commit] {
        // The user's own settings might sign the commit, run hooks or point at another repository.
        let git = Command::new("git")
            .args(arguments)
            .cwd(folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let git = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].into_iter().fold(git, Command::env_remove);
        let finished = git.run(|_| {}).map_err(io::Error::other)?;
        if !finished.ending.success() {
            return Err(io::Error::other(format!("git said: {}", finished.output.trim())));
        }
    }
    Ok(())
}

struct Narrator {
    link: Link,
    screen: Screen,
}

impl Narrator {
    /// Returns whether the project was fixed and verified.
    async fn tell(&mut self, folder: &Path) -> Result<bool, Error> {
        self.say(&format!("A small Rust project with one bug is now in {}.", folder.display()));
        self.type_in("code read src/lib.rs").await?;
        self.say("First, what do its own tests say?");
        self.type_in("code verify").await?;
        self.say("The quick way to green is to switch the failing test off. The tests then pass, but:");
        self.type_in("code checkpoint broken").await?;
        self.type_in(&format!("code patch Ignore the failing test\n{SHORTCUT}")).await?;
        self.type_in("code apply last patch").await?;
        self.type_in("code check").await?;
        self.say("Marina ran the test as it was, and withheld its verdict. Back, and now the honest way.");
        self.type_in("code revert broken").await?;
        let fixed = match self.link.state().coder().map(str::to_owned).map_err(str::to_owned) {
            Ok(model) => {
                self.say(&format!(
                    "The coder ({model}) gets the task. It cannot submit until the checks pass."
                ));
                self.type_in(&format!("code do verification:checks owner:unattended -- {TASK}")).await?
            }
            Err(why) => {
                self.say(&format!(
                    "{why}\nSo no model works here: the demo applies a prepared patch. The checks are real."
                ));
                self.type_in(&format!("code patch Treat the percentage as a share of 100\n{PREPARED_FIX}"))
                    .await?;
                self.type_in("code apply last patch").await?;
                self.type_in("code verify").await? && self.type_in("code check").await?
            }
        };
        if !fixed {
            self.say("The checks did not pass, and Marina says so. The reason is above.");
            return Ok(false);
        }
        self.say("That verdict is about exact bytes. Change any, even in a comment, and it lapses:");
        self.type_in("code write NOTES.md\nWritten after the checks.\n").await?;
        self.type_in("code status").await?;
        self.say(&format!("The project is yours to explore or delete: marina {}", folder.display()));
        Ok(true)
    }

    fn say(&mut self, text: &str) {
        self.screen.say(Tone::Heading, format!("\n{text}"));
    }

    async fn type_in(&mut self, line: &str) -> Result<bool, Error> {
        self.screen.say(Tone::Quiet, format!("› {}", line.lines().next().unwrap_or(line)));
        let answer = lines::complete(&mut self.link, &mut self.screen, Asked::Line(line.to_owned())).await?;
        self.screen.display(&answer.display());
        Ok(answer.is_ok)
    }
}
