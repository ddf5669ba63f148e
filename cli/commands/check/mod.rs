//! `marina check`: the verdict on a change that anyone has made, with no model and no task.

mod hooks;
mod install;
mod markdown;

use std::path::{Path, PathBuf};

use marina_engine::base::text::decode;
use marina_engine::project::options::choice;
use marina_engine::session::{Contract, Mode};
use marina_engine::verb::Rigour;
use marina_engine::verb::wording::Tone;
use marina_process::Command;
use serde::Deserialize;
use serde_json::json;

use super::one_shot::standard_fields;
use super::{attest, lines};
use crate::config::place;
use crate::config::settings;
use crate::launch::{Keeping, Launch};
use crate::link::{Answer, Link};
use crate::process::error::Error;
use crate::process::signals::Signals;
use crate::screen::Screen;
use crate::wire::call;

#[derive(Clone, clap::Args)]
pub(crate) struct Options {
    /// The project folder [default: the current one]
    pub(crate) folder: Option<PathBuf>,
    /// Judge all that has changed since the merge base with this revision [default: the uncommitted changes]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Judge this commit, in a copy, and not the folder's files
    #[arg(long, value_name = "REV", conflicts_with_all = ["attest", "install"])]
    commit: Option<String>,
    /// Print the result as JSON, like -p
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How to print the result; markdown is for a pull request's summary
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Check the change as a candidate, and write a signed attestation to this file
    #[arg(long, value_name = "FILE", conflicts_with = "verification")]
    attest: Option<PathBuf>,
    /// Where the checks run: checks (in the folder) or candidate (in a copy without ignored files)
    #[arg(long, value_name = "MODE", value_parser = choice::<Mode>)]
    verification: Option<Mode>,
    /// A shell line that checks the project, in place of the detected checks; may be repeated
    #[arg(long = "check", value_name = "LINE")]
    checks: Vec<String>,
    /// How much must be shown: default, or strict (a test fails without the change, and tests catch small faults in it)
    #[arg(long, value_name = "LEVEL", value_parser = choice::<Rigour>)]
    proof: Option<Rigour>,
    /// Accept a new function that no test runs
    #[arg(long)]
    allow_untested: bool,
    /// Let tests go on failing that failed before the change too
    #[arg(long)]
    allow_known_failures: bool,
    /// Accept a change that weakens or removes tests; the proof still says so
    #[arg(long)]
    allow_test_changes: bool,
    /// Exit 0 for a change that was not verified
    #[arg(long)]
    allow_unverified: bool,
    /// Set it up, with these options, as an agent's stop hook or as Git's pre-push hook
    #[arg(long, value_name = "FOR", ignore_case = true, conflicts_with_all = ["json", "format", "attest", "allow_unverified"])]
    install: Option<Host>,
    /// With --install, make the change without asking
    #[arg(long, requires = "install")]
    yes: bool,
    /// Run as the hook that --install sets up
    #[arg(long, value_name = "FOR", conflicts_with_all = ["json", "format", "attest", "install", "commit"])]
    hook: Option<Host>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

/// What calls a hook.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Host {
    Claude,
    Codex,
    Git,
}

/// The part of the result that decides what follows.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    exit_code: u8,
    verification: String,
    run_id: String,
}

pub(crate) async fn run(options: Options, launch: Launch) -> Result<u8, Error> {
    place::distrust(&launch.folder);
    if let Some(host) = options.install {
        return install::run(host, &options, &launch.folder).map(|()| 0);
    }
    if let Some(host) = options.hook {
        return hooks::run(host, options, launch).await;
    }
    // An attestation is made from the folder's journal.
    let launch =
        if options.attest.is_some() { Launch { keeping: Keeping::Journal, ..launch } } else { launch };
    let (answer, verdict) = options.judge(&launch, Screen::stderr()).await?;
    if let Some(file) = options.attest.as_ref().filter(|_| verdict.verification != "not_applicable") {
        let envelope = attest::create(&verdict.run_id, &launch.folder)?;
        let unwritten =
            |cause| Error::Declined(format!("Cannot write {}: {cause}\n{}", file.display(), answer.text()));
        std::fs::write(file, envelope + "\n").map_err(unwritten)?;
    }
    let (mut result, code) = (answer.details(), if options.allow_unverified { 0 } else { verdict.exit_code });
    result["exitCode"] = code.into();
    if options.wants_json() {
        Screen::stderr().display(&answer.display());
        Screen::stdout().json(&result);
    } else if options.format == Format::Markdown {
        Screen::stdout().say(Tone::Plain, markdown::of(&result));
    } else {
        Screen::stdout().display(&answer.display());
    }
    Ok(code)
}

impl Options {
    pub(crate) fn wants_json(&self) -> bool {
        self.json || self.format == Format::Json
    }

    async fn judge(&self, launch: &Launch, mut progress: Screen) -> Result<(Answer, Verdict), Error> {
        let contract = Contract {
            verification: self.attest.as_ref().map(|_| Mode::Candidate).or(self.verification),
            tests_may_change: self.allow_test_changes,
            allows_known_failures: self.allow_known_failures,
            is_strict: self.proof == Some(Rigour::Strict),
            allows_untested: self.allow_untested,
            ..Contract::default()
        };
        let mut fields = standard_fields(contract, &self.checks);
        (fields["base"], fields["commit"]) = (json!(self.base), json!(self.commit));
        let (timeout, mut answer) = (settings::task_timeout()?, None);
        let ask = async |mut link: Link| {
            let mut signals = Signals::listen()?;
            let answered = tokio::select! {
                answered = lines::complete(&mut link, &mut progress, call("code check", fields)) => answered,
                () = tokio::time::sleep(timeout) => Err(Error::TimedOut(timeout)),
                () = signals.next() => Err(Error::Interrupted),
            };
            link.close().await;
            answer = Some(answered?);
            Ok(0)
        };
        launch.share(ask).await?;
        let answer = answer.ok_or(Error::Interrupted)?;
        let verdict = answer.read().ok_or_else(|| Error::Declined(answer.text().to_owned()))?;
        Ok((answer, verdict))
    }
}

impl Verdict {
    /// A hook has no quarrel with a turn or a push that changed nothing.
    fn lets_through(&self) -> bool {
        self.exit_code == 0 || self.verification == "not_applicable"
    }
}

/// What Git prints, if it succeeds.
fn git(folder: &Path, words: &[&str]) -> Option<String> {
    let answer =
        Command::new("git").trusted().cwd(folder).args(words).output_limit(16 << 20).capture().ok()?;
    answer.ending.success().then(|| decode(&answer.stdout).trim_end().to_owned())
}
