//! `marina attest …`: signed evidence that can be checked without Marina's journal.

mod envelope;
mod key;
mod statement;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;
use marina_actors::audit::{self, Audit, Unattestable};
use marina_engine::base::text::{sanitize, some_of, without_bom};
use marina_engine::project::source::TreeId;
use marina_engine::verb::wording::Tone;
use marina_workspace::{Error as GitError, Workspace};

use self::statement::Claim;
use crate::config::place::{self, Place};
use crate::process::error::{Error, OwnFault};
use crate::process::home;
use crate::screen::Screen;

const FILE_BYTES: u64 = 64 << 20;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Print a signed statement of what the checks of an attempt's candidate showed
    Create {
        /// The attempt's id, or the start of it; `runId` in the JSON of -p
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        attempt: String,
        /// The project folder
        #[arg(long, value_name = "FOLDER", default_value = ".")]
        dir: PathBuf,
    },
    /// Print your public key, as PEM
    Key,
    /// Exit 0 only if the signature holds, the checks passed and the commit has the checked tree
    Verify {
        /// What `marina attest create` printed
        file: PathBuf,
        /// The signer's public key, as PEM
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// The commit that must have the checked tree
        #[arg(long, value_name = "REV")]
        commit: String,
        /// A folder in the repository
        #[arg(long, value_name = "FOLDER", default_value = ".")]
        dir: PathBuf,
    },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("Nothing was signed: {0}.")]
    Unattestable(Unattestable),
    #[error("Cannot use the key {}: {why}.", .path.display())]
    Key { path: PathBuf, why: String },
    #[error("This is not an attestation of tests: {0}.")]
    Malformed(String),
    #[error("The signature does not hold: the attestation was altered, or signed with another key.")]
    Signature,
    #[error("The attested result is {result}, not PASSED: {reason}.")]
    NotPassed { result: String, reason: String },
    #[error("`{0}` names no commit in this repository.")]
    NoCommit(String),
    #[error("`{commit}` has the tree {found}, but the checks ran on {checked}. {how}")]
    OtherTree { commit: String, found: TreeId, checked: TreeId, how: String },
    #[error("Cannot look into the repository: {0}.")]
    Folder(io::Error),
    #[error(transparent)]
    Git(#[from] GitError),
}

impl OwnFault for Fault {}

pub(crate) fn run(action: &Action) -> Result<(), Error> {
    let text = match action {
        Action::Create { attempt, dir } => create(attempt, dir)?,
        Action::Key => key::public_pem(&home::dir()?)?,
        Action::Verify { file, key, commit, dir } => verify(file, key, commit, dir)?,
    };
    // Not through a screen, which would let a cut envelope pass for a whole one.
    match writeln!(io::stdout(), "{}", sanitize(text.trim_end())) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(Error::io("write the output")),
    }
}

pub(super) fn create(attempt: &str, dir: &Path) -> Result<String, Error> {
    let journal = Audit::open(&Place::of(dir)?.journal_dir())?;
    let submission = audit::submission(&journal, attempt).map_err(Fault::Unattestable)?;
    let committed = match in_repository(dir, |workspace| workspace.as_committed(&submission.capture)) {
        // The journal may have outlived the repository's copy of the candidate.
        Err(Fault::Git(GitError::UnknownTree(_) | GitError::NothingToCapture)) => {
            submission.capture.tree.clone()
        }
        committed => committed?,
    };
    let statement = statement::of(&submission, &committed).to_string();
    let key = key::signing(&home::dir()?)?;
    if let Err(fault) = Claim::read(statement.as_bytes())?.require_passed() {
        Screen::stderr().say(Tone::Bad, format!("marina: {fault}"));
    }
    Ok(envelope::seal(statement.as_bytes(), &key))
}

fn verify(file: &Path, key: &Path, commit: &str, dir: &Path) -> Result<String, Error> {
    let (envelope, key) = (read_text(file)?, key::public(key)?);
    let claim = Claim::read(&envelope::open(&envelope, &key)?)?;
    claim.require_passed()?;
    let root = home::project_root(dir).map_err(|cause| Error::Folder { path: dir.to_owned(), cause })?;
    let found = marina_workspace::tree_of_commit(Path::new(&root), commit).map_err(Fault::Git)?;
    let found = found.ok_or_else(|| Fault::NoCommit(commit.to_owned()))?;
    if found != claim.tree && claim.committed.as_ref() != Some(&found) {
        let checked = claim.committed.as_ref().unwrap_or(&claim.tree);
        let how = match in_repository(dir, |workspace| workspace.compare(checked, &found, None)) {
            Ok(diff) => format!(
                "They differ in {}.",
                some_of(&Vec::from_iter(diff.files.into_iter().map(|file| file.path)))
            ),
            Err(_) => "Files were changed, added or left out after the checks, or the commit was rebased."
                .to_owned(),
        };
        return Err(Fault::OtherTree { commit: commit.to_owned(), found, checked: claim.tree, how }.into());
    }
    let notices = claim.notices.iter().map(|notice| format!("\nNote: {notice}"));
    let verdict =
        format!("Verified: `{commit}` has the tree {found}, whose checks passed ({}).", claim.reason);
    Ok([verdict].into_iter().chain(notices).collect())
}

/// Asks about the whole repository around `dir`, and leaves nothing in Marina's home.
fn in_repository<T>(dir: &Path, ask: impl FnOnce(&Workspace) -> Result<T, GitError>) -> Result<T, Fault> {
    place::distrust(dir);
    let (dir, spool) =
        (dir.canonicalize().map_err(Fault::Folder)?, tempfile::tempdir().map_err(Fault::Folder)?);
    let top = dir.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&dir);
    Ok(ask(&Workspace::new(top.to_owned(), spool.path().to_owned(), spool.path().to_owned()))?)
}

fn read_text(path: &Path) -> Result<String, Error> {
    let read = || {
        let mut bytes = Vec::new();
        if File::open(path)?.take(FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > FILE_BYTES {
            return Err(io::Error::other(format!("it is over {} MiB", FILE_BYTES >> 20)));
        }
        String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))
    };
    let text = read().map_err(Error::file(path))?;
    Ok(without_bom(&text).trim().to_owned())
}
