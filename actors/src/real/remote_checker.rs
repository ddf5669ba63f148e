//! Remote verification from the checker's side. It has no world and no journal: Temporal's history is its intent.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use marina_engine::base::refusal::{Refusal, RemoteFault};
use marina_engine::base::text::names;
use marina_engine::evidence::borrowing::Lending;
use marina_engine::evidence::remote::{Job, Obstacle, Receipt};
use marina_engine::isolation::container::{Placement, Policy};
use marina_engine::project::check::{Exit, Ran};
use marina_engine::project::source::Capture;
use marina_workspace::{Error, Parcel};

use super::folder::HostFolder;
use super::{Settings, refused};
use crate::real::kept::places::user_cache;
use crate::runtime::registry::workspace_key;
use crate::runtime::seams::{Cancel, Folder};

const ADVICE: &str = "Nothing that is installed at the sender travels. Start the worker with the project's \
    dependencies: in an environment that VIRTUAL_ENV names, or in the image that MARINA_CODE_CONTAINER_IMAGE names. \
    For Node.js, `dependencies:auto` installs them from the lockfile.";

pub struct RemoteChecker {
    name: String,
    settings: Settings,
    trees: String,
    placement: Placement,
    /// Holds a repository for each project. Checks read its objects, so it is not under Marina's home.
    repositories: PathBuf,
    /// Copies and caches are kept by name, so two checkers must not share one.
    _lock: File,
}

impl RemoteChecker {
    pub fn new(name: String, settings: Settings, policy: &Policy) -> Result<Self, Refusal> {
        let trees = settings.temporal.trees.clone().ok_or(RemoteFault::NoTrees)?;
        let repositories = user_cache().unwrap_or(settings.state_dir.clone()).join("trees").join(&name);
        fs::create_dir_all(&repositories).map_err(unwritable(&repositories))?;
        let lock = File::create(repositories.join("lock")).map_err(unwritable(&repositories))?;
        let taken =
            format!("A worker named {name} is running on this machine. Give this one another --name.");
        lock.try_lock().map_err(|_| Refusal::Declined(taken))?;
        let repositories = repositories.canonicalize().map_err(unwritable(&repositories))?;
        Ok(Self { name, settings, trees, placement: policy.place(None), repositories, _lock: lock })
    }

    /// `report` gets a line for each step. After `stop` it finishes the job in hand.
    pub async fn serve(
        self,
        queue: &str,
        report: fn(&str),
        stop: impl Future<Output = ()>,
    ) -> Result<(), Refusal> {
        let (server, name) = (self.settings.temporal.server(), self.name.clone());
        let ready = format!("Worker {name} serves the queue {queue}. Checks run {}.", self.placement);
        let work = move |job: &Job, cancel: &Cancel| {
            report(&format!("{}: checking the tree {}", job.request, job.tree));
            let mut receipt = Receipt::empty(self.name.clone());
            receipt.obstacle = self.check(job, cancel, &mut receipt).err().map(|why| Obstacle::of(&why));
            let end = if cancel.is_cancelled() { "called off" } else { "answered" };
            report(&format!("{}: {end}", job.request));
            receipt
        };
        marina_temporal::serve(&server, (&name, queue), work, || report(&ready), stop)
            .await
            .map_err(Refusal::Broken)
    }

    fn check(&self, job: &Job, cancel: &Cancel, receipt: &mut Receipt) -> Result<(), Refusal> {
        if !Path::new(&job.subfolder).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Refusal::Broken("the job's folder is outside its tree".to_owned()));
        }
        let root = self.repositories.join(workspace_key(&job.project));
        fs::create_dir_all(&root).map_err(unwritable(&root))?;
        let repository = root.display().to_string();
        let folder = Arc::new(HostFolder::new(&repository, &self.settings));
        folder.sites().sweep()?;
        let parcel = Parcel { remote: &self.trees, name: &job.request.0, cancel };
        folder.workspace.fetch_tree(&job.tree, parcel).map_err(refused)?;
        receipt.tree = Some(job.tree.clone());

        let capture =
            Capture { tree: job.tree.clone(), base: None, repository, subfolder: job.subfolder.clone() };
        let (folder, nothing) = (folder.placed_at(&self.placement, Vec::new()), Lending::default());
        let site = folder.lay_out_candidate(&capture, &nothing, cancel, |error| match error {
            Error::ChangedLfsFile(path) => Error::NotTransferred(path),
            other => other,
        })?;
        if job.options.dependencies.installs() {
            receipt.installation = site.install(job.options.dependencies, cancel)?;
            receipt.installation.iter().try_for_each(|installation| installation.require_success())?;
        }
        receipt.plan = site.plan(&job.recipe.0, &job.changed, job.options, cancel)?;
        for check in &receipt.plan.checks {
            let mut ran = site.run(check, cancel);
            let is_own = |module: &str| is_in_project(module, &site.directory(), &job.changed);
            if let Some(lack) = lack(&ran, is_own) {
                ran.exit = Exit::Missing { reason: format!("On the worker {}: {lack} {ADVICE}", self.name) };
            }
            receipt.results.push(ran);
            if receipt.results.iter().any(|ran| ran.exit.halts()) {
                break;
            }
        }
        receipt.altered = site.successor()?.map(|(_, paths)| paths).unwrap_or_default();
        Ok(())
    }
}

/// What the worker lacks, if that is all that went wrong. A module of the project's own that cannot be imported
/// is a failure of the project's.
fn lack(ran: &Ran, is_own: impl Fn(&str) -> bool) -> Option<String> {
    match &ran.exit {
        Exit::Missing { reason } => {
            return reason.split_inclusive(". ").next().map(|what| what.trim().to_owned());
        }
        Exit::Code(1..) => {}
        _ => return None,
    }
    // Pytest says this of an option that belongs to a plugin.
    let unknown = ran.output.lines().find_map(|line| line.split_once("error: unrecognized arguments: "));
    if let (Exit::Code(4), Some((_, options))) = (&ran.exit, unknown) {
        return Some(format!("Pytest lacks the plugin for `{}`.", options.trim()));
    }
    let module = |line: &'_ str| {
        let quoted =
            line.trim_start_matches(['E', ' ']).strip_prefix("ModuleNotFoundError: No module named '")?;
        quoted.split(['.', '\'']).next().map(str::to_owned)
    };
    let absent: Vec<String> = ran.output.lines().filter_map(module).collect();
    let modules: BTreeSet<&String> = absent.iter().collect();
    let explains_all = absent.len() as u64 >= ran.tests.map_or(0, |tests| tests.failed).max(1);
    (explains_all && !modules.iter().any(|module| is_own(module)))
        .then(|| format!("Python lacks {}.", names(modules)))
}

/// `changed` has the files that the change deleted.
fn is_in_project(module: &str, copy: &str, changed: &[String]) -> bool {
    // A file inside a package, such as `shop/celery.py`, is imported under that package's name.
    let is_named = |place: &Path| {
        place.file_stem().is_some_and(|stem| stem == module) && !place.with_file_name("__init__.py").exists()
    };
    let present = ignore::WalkBuilder::new(copy).standard_filters(false).build().flatten();
    let files =
        present.map(ignore::DirEntry::into_path).chain(changed.iter().map(|path| Path::new(copy).join(path)));
    let mut python = files.filter(|path| path.extension().is_some_and(|ending| ending == "py"));
    python.any(|path| path.ancestors().take_while(|place| *place != Path::new(copy)).any(is_named))
}

fn unwritable(folder: &Path) -> impl Fn(std::io::Error) -> Refusal {
    move |cause| Refusal::Broken(format!("Cannot write in {}: {cause}.", folder.display()))
}
