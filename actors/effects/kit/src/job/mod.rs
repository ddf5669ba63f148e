//! One call of a Kit: what is refused comes first, then the intent, the container, its removal and the outcome.

mod caller;
mod container;
mod event;
mod guidance;
mod lending;
mod streams;
mod supervisor;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use marina_engine::base::text::headline;
use marina_engine::isolation::kit::job::{Command, Ending, Intent, JobOutcome};
use marina_engine::isolation::kit::{Credential, JOB_DEPTH, KitName, Limits, SessionRequest};
use marina_process::{Guarded, SHORTEST_SECRET_BYTES, Watch};

pub use self::caller::Caller;
use crate::image::Image;
use crate::report::Report;
use crate::slots::Slot;
use crate::split::Split;
use crate::{Error, Kits, Project, Secrets};

const RECORDED_CHARS: usize = 2000;

/// What a Kit's program is called with.
#[derive(Default)]
pub struct Invocation {
    pub session: SessionRequest,
    pub arguments: Vec<OsString>,
}

struct JobRequest<'a> {
    kit: &'a KitName,
    invocation: &'a Invocation,
    project: &'a Project,
    /// Where it starts, in the container.
    directory: &'a Path,
    is_split: bool,
    parent: Option<&'a Job<'a>>,
}

/// A request that nothing stands in the way of.
struct Job<'a> {
    kits: &'a Kits,
    request: &'a JobRequest<'a>,
    slot: &'a Slot,
    depth: usize,
    image: Image,
    /// The words for the session that is asked for, and then the caller's own.
    arguments: Vec<OsString>,
    limits: Limits,
    /// Each credential with its secret.
    credentials: Vec<(Credential, String)>,
    /// What is mounted at the project's path.
    files: PathBuf,
}

impl Kits {
    pub fn run(
        &self,
        kit: &KitName,
        invocation: &Invocation,
        project: &Project,
        is_split: bool,
        caller: Caller,
    ) -> Report {
        let swept = self.reset(None).unwrap_or_default().into_iter();
        let request =
            JobRequest { kit, invocation, project, directory: &project.root, is_split, parent: None };
        let mut report = self.start(&request, caller).unwrap_or_else(Report::from);
        report.notices.extend(swept.map(|swept| swept.unwrap_or_else(|error| error.to_string())));
        report
    }

    fn start(&self, request: &JobRequest, caller: Caller) -> Result<Report, Error> {
        let (kit, Project { root, state_dir }) = (request.kit, request.project);
        let depth = request.parent.map_or(1, |parent| parent.depth + 1);
        if depth > JOB_DEPTH {
            return Err(Error::TooDeep);
        }
        let origin = self.origin(kit)?;
        container::require_mountable(root, &self.home)?;
        self.require_unexposed(&origin, Some(root))?;
        let secrets = Secrets::of(&self.home).read()?;
        let mut image = self.image(kit, &origin, &|service| secrets.contains_key(service))?;
        let for_session = image.grants.sessions.words(&request.invocation.session);
        let for_session = for_session.map_err(|verb| Error::NoSessionVerb { kit: kit.clone(), verb })?;
        let arguments: Vec<OsString> =
            for_session.into_iter().map(Into::into).chain(request.invocation.arguments.clone()).collect();
        if image.entrypoint.is_empty() && image.command.is_empty() && arguments.is_empty() {
            return Err(Error::NothingToRun(kit.clone()));
        }
        let limits = image.grants.limits(self.limits);
        let limits = limits.map_err(|fault| Error::Descriptor { kit: kit.to_string(), fault })?;
        let credentials = bind(kit, &mut image, &secrets)?;

        let slot = self.take_slot(kit, state_dir)?;
        let files = request.parent.map_or(root, |parent| &parent.files).clone();
        let job =
            Job { kits: self, request, slot: &slot, depth, image, arguments, limits, credentials, files };
        let mask = |text: &str| masked(text, secrets.values().chain(&self.withheld));
        if let Err(why) = (self.log)(state_dir, &slot.id, Command::Begin(job.intent(mask))) {
            self.release(slot);
            return Err(Error::Journal(why));
        }
        let watch = (!request.is_split && request.parent.is_none()).then(|| Guarded::of(root).watch(true));
        let mut outcome = job.perform(caller);
        outcome.blocked.iter_mut().for_each(|host| *host = mask(host));
        let (mut report, is_removed) = (Report::of(&outcome, limits), outcome.is_removed);
        report.notices.extend(watch.into_iter().flat_map(Watch::put_back));
        match (self.log)(state_dir, &slot.id, Command::End(outcome)) {
            Ok(()) if is_removed => self.release(slot),
            Ok(()) => {}
            Err(why) => report.notices.push(format!("The job ran, but its outcome was not recorded. {why}")),
        }
        Ok(report)
    }
}

impl Job<'_> {
    fn intent(&self, mask: impl Fn(&str) -> String) -> Intent {
        let JobRequest { kit, is_split, parent, .. } = self.request;
        let line = shell_words::join(self.arguments.iter().map(|word| mask(&word.to_string_lossy())));
        Intent {
            kit: kit.to_string(),
            image: self.image.id.clone(),
            arguments: headline(&line.replace('\n', "\\n"), RECORDED_CHARS),
            parent: parent.map(|parent| parent.slot.id.clone()),
            is_split: *is_split,
            hosts: self.image.grants.network.allowed.iter().map(ToString::to_string).collect(),
            services: self.credentials.iter().map(|(credential, _)| credential.service.clone()).collect(),
            skipped: self.image.grants.skipped.clone(),
        }
    }

    fn perform(mut self, caller: Caller) -> JobOutcome {
        let unstarted = |error: Error| JobOutcome {
            is_removed: true,
            ..JobOutcome::of(Ending::Failed(error.to_string()))
        };
        let split = match self.request.is_split.then(|| Split::of(self.request.project, &self.slot.id)) {
            Some(Err(error)) => return unstarted(error),
            split => split.and_then(Result::ok),
        };
        self.files = split.as_ref().map_or(self.files, Split::copy);
        let mut outcome = supervisor::run(&self, caller).unwrap_or_else(unstarted);
        match split.map(Split::finish) {
            Some(Ok(patch)) => outcome.patch = Some(patch),
            Some(Err(why)) => outcome.ending = Ending::Failed(why),
            None => {}
        }
        outcome
    }
}

/// An optional credential that has no secret is noted among what the job does not get.
fn bind(
    kit: &KitName,
    image: &mut Image,
    secrets: &BTreeMap<String, String>,
) -> Result<Vec<(Credential, String)>, Error> {
    let mut bound = Vec::new();
    for credential in &image.grants.credentials {
        let service = credential.service.clone();
        match secrets.get(&service) {
            Some(secret) => bound.push((credential.clone(), secret.clone())),
            None if credential.is_optional => image.grants.skipped.push(format!("the secret {service}")),
            None => return Err(Error::NeedsSecret { kit: kit.clone(), service }),
        }
    }
    Ok(bound)
}

fn masked<'a>(text: &str, secrets: impl Iterator<Item = &'a String>) -> String {
    let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET_BYTES);
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
}
