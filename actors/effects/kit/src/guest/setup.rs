//! A Kit's lifecycle, inside its container: install hooks, files, then startup hooks. Each job has a fresh container,
//! so each job gets all three.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use marina_engine::base::text::head_and_tail;
use marina_engine::isolation::kit::{File, Hook, with_environment};

use super::children::Foreground;
use crate::channel::{GUIDE, MOUNT, Setup, TRUST_VARIABLES};

/// A hook sees these, those that lead to the proxy, and the ones that it names.
const USUAL_VARIABLES: [&str; 5] = ["PATH", "HOME", "HOSTNAME", "TERM", "PWD"];
const SECTION_MARKS: (&str, &str) = ("<!-- marina: begin -->\n", "<!-- marina: end -->\n");
const SHOWN_OUTPUT_BYTES: usize = 2000;

type Environment = BTreeMap<String, String>;

/// The error says which step failed, and why.
pub(super) fn perform(
    setup: &Setup,
    environment: &Environment,
    foreground: &Foreground,
) -> Result<(), String> {
    let Setup { lifecycle, profile } = with_environment(setup, &|name| environment.get(name).cloned())
        .map_err(|fault| format!("The Kit cannot be set up: {fault}."))?;
    let run_all = |phase: &str, hooks: &[Hook]| {
        hooks.iter().zip(1..).try_for_each(|(hook, number)| {
            let about = hook.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
            run(hook, environment, foreground).map_err(|why| {
                format!(
                    "The Kit's {phase} hook {number}{about} failed. Hooks run as the job's user, and the image is \
                     read-only. {why}"
                )
            })
        })
    };
    let unwritable = |path: &str, cause: io::Error| format!("Cannot write the Kit's file {path}: {cause}.");
    run_all("install", &lifecycle.install)?;
    lifecycle.files.iter().try_for_each(|file| write(file).map_err(|cause| unwritable(&file.path, cause)))?;
    profile.iter().try_for_each(|path| add_guide(path.as_ref()).map_err(|cause| unwritable(path, cause)))?;
    run_all("startup", &lifecycle.startup)
}

/// The job's streams are its program's, so a hook's output is shown only if it fails.
fn run(hook: &Hook, environment: &Environment, foreground: &Foreground) -> io::Result<()> {
    let is_seen = |name: &String| {
        USUAL_VARIABLES.iter().chain(&TRUST_VARIABLES).any(|usual| usual == name)
            || name.to_uppercase().ends_with("_PROXY")
            || hook.env.contains(name)
    };
    let (words, mut output) = (hook.words(), tempfile::tempfile_in("/tmp")?);
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(environment.iter().filter(|(name, _)| is_seen(name)));
    command.process_group(0).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    if hook.background {
        return command.spawn().map(drop);
    }
    let status = foreground.run(command)?;
    if status == 0 {
        return Ok(());
    }
    let said = output.rewind().and_then(|()| io::read_to_string(output)).unwrap_or_default();
    Err(io::Error::other(format!("It ended with {status}.\n{}", head_and_tail(&said, SHOWN_OUTPUT_BYTES))))
}

fn write(file: &File) -> io::Result<()> {
    let path = Path::new(&file.path);
    if !file.overwrites() && path.symlink_metadata().is_ok() {
        return Ok(());
    }
    replace(path, &file.content, file.mode().map_err(io::Error::other)?)
}

/// What the file holds outside Marina's section stays.
fn add_guide(path: &Path) -> io::Result<()> {
    let old = if path.exists() { fs::read_to_string(path)? } else { String::new() };
    let ((begin, end), guide) = (SECTION_MARKS, fs::read_to_string(Path::new(MOUNT).join(GUIDE))?);
    let around = old.split_once(begin).and_then(|(before, rest)| Some((before, rest.split_once(end)?.1)));
    let (before, after) = around.unwrap_or(("", &old));
    replace(path, &format!("{before}{begin}{guide}{end}{after}"), None)
}

/// All at once, since other jobs share the home. Without a mode, a file keeps the one that it has.
fn replace(path: &Path, text: &str, mode: Option<u32>) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let new = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&new, text)?;
    let mode = mode.or(path.metadata().ok().map(|old| old.permissions().mode()));
    fs::set_permissions(&new, Permissions::from_mode(mode.unwrap_or(0o644)))?;
    Ok(new.persist(path).map(drop)?)
}
