//! The commands that run in the background, and what they have printed. None outlasts Marina.

use std::collections::BTreeMap;
use std::sync::Arc;

use marina_engine::base::ids::{AttemptId, SessionId};
use marina_engine::base::limits;
use marina_engine::base::refusal::{FenceFault, Refusal};
use marina_engine::project::check::Exit;
use marina_engine::project::shell::Shell;
use marina_engine::verb::JobView;
use marina_process::HeadAndTail;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

const UNREAD_BYTES: usize = 24 << 10;

#[derive(Default)]
pub(crate) struct Jobs {
    /// The latest of each session, oldest first.
    all: Mutex<BTreeMap<SessionId, Vec<Arc<Job>>>>,
}

pub(crate) struct Job {
    pub(crate) number: u64,
    pub(crate) shell: Shell,
    /// The attempt that it works for, and ends with.
    pub(crate) attempt: Option<AttemptId>,
    pub(crate) output: Arc<Output>,
    pub(crate) stop: CancellationToken,
    pub(crate) exit: watch::Sender<Option<Exit>>,
}

/// What a command has printed and nobody has taken yet.
pub(crate) struct Output {
    unread: Mutex<HeadAndTail>,
    grown: Notify,
}

impl Jobs {
    pub(crate) fn require_room(&self, session: &SessionId) -> Result<(), Refusal> {
        let running = self.of(session).iter().filter(|job| job.is_running()).count();
        Refusal::unless_room(running, limits::JOBS, "background jobs running in this session")
    }

    pub(crate) fn add(&self, session: &SessionId, shell: Shell, attempt: Option<AttemptId>) -> Arc<Job> {
        let mut all = self.all.lock();
        let own = all.entry(session.clone()).or_default();
        let number = own.last().map_or(1, |last| last.number + 1);
        own.retain(|job| job.is_running() || job.number + limits::LISTED_ROWS as u64 > number);
        let (output, stop, exit) = Default::default();
        let job = Arc::new(Job { number, shell, attempt, output, stop, exit });
        own.push(job.clone());
        job
    }

    pub(crate) fn of(&self, session: &SessionId) -> Vec<Arc<Job>> {
        self.all.lock().get(session).cloned().unwrap_or_default()
    }

    pub(crate) fn find(&self, session: &SessionId, number: u64) -> Result<Arc<Job>, Refusal> {
        Ok(self
            .of(session)
            .into_iter()
            .find(|job| job.number == number)
            .ok_or(FenceFault::UnknownJob(number))?)
    }

    /// Returns once the attempt's jobs have ended.
    pub(crate) async fn end(&self, session: &SessionId, attempt: &AttemptId) {
        let own: Vec<_> =
            self.of(session).into_iter().filter(|job| job.attempt.as_ref() == Some(attempt)).collect();
        own.iter().for_each(|job| job.stop.cancel());
        for job in own {
            job.ended().await;
        }
    }
}

impl Job {
    fn is_running(&self) -> bool {
        self.exit.borrow().is_none()
    }

    pub(crate) async fn ended(&self) {
        drop(self.exit.subscribe().wait_for(Option::is_some).await);
    }

    pub(crate) fn view(&self) -> JobView {
        JobView::of(self.number, &self.shell, self.exit.borrow().as_ref())
    }
}

impl Default for Output {
    fn default() -> Self {
        Self { unread: Mutex::new(HeadAndTail::new(UNREAD_BYTES)), grown: Notify::new() }
    }
}

impl Output {
    pub(crate) fn push(&self, chunk: &[u8]) {
        self.unread.lock().push(chunk);
        self.grown.notify_one();
    }

    pub(crate) fn take(&self) -> String {
        let unread = std::mem::replace(&mut *self.unread.lock(), HeadAndTail::new(UNREAD_BYTES));
        String::from_utf8_lossy(&unread.into_bytes()).into_owned()
    }

    pub(crate) async fn grown(&self) {
        self.grown.notified().await;
    }
}
