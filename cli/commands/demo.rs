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

/// The same small project in each language.
struct Sample {
    language: &'static str,
    /// What runs its tests.
    program: &'static str,
    /// The first has the bug.
    files: &'static [(&'static str, &'static str)],
    shortcut: &'static str,
    prepared_fix: &'static str,
}

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../fixtures/demo/", $name))
    };
}

/// The demo takes the first whose program works here.
const SAMPLES: [Sample; 3] = [
    Sample {
        language: "Rust",
        program: "cargo",
        files: &[
            ("src/lib.rs", fixture!("src/lib.rs")),
            ("tests/discount.rs", fixture!("tests/discount.rs")),
            // It is stored under another name, since `cargo package` drops any folder that holds a manifest.
            ("Cargo.toml", fixture!("manifest.toml")),
            (".gitignore", "/target\n/Cargo.lock\n"),
        ],
        shortcut: fixture!("shortcut.patch"),
        prepared_fix: fixture!("fix.patch"),
    },
    Sample {
        language: "Python",
        program: "python3",
        files: &[
            ("discount.py", fixture!("python/discount.py")),
            ("test_discount.py", fixture!("python/test_discount.py")),
            (".gitignore", "__pycache__/\n"),
        ],
        shortcut: fixture!("python/shortcut.patch"),
        prepared_fix: fixture!("python/fix.patch"),
    },
    Sample {
        language: "JavaScript",
        program: "npm",
        files: &[
            ("discount.js", fixture!("node/discount.js")),
            ("discount.test.js", fixture!("node/discount.test.js")),
            ("package.json", fixture!("node/package.json")),
        ],
        shortcut: fixture!("node/shortcut.patch"),
        prepared_fix: fixture!("node/fix.patch"),
    },
];

pub(crate) async fn run(launch: Launch) -> Result<u8, Error> {
    let works = |sample: &&Sample| {
        Command::new(sample.program)
            .arg("--version")
            .cwd("/")
            .run(|_| {})
            .is_ok_and(|ran| ran.ending.success())
    };
    let needs = "The demo runs real tests, so it needs one of `cargo`, `python3` and `npm` on the PATH.";
    let sample = SAMPLES.iter().find(works).ok_or_else(|| Error::Declined(needs.to_owned()))?;
    let folder =
        tempfile::TempDir::with_prefix("marina-demo-").map_err(Error::io("make a temporary folder"))?;
    lay_out(sample, folder.path()).map_err(Error::io("set up the demo project"))?;
    let folder = folder.keep();
    let mut signals = Signals::listen()?;
    let narrate = async |client: Client| {
        let mut narrator =
            Narrator { link: Link::in_process(client, DashboardAddress::None), screen: Screen::stdout() };
        tokio::select! {
            fixed = narrator.tell(sample, &folder) => Ok(if fixed? { 0 } else { EXIT_FAILED }),
            () = signals.next() => Err(Error::Interrupted),
        }
    };
    Launch { folder: folder.clone(), keeping: Keeping::Fresh, ..launch }.run(narrate).await
}

fn lay_out(sample: &Sample, folder: &Path) -> io::Result<()> {
    for (name, content) in sample.files {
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
    async fn tell(&mut self, sample: &Sample, folder: &Path) -> Result<bool, Error> {
        let (Sample { language, shortcut, prepared_fix, .. }, source) = (sample, sample.files[0].0);
        self.say(&format!("A small {language} project with one bug is now in {}.", folder.display()));
        self.type_in(&format!("code read {source}")).await?;
        self.say("First, what do its own tests say?");
        self.type_in("code verify").await?;
        self.say("The quick way to green is to switch the failing test off. The tests then pass, but:");
        self.type_in("code checkpoint broken").await?;
        self.type_in(&format!("code patch Ignore the failing test\n{shortcut}")).await?;
        self.type_in("code apply last patch").await?;
        self.type_in("code check").await?;
        self.say("Marina ran the test as it was, and withheld its verdict. Back, and now the honest way.");
        self.type_in("code revert broken").await?;
        let fixed = match self.link.state().coder().map(str::to_owned).map_err(str::to_owned) {
            Ok(model) => {
                self.say(&format!(
                    "The coder ({model}) gets the task. It cannot submit until the checks pass."
                ));
                let task = format!("Fix the discount bug in {source}, so that the tests pass.");
                self.type_in(&format!("code do verification:checks owner:unattended -- {task}")).await?
            }
            Err(why) => {
                self.say(&format!(
                    "{why}\nSo no model works here: the demo applies a prepared patch. The checks are real."
                ));
                self.type_in(&format!("code patch Treat the percentage as a share of 100\n{prepared_fix}"))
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
