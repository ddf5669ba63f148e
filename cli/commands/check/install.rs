//! Sets `marina check` up as a hook, after showing the change.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use marina_engine::base::text::decode;
use marina_engine::project::hooks::is_check_hook;
use marina_engine::verb::Rigour;
use marina_engine::verb::wording::Tone;
use serde_json::{Value, json};

use super::{Host, Options, git};
use crate::config::settings;
use crate::process::error::Error;
use crate::process::home::project_root;
use crate::screen::Screen;

pub(super) fn run(host: Host, options: &Options, folder: &Path) -> Result<(), Error> {
    let root = PathBuf::from(
        project_root(folder).map_err(|cause| Error::Folder { path: folder.to_owned(), cause })?,
    );
    let file = match host {
        Host::Claude => root.join(".claude/settings.local.json"),
        Host::Codex => root.join(".codex/hooks.json"),
        Host::Git => git_path(&root, "hooks")?.join("pre-push"),
    };
    let old = match fs::read(&file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
        read => decode(&read.map_err(Error::file(&file))?),
    };
    let line = command_line(host, options, &root)?;
    let new = if host == Host::Git {
        script(&old, &line)
    } else {
        with_stop_hook(&old, &line, settings::task_timeout()?.as_secs())
    };
    let new = new.map_err(|why| Error::Declined(format!("{} was left as it is: {why}", file.display())))?;
    let mut screen = Screen::stdout();
    if new == old {
        screen.say(Tone::Plain, format!("{} has the hook already.", file.display()));
        return Ok(());
    }
    let name = file.strip_prefix(&root).unwrap_or(&file).display().to_string();
    screen.say(
        Tone::Diff,
        similar::TextDiff::from_lines(&old, &new).unified_diff().header(&name, &name).to_string(),
    );
    // It names a program on this machine, and would itself be a change to judge at every stop.
    let is_known = |question: &[&str]| git(&root, &[question, &[&name]].concat()).is_some();
    let is_loose =
        host != Host::Git && !is_known(&["check-ignore"]) && !is_known(&["ls-files", "--error-unmatch"]);
    let exclusions = git_path(&root, "info/exclude")?;
    screen.say(
        Tone::Plain,
        if is_loose { "Git will ignore that file, by a line in .git/info/exclude." } else { "" },
    );
    if !options.yes && !agrees()? {
        return Err(Error::Declined(
            "Nothing was changed. --yes makes the change without asking.".to_owned(),
        ));
    }
    let write = || {
        fs::create_dir_all(file.parent().unwrap_or(&root))?;
        fs::write(&file, new)?;
        if is_loose {
            fs::create_dir_all(exclusions.parent().unwrap_or(&root))?;
            writeln!(fs::File::options().create(true).append(true).open(&exclusions)?, "\n**/{name}")?;
        }
        if host == Host::Git { fs::set_permissions(&file, PermissionsExt::from_mode(0o755)) } else { Ok(()) }
    };
    write().map_err(Error::io("write the hook"))?;
    screen.say(
        Tone::Good,
        match host {
            Host::Claude => {
                "Installed. From its next session, Claude Code is sent back when its change is not verified."
            }
            Host::Codex => {
                "Installed. Codex runs it once you have trusted the project, and the hook with /hooks."
            }
            Host::Git => "Installed. A push now stops if its commits are not verified.",
        },
    );
    Ok(())
}

fn agrees() -> Result<bool, Error> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        Screen::stderr().say(Tone::Heading, "Make this change? [y/N]");
        io::stdin().read_line(&mut answer).map_err(Error::io("read the answer"))?;
    }
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// It names this program and the folder in full, since a hook has its host's PATH and runs wherever that is.
fn command_line(host: Host, options: &Options, root: &Path) -> Result<String, Error> {
    let program = std::env::current_exe().map_err(Error::io("find this program"))?;
    let mut words =
        vec![program.display().to_string(), "check".to_owned(), "--hook".to_owned(), host.to_string()];
    words.extend(options.base.iter().map(|base| format!("--base={base}")));
    words.extend(options.verification.map(|mode| format!("--verification={mode}")));
    words.extend(options.checks.iter().map(|line| format!("--check={line}")));
    let flags = [
        ("--proof=strict", options.proof == Some(Rigour::Strict)),
        ("--allow-untested", options.allow_untested),
        ("--allow-known-failures", options.allow_known_failures),
        ("--allow-test-changes", options.allow_test_changes),
    ];
    words.extend(flags.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag.to_owned()));
    Ok(shell_words::join(words.into_iter().chain([root.display().to_string()])))
}

/// A path in the repository's own folder.
fn git_path(root: &Path, name: &str) -> Result<PathBuf, Error> {
    let path = git(root, &["rev-parse", "--git-path", name]).map(|path| root.join(path));
    path.ok_or_else(|| Error::Declined(format!("{} is in no Git repository.", root.display())))
}

fn script(old: &str, line: &str) -> Result<String, String> {
    let is_ours = old.strip_prefix("#!/bin/sh\nexec ").is_some_and(is_check_hook);
    if old.is_empty() || is_ours {
        Ok(format!("#!/bin/sh\nexec {line}\n"))
    } else {
        Err(format!("it is a hook of your own. Have it run this, with Git's lines on its input:\n{line}"))
    }
}

/// The settings keep all else that they hold.
fn with_stop_hook(old: &str, line: &str, timeout_seconds: u64) -> Result<String, String> {
    let before: Value = if old.trim().is_empty() {
        json!({})
    } else {
        serde_json::from_str(old).map_err(|why| format!("it is not JSON ({why})."))?
    };
    let mut settings = before.clone();
    let groups = (settings.as_object_mut())
        .and_then(|all| all.entry("hooks").or_insert(json!({})).as_object_mut())
        .and_then(|hooks| hooks.entry("Stop").or_insert(json!([])).as_array_mut())
        .ok_or("its `hooks` are not as the agent reads them.")?;
    for hooks in groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()) {
        hooks.retain(|hook| !hook["command"].as_str().is_some_and(is_check_hook));
    }
    groups.retain(|group| group["hooks"] != json!([]));
    groups.push(json!({"hooks": [{"type": "command", "command": line, "timeout": timeout_seconds}]}));
    Ok(if settings == before { old.to_owned() } else { format!("{settings:#}\n") })
}
