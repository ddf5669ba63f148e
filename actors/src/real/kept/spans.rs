//! When attempts' commands ran in a folder. A file's change time then tells which kind of command changed it last.
//!
//! Installed packages are too large to save or hash around each command, and this needs neither.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::limits::SHELL_TIME_MS;
use marina_engine::project::shell::Shell;
use marina_runner::Tooling;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::installed::{self, File, Install, changed};
use crate::runtime::registry::workspace_key;

const KEPT_SPANS: usize = 300;
const KEPT_NAMES: usize = 100;
/// A file's times come from a clock that lags by up to this.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// Held from a file's reading to its writing, since a job may end while a command starts.
static UPDATING: Mutex<()> = Mutex::new(());

/// It lies in Marina's home, since a run with a throwaway journal must both see it and add to it.
#[derive(Clone)]
pub(crate) struct SpansFile(PathBuf);

/// Times count from 1970.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Span {
    from: Duration,
    to: Duration,
    is_job: bool,
    has_tool: bool,
    /// It has something in it beside package managers and build tools.
    can_edit: bool,
    /// When its last install ended, or `from` without one. `None` until that has been looked up.
    installs_until: Option<Duration>,
    /// Hashes of the words in a line that both builds and can edit.
    names: BTreeSet<String>,
}

impl Span {
    fn holds(&self, time: Duration) -> bool {
        self.from < time && time <= self.to
    }

    fn lacks_install_time(&self) -> bool {
        self.can_edit && self.installs_until.is_none() && self.to <= now()
    }
}

impl SpansFile {
    pub(crate) fn new(marina_home: &Path, root: &str) -> Self {
        Self(marina_home.join("command-times").join(workspace_key(root)))
    }

    /// A command that a crash cuts short is taken to have run for its whole time limit.
    pub(crate) fn around<T>(
        &self,
        shell: &Shell,
        packages: impl Fn() -> Vec<PathBuf>,
        command: impl FnOnce() -> T,
    ) -> T {
        let (tooling, line) = (Tooling::of(shell), shell.check.to_string());
        let has_tool = tooling != Tooling::None;
        if has_tool {
            self.note_installs(&packages);
        }
        let words = line.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        let names = words
            .filter(|word| tooling == Tooling::Part && !word.is_empty())
            .map(workspace_key)
            .take(KEPT_NAMES)
            .collect();
        let from = now() - CLOCK_TICK;
        let to = from + Duration::from_millis(shell.check.budget_ms.unwrap_or(SHELL_TIME_MS));
        let open = Span {
            from,
            to,
            is_job: shell.is_job,
            has_tool,
            can_edit: tooling != Tooling::All,
            installs_until: None,
            names,
        };
        self.update(|spans| spans.push(open));
        let result = command();
        self.update(|spans| {
            spans.iter_mut().filter(|span| span.from == from).for_each(|span| span.to = now())
        });
        if tooling == Tooling::Part {
            self.note_installs(&packages);
        }
        result
    }

    /// It walks the packages, so it is put off until the next install could overwrite what the last one left.
    fn note_installs(&self, packages: &impl Fn() -> Vec<PathBuf>) {
        if self.read().iter().any(Span::lacks_install_time) {
            let times = installed::record_times(&packages());
            self.update(|spans| {
                for span in spans.iter_mut().filter(|span| span.lacks_install_time()) {
                    let own = times.iter().copied().filter(|time| span.holds(*time));
                    span.installs_until = Some(own.fold(span.from, Duration::max));
                }
            });
        }
    }

    pub(crate) fn edited_by_hand(&self, packages: impl Fn() -> Vec<PathBuf>) -> Vec<PathBuf> {
        self.note_installs(&packages);
        let (editing, tools): (Vec<_>, Vec<_>) = self.read().into_iter().partition(|span| span.can_edit);
        let files = &if editing.is_empty() { Vec::new() } else { installed::files(&packages()) };
        let installs: Vec<_> =
            editing.iter().map(|span| LazyCell::new(move || Install::since(span.from, files))).collect();
        let is_by_hand = |file: &File, time: Duration| {
            let mut during = editing.iter().zip(&installs).filter(|(span, _)| span.holds(time)).peekable();
            // A job runs beside other commands, so it excuses nothing.
            during.peek().is_some()
                && !tools.iter().any(|span| span.holds(time) && !span.is_job)
                && !during.any(|(span, install)| {
                    Some(time) <= span.installs_until && install.can_have_written(&file.path)
                })
        };
        let is_edited = |file: &&File| {
            let own = &file.metadata;
            // A new link to a file, as from another project's install, sets its change time too.
            let written = Duration::new(own.mtime().unsigned_abs(), own.mtime_nsec() as u32);
            is_by_hand(file, changed(own)) && (own.nlink() == 1 || is_by_hand(file, written))
        };
        files.iter().filter(is_edited).map(|file| file.path.clone()).collect()
    }

    /// Whether a build or an install changed it last, and no command that names it or that ran beside a job.
    pub(crate) fn is_made_by_tool(&self, file: &Path) -> bool {
        let name = workspace_key(&file.file_name().unwrap_or_default().to_string_lossy());
        let last = file
            .symlink_metadata()
            .ok()
            .and_then(|own| self.read().into_iter().rfind(|span| span.holds(changed(&own))));
        last.is_some_and(|span| span.has_tool && !span.names.contains(&name))
    }

    /// Whether it came to be during a command that began after `since`.
    pub(crate) fn is_created_since(&self, since: Timestamp, file: &Path) -> bool {
        let since = Duration::from_millis(since.0.unsigned_abs());
        let born = file.symlink_metadata().and_then(|own| own.created()).ok();
        born.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).is_some_and(|born| {
            born > since && self.read().iter().any(|span| !span.is_job && span.holds(born))
        })
    }

    pub(crate) fn forget(&self) {
        drop(fs::remove_file(&self.0));
    }

    fn read(&self) -> Vec<Span> {
        fs::read(&self.0).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn update(&self, change: impl FnOnce(&mut Vec<Span>)) {
        let (_updating, mut spans, draft) = (UPDATING.lock(), self.read(), self.0.with_extension("new"));
        change(&mut spans);
        let write = || {
            self.0.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&draft, serde_json::to_vec(&spans[spans.len().saturating_sub(KEPT_SPANS)..])?)?;
            fs::rename(&draft, &self.0)
        };
        if let Err(why) = write() {
            tracing::warn!(%why, "a command's time was not recorded");
        }
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or(CLOCK_TICK)
}
