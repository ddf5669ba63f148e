//! Installs a copy's locked dependencies, with nothing of the user's or the project's settings.

mod bun;
mod contained;
mod npm;

use std::ffi::OsStr;
use std::path::Path;
use std::time::{Duration, Instant};

use marina_engine::base::text::{decode, headline};
use marina_engine::project::check::{Argv, Exit, Installation, NotReady};
use marina_engine::project::options::Dependencies;
use marina_process::{Cancel, Command};
use serde_json::Value;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::project::files;
use crate::project::package::{MANIFEST, Package};
use crate::scratch::Scratch;
use crate::{Runner, elapsed_ms, git, languages, output};

const TIME_LIMIT: Duration = Duration::from_secs(120);
const MAX_LOCKFILE_BYTES: u64 = 64 << 20;
const MAX_NAME_CHARS: usize = 80;
const REGISTRY: &str = "https://registry.npmjs.org/";
const POLICY: &str = "locked public packages only; no install scripts, settings or credentials";
/// What an installer needs to start and to reach the registry. Case is ignored.
const INHERITED: [&str; 15] = [
    "PATH",
    "HOME",
    "TMPDIR",
    "LANG",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_SYSTEM_CA",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "VOLTA_HOME",
];

/// A package manager whose installs can be isolated.
struct Installer {
    argv: &'static [&'static str],
    lockfile: &'static str,
    /// Judges the folder and its lockfile's text.
    admit: fn(&Path, &str) -> Result<(), NotReady>,
    isolate: fn(Command, &Scratch) -> std::io::Result<Command>,
}

pub(crate) fn run(
    runner: &Runner,
    dependencies: Dependencies,
    cancel: &Cancel,
) -> Result<Option<Installation>, NotReady> {
    if runner.is_contained() {
        return contained::run(runner, dependencies, cancel);
    }
    let Some(installer) = choose(runner, dependencies)? else { return Ok(None) };
    let Installer { argv, lockfile, .. } = *installer;
    let is_owner = |folder: &&Path| {
        folder.join(lockfile).is_file()
            && (*folder == runner.root || Package::read(folder).is_ok_and(|it| it.has_workspaces))
    };
    let folder = runner.folders_upward().find(is_owner).ok_or_else(|| {
        NotReady(format!(
            "The copy has no {lockfile}, and only locked dependencies are installed. Include one."
        ))
    })?;
    if folder.join(".npmrc").exists() {
        return Err(refusal("the project has an .npmrc"));
    }
    return_borrowed(folder)?;
    let bytes = files::read_bytes(folder, lockfile, MAX_LOCKFILE_BYTES)?;
    require_registry_ranges(folder)?;
    (installer.admit)(folder, &decode(&bytes))?;
    if languages::locate(runner, argv[0]).is_none() {
        return Err(NotReady(format!("`{}` was not found. Install it or add its folder to PATH.", argv[0])));
    }

    let is_other = |name: &OsStr| !INHERITED.iter().any(|kept| name.eq_ignore_ascii_case(kept));
    let command =
        Command::new(argv[0]).trusted().without_inherited(is_other).env("CI", "1").env("NO_COLOR", "1");
    let command = command.args(&argv[1..]).cwd(folder).time_limit(TIME_LIMIT).cancel(cancel);
    Ok(Some(recorded(argv, POLICY, (lockfile, &bytes), || {
        execute(runner, installer, command).unwrap_or_else(|error| {
            (Exit::Broken { reason: format!("Cannot install: {error}") }, String::new())
        })
    })))
}

/// Removes the copy's links to the live folder's packages, which an installer would write through.
fn return_borrowed(folder: &Path) -> Result<(), NotReady> {
    let mut entries = WalkDir::new(folder).into_iter().filter_entry(|it| it.file_name() != ".git");
    while let Some(entry) = entries.next() {
        let Some(modules) = entry.ok().filter(|entry| entry.file_name() == "node_modules") else { continue };
        if modules.file_type().is_dir() {
            entries.skip_current_dir();
        }
        if git::tracked(folder)
            .is_ok_and(|paths| paths.iter().any(|(path, _)| folder.join(path).starts_with(modules.path())))
            || !modules.path_is_symlink() && !folder.ancestors().any(|top| top.join(".git").exists())
        {
            return Err(refusal("the copy already holds a node_modules, which belongs in .gitignore"));
        }
        std::fs::remove_dir_all(modules.path())
            .map_err(|error| refusal(format_args!("node_modules cannot be removed ({error})")))?;
    }
    Ok(())
}

/// Runs `install`, and gives the record of it. The lockfile comes with its bytes.
fn recorded(
    argv: &[&str],
    policy: &str,
    (lockfile, bytes): (&str, &[u8]),
    install: impl FnOnce() -> (Exit, String),
) -> Installation {
    let started = Instant::now();
    let (exit, output) = install();
    Installation {
        argv: Argv::of(argv),
        policy: policy.to_owned(),
        lockfile: lockfile.to_owned(),
        lockfile_sha256: hex::encode(Sha256::digest(bytes)),
        exit,
        duration_ms: elapsed_ms(started),
        output: output::without_colour(&output).into_owned(),
    }
}

fn execute(
    runner: &Runner,
    installer: &Installer,
    command: Command,
) -> Result<(Exit, String), Box<dyn std::error::Error>> {
    let scratch = Scratch::new(&runner.cache_dir)?;
    let finished = (installer.isolate)(command, &scratch)?.run(|_| {})?;
    // With only optional packages for other systems, nothing is made that would show the install.
    if finished.ending.success() {
        std::fs::create_dir_all(runner.root.join("node_modules"))?;
    }
    Ok((output::exit_of(finished.ending), finished.output))
}

fn choose(runner: &Runner, dependencies: Dependencies) -> Result<Option<&'static Installer>, NotReady> {
    use Dependencies::{Auto, Bun, Check, Npm, Pip, Uv};
    let has_borrowed = runner.replica.is_some() && runner.root.join("node_modules").exists();
    let is_content = has_borrowed && (runner.is_proof() || dependencies == Auto);
    if matches!(dependencies, Check | Dependencies::None) || is_content {
        return Ok(None);
    }
    let root = &runner.root;
    let is_javascript = languages::installs_javascript(root);
    match dependencies {
        Auto if !is_javascript => return Ok(None),
        Uv | Pip => {
            return Err(NotReady(format!(
                "`dependencies:{dependencies}` cannot install in isolation on this machine. Install into the \
                 project's virtual environment, then use `dependencies:check`."
            )));
        }
        _ if !is_javascript => {
            return Err(NotReady(format!(
                "`dependencies:{dependencies}` is for JavaScript, and this is no such project. Leave it out."
            )));
        }
        _ => {}
    }
    let package = Package::read(root)?;
    let is_live = runner.purpose().is_none();
    if dependencies == Auto
        && (package.needs_nothing() || is_live && package.require_installed(runner).is_ok())
    {
        return Ok(None);
    }
    let manager = if dependencies == Auto { package.manager(root) } else { dependencies };
    match manager {
        _ if is_live => Err(NotReady(format!(
            "Nothing is installed into the live folder. Run `{manager} install`, or `code verify candidate \
             dependencies:auto`."
        ))),
        Npm | Bun if package.needs_nothing() => Ok(None),
        Npm => Ok(Some(&npm::INSTALLER)),
        Bun => Ok(Some(&bun::INSTALLER)),
        _ => Err(refusal(format_args!("only npm and Bun installs can be isolated, and not {manager}'s"))),
    }
}

/// An installer that finds the lockfile out of step would go to wherever the manifest points.
fn require_registry_ranges(folder: &Path) -> Result<(), NotReady> {
    let manifest: Value = serde_json::from_str(&files::read(folder, MANIFEST)?)
        .map_err(|error| files::malformed(MANIFEST, error))?;
    let lists = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
    let mut pending: Vec<&Value> =
        lists.iter().chain(&["overrides", "resolutions"]).map(|key| &manifest[key]).collect();
    while let Some(list) = pending.pop() {
        for (name, range) in list.as_object().into_iter().flatten() {
            let allowed = pattern!(r"^(workspace:.*|catalog:[^/:]*|npm:(@[^/:]+/)?[^/:]+|[^/:.][^/:]*|)$");
            match range.as_str() {
                Some(range) if !allowed.is_match(range) || range.ends_with(".tgz") => {
                    return Err(not_public(name));
                }
                Some(_) => {}
                None => pending.push(range),
            }
        }
    }
    Ok(())
}

fn is_integrity(value: &Value) -> bool {
    value.as_str().is_some_and(|text| pattern!("^sha(1|256|384|512)-[A-Za-z0-9+/]+=*( |$)").is_match(text))
}

fn not_public(name: &str) -> NotReady {
    refusal(format_args!(
        "`{}` is not an integrity-locked package of the public registry",
        headline(name, MAX_NAME_CHARS)
    ))
}

fn refusal(cause: impl std::fmt::Display) -> NotReady {
    NotReady(format!(
        "Dependencies cannot be installed in the copy: {cause}. `code verify` checks the live folder."
    ))
}
