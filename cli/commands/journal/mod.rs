//! `marina journal …`: audits of a folder's journal. None of them starts the world.

mod arguments;
mod output;
mod rows;

use std::fs::File;
use std::io::{BufReader, ErrorKind, IsTerminal, Write};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use marina_actors::audit::{self, Audit};
use marina_actors::real::JournalError;

pub(crate) use self::arguments::Arguments;
use self::arguments::{Action, Log};
use self::output::Output;
use crate::config::moves;
use crate::config::place::Place;
use crate::process::error::Error;
use crate::process::home;
use crate::process::panics::quietly;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) fn run(arguments: &Arguments, as_json: bool) -> Result<(), Error> {
    let mut out = Output::stdout(as_json);
    let done = act(arguments, &mut out);
    let flushed = out.flush().map_err(audit::Error::Write);
    match done.and_then(|()| Ok(flushed?)) {
        Err(Error::Audit(audit::Error::Write(cause))) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

fn act(arguments: &Arguments, out: &mut Output) -> Result<(), Error> {
    let folder = arguments.dir.as_deref().unwrap_or(Path::new("."));
    let place = || {
        Place::of(folder).map(|place| if arguments.world { place.shared() } else { moves::where_kept(place) })
    };
    let open = || Ok::<_, Error>(Audit::open(&place()?.journal_dir())?);
    let is_job_running = |id: &str| home::dir().is_ok_and(|home| marina_kit::is_running(&home, id));
    let written = match &arguments.action {
        Action::Log(options) => log(&open()?, options, out),
        Action::Show { seq } => show(&open()?, *seq, out),
        Action::Blob { .. } if std::io::stdout().is_terminal() => {
            return Err(Error::usage("A blob may not be text. Send it to a file with `>`."));
        }
        Action::Blob { sha256 } => out.write_all(&open()?.blob(sha256)?).map_err(audit::Error::Write),
        Action::Streams => {
            out.rows(audit::streams(&open()?)?.iter().map(rows::stream), "The journal is empty.")
        }
        Action::Stats => out.row(rows::stats(&audit::stats(&open()?)?)),
        Action::State { stream, at } => out.row(rows::state(audit::state(&open()?, stream, *at)?)),
        Action::Blame { path } => {
            let root = PathBuf::from(place()?.root);
            let file = within(&root, path).ok_or_else(|| not_a_file(path))?;
            let changes = audit::blame(&open()?, &file)?;
            if changes.is_empty() && root.join(&file).is_dir() {
                return Err(not_a_file(path));
            }
            out.rows(changes.iter().map(rows::blame), &format!("The journal records no change to {file}."))
        }
        Action::Uncertain => out.rows(
            audit::uncertain(&open()?, is_job_running)?.iter().map(rows::uncertain),
            "Every action has a known outcome.",
        ),
        Action::Verify { file: Some(file), head } => {
            out.row(rows::verified(&audit::verify_export(read(file)?, *head)?))
        }
        Action::Verify { file: None, head } => {
            let journal = open()?;
            out.row(rows::verified(&quietly(|| audit::verify(&journal, *head))?))
        }
        Action::Export => audit::export(&open()?, out),
        Action::Import { file } => {
            let (input, place) = (read(file)?, place()?);
            place.create()?;
            out.row(rows::imported(quietly(|| audit::import(&place.journal_dir(), input))?))
        }
        Action::Repair => {
            let dir = place()?.journal_dir();
            out.row(rows::repaired(&quietly(|| audit::repair(&dir))?))
        }
        Action::Redact { target, reason } => {
            let dir = place()?.journal_dir();
            let redacted = quietly(|| audit::redact(&dir, *target, reason.clone()))?;
            let described = redacted.records.iter().map(audit::describe).collect::<Result<Vec<_>, _>>()?;
            out.row(rows::redacted(&redacted, &described))
        }
        Action::Adopt { .. } if arguments.world => {
            return Err(Error::usage("The shared world belongs to no folder."));
        }
        Action::Adopt { former_path } => {
            let (from, replaced) = moves::adopt(&Place::of(folder)?, former_path)?;
            out.row(rows::adopted(&from, replaced.as_deref()))
        }
    };
    Ok(written?)
}

fn log(journal: &Audit, options: &Log, out: &mut Output) -> Result<(), audit::Error> {
    let (mut records, mut filter) = (journal.records(), options.filter());
    let (mut has_records, mut has_match) = (false, false);
    loop {
        for record in &mut records {
            let record = record?;
            has_records = true;
            if filter.admits(&record)? {
                has_match = true;
                out.row(rows::logged(&record, audit::describe(&record)?))?;
            }
        }
        if !options.follow {
            filter.finish()?;
            return if has_records && !has_match { out.note("No record matches.") } else { Ok(()) };
        }
        out.flush().map_err(audit::Error::Write)?;
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}

fn show(journal: &Audit, seq: u64, out: &mut Output) -> Result<(), audit::Error> {
    let record = audit::record(journal, seq)?;
    let blobs = record.blobs.iter().map(|hash| journal.blob(hash)).collect::<Result<Vec<_>, _>>();
    let blobs = blobs.map_err(|cause| JournalError::unreadable(seq, &cause))?;
    out.row(rows::shown(&record, audit::describe(&record)?, &blobs))
}

fn read(path: &Path) -> Result<BufReader<File>, Error> {
    File::open(path).map(BufReader::new).map_err(Error::file(path))
}

/// The path as events spell it. The file need not exist any more, so the disk is asked only whether
/// one of its folders is the project under another name.
fn within(root: &Path, path: &Path) -> Option<String> {
    let mut full = PathBuf::new();
    for part in root.join(path).components() {
        match part {
            Component::ParentDir => drop(full.pop()),
            part => full.push(part),
        }
    }
    let alias = || full.ancestors().find(|folder| folder.canonicalize().is_ok_and(|real| real == root));
    let inside = full.strip_prefix(root).ok().or_else(|| full.strip_prefix(alias()?).ok())?;
    (inside != Path::new("")).then(|| inside.to_string_lossy().into_owned())
}

fn not_a_file(path: &Path) -> Error {
    Error::Usage(format!("{} is not a file in the project folder.", path.display()))
}
