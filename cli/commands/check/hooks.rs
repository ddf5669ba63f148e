//! `marina check` as another program's hook: an agent's when it stops, and Git's before a push.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use marina_engine::base::text::head_and_tail;
use marina_engine::verb::wording::Tone;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Host, Options, git};
use crate::config::place::Place;
use crate::launch::Launch;
use crate::process::error::Error;
use crate::screen::Screen;

/// How often in a row an agent is sent back.
const ROUNDS: u32 = 3;
const INPUT_BYTES: u64 = 16 << 20;
const REASON_BYTES: usize = 8 << 10;

/// What Claude Code and Codex both tell a stop hook.
#[derive(Deserialize)]
struct Stop {
    session_id: String,
    cwd: Option<PathBuf>,
    /// The agent is at work only because a stop hook sent it back.
    #[serde(default)]
    stop_hook_active: bool,
}

/// What is kept between one call and the next, of one agent's session.
#[derive(Default, Serialize, Deserialize)]
struct Rounds {
    session: String,
    used: u32,
    /// The verdict on which the agent was last let go.
    given_up: String,
}

pub(super) async fn run(host: Host, options: Options, launch: Launch) -> Result<u8, Error> {
    let mut input = String::new();
    io::stdin().take(INPUT_BYTES).read_to_string(&mut input).map_err(Error::io("read the hook's input"))?;
    match host {
        Host::Git => before_push(options, &launch, &input).await,
        // Marina judges the work of an agent that it runs itself, and holds the folder meanwhile.
        _ if std::env::var_os("MARINA_WORKER").is_some() => Ok(0),
        Host::Claude | Host::Codex => {
            let stop = serde_json::from_str(&input)
                .map_err(|why| Error::Usage(format!("That is no stop hook's input: {why}.")))?;
            at_stop(&options, &launch, stop).await.map(|()| 0)
        }
    }
}

async fn at_stop(
    options: &Options,
    launch: &Launch,
    Stop { session_id, cwd, stop_hook_active }: Stop,
) -> Result<(), Error> {
    let folder = cwd.and_then(|cwd| in_worktree(&launch.folder, &cwd)).unwrap_or(launch.folder.clone());
    let launch = &Launch { folder, ..launch.clone() };
    let (answer, verdict) = options.judge(launch, Screen::nowhere()).await?;
    if verdict.lets_through() {
        let result = answer.details();
        let notices = result["proof"]["findings"].as_array().into_iter().flatten();
        let notices: Vec<&str> = notices.filter_map(|notice| notice["text"].as_str()).collect();
        if !notices.is_empty() {
            Screen::stdout()
                .json(&json!({"systemMessage": format!("Marina: verified, but {}", notices.join("; "))}));
        }
        return Ok(());
    }
    let place = Place::of(&launch.folder)?;
    let file = place.state_dir().join("stop-hook.json");
    let known = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Rounds>(&bytes).ok());
    let mut rounds = known
        .filter(|own| own.session == session_id)
        .unwrap_or(Rounds { session: session_id, ..Rounds::default() });
    let result = answer.details();
    let state =
        hex::encode(Sha256::digest(json!([result["files"], result["verificationReason"]]).to_string()));
    rounds.used = if stop_hook_active { rounds.used + 1 } else { 1 };
    let reply = if rounds.used > ROUNDS || rounds.given_up == state {
        rounds.given_up = state;
        json!({"systemMessage": format!("Marina: not verified: {}", result["verificationReason"].as_str().unwrap_or_default())})
    } else {
        // The flags that would accept it are the user's to give.
        let (report, _) = answer.text().split_once("\nIf that is meant").unwrap_or((answer.text(), ""));
        let advice = "Fix the cause, and leave the tests as strict as they were. If it is not yours to fix, tell the user so.";
        json!({"decision": "block", "reason": format!("Marina did not verify the change.\n{}\n{advice}", head_and_tail(report, REASON_BYTES))})
    };
    place.create()?;
    // Uncounted, it could send the agent back for ever.
    std::fs::write(&file, json!(rounds).to_string()).map_err(Error::io("count the hook's rounds"))?;
    Screen::stdout().json(&reply);
    Ok(())
}

/// The same folder in the worktree that the agent is in, if that is one of the same repository.
fn in_worktree(folder: &Path, cwd: &Path) -> Option<PathBuf> {
    let ask = |place, question| git(place, &["rev-parse", "--path-format=absolute", question]);
    let top = ask(cwd, "--show-toplevel")
        .filter(|_| ask(cwd, "--git-common-dir") == ask(folder, "--git-common-dir"))?;
    Some(Path::new(&top).join(ask(folder, "--show-prefix")?))
}

/// Git gives a line for each ref: its local name and commit, and its remote name and commit.
async fn before_push(options: Options, launch: &Launch, input: &str) -> Result<u8, Error> {
    let mut judged = Vec::new();
    for line in input.lines() {
        let [name, commit, ..] = *line.split(' ').collect::<Vec<_>>() else { continue };
        let is_deletion = commit.bytes().all(|digit| digit == b'0');
        if is_deletion || judged.contains(&commit) {
            continue;
        }
        judged.push(commit);
        let remote = line.rsplit(' ').next().unwrap_or_default();
        let Some(base) = options.base.clone().or_else(|| last_published(&launch.folder, commit, remote))
        else {
            continue;
        };
        let pushed = Options { base: Some(base), commit: Some(commit.to_owned()), ..options.clone() };
        let (answer, verdict) = pushed.judge(launch, Screen::stderr()).await?;
        Screen::stderr().display(&answer.display());
        if !verdict.lets_through() {
            Screen::stderr().say(
                Tone::Bad,
                format!("marina: {name} was not pushed. `git push --no-verify` pushes it anyway."),
            );
            return Ok(verdict.exit_code);
        }
    }
    Ok(0)
}

/// The newest commit on the branch's own line that a remote has, or with none what came before the first. `None` if
/// there is nothing new.
fn last_published(folder: &Path, commit: &str, remote: &str) -> Option<String> {
    let new = git(
        folder,
        &["rev-list", "--ignore-missing", "--first-parent", commit, "--not", "--remotes", remote],
    )?;
    new.lines().last().map(|oldest| format!("{oldest}^"))
}
