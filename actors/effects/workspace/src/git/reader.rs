//! Reads objects through `git cat-file` processes that stay for a moment. A submission asks dozens of small questions
//! in a row, and starting Git costs far more than any of the answers.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Git;
use crate::Error;
use crate::limits::{CHUNK_BYTES, MAX_GIT_OUTPUT_BYTES};

/// A process goes on seeing the packs that it has opened, also after `git gc` has removed them.
const LIFETIME: Duration = Duration::from_secs(1);

static IDLE: Mutex<Vec<Reader>> = Mutex::new(Vec::new());

/// Git ends when this is dropped, since its input ends.
struct Reader {
    git_dir: PathBuf,
    started: Instant,
    input: PipeWriter,
    output: BufReader<PipeReader>,
    process: JoinHandle<Result<(), Error>>,
}

/// Whether the Git directory has each of the objects.
pub(super) fn has(git_dir: &Path, names: &[impl ToString]) -> Result<Vec<bool>, Error> {
    ask(git_dir, "info", names, |output| Ok(size_of_next(output)?.is_some()))
}

/// What `take` makes of each object's bytes, or `None` for an object that is missing. `take` must read them all.
pub(super) fn read<T>(
    git_dir: &Path,
    names: &[impl ToString],
    mut take: impl FnMut(&mut dyn Read) -> io::Result<T>,
) -> Result<Vec<Option<T>>, Error> {
    ask(git_dir, "contents", names, |output| {
        let Some(size) = size_of_next(output)? else { return Ok(None) };
        let taken = take(&mut output.take(size))?;
        // A newline follows the bytes, and so shows that none is lacking.
        output.read_exact(&mut [0]).map(|()| Some(taken))
    })
}

pub(super) fn load(git_dir: &Path, names: &[impl ToString]) -> Result<Vec<Option<Vec<u8>>>, Error> {
    let mut room = MAX_GIT_OUTPUT_BYTES;
    read(git_dir, names, |content| {
        let mut bytes = Vec::new();
        content.take(room as u64 + 1).read_to_end(&mut bytes)?;
        room = room.checked_sub(bytes.len()).ok_or_else(|| {
            io::Error::other(format!("those asked for are over {} MiB", MAX_GIT_OUTPUT_BYTES >> 20))
        })?;
        Ok(bytes)
    })
}

fn size_of_next(output: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut line = String::new();
    output.read_line(&mut line)?;
    match line.trim_end().rsplit(' ').next().unwrap_or_default() {
        "missing" => Ok(None),
        size => size.parse().map(Some).map_err(io::Error::other),
    }
}

fn ask<T>(
    git_dir: &Path,
    command: &str,
    names: &[impl ToString],
    mut answer: impl FnMut(&mut BufReader<PipeReader>) -> io::Result<T>,
) -> Result<Vec<T>, Error> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let failed = Error::io("read the objects of", git_dir);
    let idle = IDLE.lock().extract_if(.., |reader| reader.git_dir == git_dir && reader.is_fresh()).next();
    let mut reader = idle.map_or_else(|| Reader::start(git_dir), Ok).map_err(failed)?;
    // Git answers nothing before the `flush`, so neither pipe can fill while the other waits.
    let questions: String = names.iter().map(|name| format!("{command} {}\n", name.to_string())).collect();
    let asked = reader.input.write_all((questions + "flush\n").as_bytes());
    match asked.and_then(|()| names.iter().map(|_| answer(&mut reader.output)).collect()) {
        Ok(answers) => {
            let mut idle = IDLE.lock();
            idle.extend(Some(reader).filter(Reader::is_fresh));
            Ok(answers)
        }
        Err(cause) => {
            let Reader { input, mut output, process, .. } = reader;
            drop(input);
            drop(io::copy(&mut output, &mut io::sink()));
            Err(process.join().ok().and_then(Result::err).unwrap_or(failed(cause)))
        }
    }
}

impl Reader {
    fn start(git_dir: &Path) -> io::Result<Self> {
        let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
        // It works in `/`, so that it keeps no folder of the project in use.
        let git = Git::with_options(
            Path::new("/"),
            ["--git-dir".into(), std::path::absolute(git_dir)?.into()],
            "cat-file",
        )
        .args(["--batch-command=%(objecttype) %(objectsize)", "--buffer"]);
        let started = Instant::now();
        let process = thread::Builder::new().spawn(move || git.connect(stdin.into(), stdout.into()))?;
        thread::Builder::new().spawn(|| {
            thread::sleep(LIFETIME);
            IDLE.lock().retain(Self::is_fresh);
        })?;
        let output = BufReader::with_capacity(CHUNK_BYTES, output);
        Ok(Self { git_dir: git_dir.to_owned(), started, input, output, process })
    }

    fn is_fresh(&self) -> bool {
        self.started.elapsed() < LIFETIME && !self.process.is_finished()
    }
}
