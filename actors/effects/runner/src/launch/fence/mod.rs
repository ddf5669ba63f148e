//! The fence around a project's commands: where they may write, and what is kept from them.

mod credentials;
mod denials;
mod partial;
mod path;
mod registries;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use marina_engine::project::check::Confined;
use marina_engine::project::shell::Access;
use marina_process::{Fence, Guarded, Strength};

pub(crate) use self::credentials::stand_in;
pub(crate) use self::denials::{denial_of_live_folder, explain};
pub(crate) use self::partial::hide_tokens;
pub(crate) use self::path::distrust;
pub(crate) use self::registries::variables;
use crate::Runner;
use crate::project::files::real;

const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
/// Files among the caches that a tool runs later, whatever the project. They are under the home folder.
const RUN_FROM_CACHES: [&str; 5] = [
    ".gradle/init.d",
    ".gradle/init.gradle",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".cache/pre-commit",
];

/// The operator's part of a fence.
#[derive(Clone, Debug)]
pub struct FenceSettings {
    /// Marina's home, as a real path.
    pub home: PathBuf,
    /// The world's journal is in it. For a throwaway world it lies outside Marina's home.
    pub state_dir: PathBuf,
    pub also_writable: Vec<PathBuf>,
}

/// A folder outside the project in which a toolchain keeps downloads or builds. None holds programs that a
/// shell would find.
pub(crate) struct Cache {
    /// The program that needs it.
    pub(crate) user: &'static str,
    /// The variable that moves it.
    pub(crate) variable: &'static str,
    /// The cache's place under the home folder otherwise, if it has one.
    pub(crate) usual: &'static str,
    /// The part of it that is writable.
    pub(crate) part: &'static str,
}

impl Cache {
    pub(crate) const USERS: Self = Self { user: "", variable: "XDG_CACHE_HOME", usual: ".cache", part: "" };

    pub(crate) fn path(&self) -> Option<PathBuf> {
        let named = env::var_os(self.variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let usual = || Some(env::home_dir()?.join(self.usual)).filter(|_| !self.usual.is_empty());
        Some(named.or_else(usual)?.join(self.part))
    }
}

impl FenceSettings {
    pub(crate) fn around(&self, runner: &Runner, caches: Vec<PathBuf>) -> Fence {
        let in_home = |path: &str| env::home_dir().map(|home| home.join(path));
        let mut fence = Fence {
            writable: self.writable(runner, caches),
            read_only: runner.replica.iter().map(|replica| replica.live_top.clone()).collect(),
            protected: RUN_FROM_CACHES.into_iter().filter_map(in_home).collect(),
            hidden: self.hidden(),
            replaced: credentials::settings_without_tokens(runner),
            opens_socket: Some(is_database),
            hosts: Arc::new(registries::hosts(&runner.hosts)),
            is_server: false,
        };
        fence.protected.extend(runner.guarded().paths().cloned());
        fence.protected.extend(path::temporary_folders());
        let Some(terms) = &runner.shell else { return fence };
        // What checks have built must not be swapped for something else.
        fence.writable.retain(|path| *path != runner.cache_dir);
        fence.protected.push(runner.cache_dir.clone());
        fence.protected.extend(terms.unsaved.iter().cloned());
        fence.replaced.extend(terms.stand_ins.iter().cloned());
        fence.read_only.extend(terms.readable.iter().cloned());
        fence.is_server = terms.is_job;
        if terms.access == Access::ReadOnly {
            fence
                .writable
                .retain(|path| !path.starts_with(&runner.workspace) && !self.also_writable.contains(path));
            fence.read_only.push(self.tree(runner));
        }
        fence
    }

    fn hidden(&self) -> Vec<PathBuf> {
        credentials::stores().chain([self.home.clone(), self.state_dir.clone()]).collect()
    }

    fn writable(&self, runner: &Runner, caches: Vec<PathBuf>) -> Vec<PathBuf> {
        let usual = TEMPORARY.iter().map(PathBuf::from).chain(caches).filter(|path| !self.holds_home(path));
        let mut writable = vec![runner.cache_dir.clone(), env::temp_dir()];
        let tree = self.tree(runner);
        if runner.shell.is_none() || tree == runner.workspace {
            writable.push(tree);
        } else {
            // No undo reaches above the workspace, so a shell gets only what builds and installs need there.
            let above = runner.workspace.ancestors().take_while(|folder| folder.starts_with(&tree));
            writable.extend(
                above.flat_map(|folder| ["target", "node_modules", ".venv"].map(|name| folder.join(name))),
            );
            writable.push(runner.workspace.clone());
        }
        writable.into_iter().chain(self.also_writable.iter().cloned()).chain(usual).collect()
    }

    /// Build tools write at the top of a repository, wherever in it they are started.
    fn tree(&self, runner: &Runner) -> PathBuf {
        let repository = repository_around(&runner.workspace).filter(|top| !self.holds_home(top));
        let top = runner.replica.as_ref().map(|replica| replica.top.as_path()).or(repository);
        top.unwrap_or(&runner.workspace).to_owned()
    }

    fn holds_home(&self, path: &Path) -> bool {
        self.home.starts_with(real(path))
    }

    pub(crate) fn describe(&self, runner: &Runner, caches: Vec<PathBuf>) -> Confined {
        let Strength::Partial { why, has_landlock } = Fence::strength().clone() else {
            return Confined::Wholly;
        };
        let exposing =
            self.writable(runner, caches).into_iter().find(|path| has_landlock && self.holds_home(path));
        Confined::Partly {
            why,
            has_landlock,
            home_exposed_by: exposing.map(|path| path.display().to_string()),
        }
    }
}

/// A repository of dotfiles, which holds the user's home, does not count.
fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists()).filter(|top| !holds_users_home(top))
}

fn holds_users_home(folder: &Path) -> bool {
    folder.parent().is_none() || env::home_dir().is_some_and(|home| home.starts_with(folder))
}

impl Runner {
    /// The fence for Git's filters, which may be the project's code. They read the repository's settings as they are,
    /// since some keep their key there, and so they may reach no host.
    pub fn filter_fence(&self) -> Option<Fence> {
        let (hidden, hosts) = (self.fence.as_ref()?.hidden(), Arc::new(registries::no_hosts()));
        let mut replaced = credentials::settings_without_tokens(self);
        replaced.retain(|(path, _)| !self.guarded().git_settings().any(|own| own == *path));
        Some(Fence { hidden, hosts, replaced, ..Fence::default() })
    }

    /// Nothing in a copy outlasts its checks, so nothing there is guarded.
    pub(crate) fn guarded(&self) -> &Guarded {
        self.guarded.get_or_init(|| {
            if self.replica.is_none() { Guarded::of(&self.workspace) } else { Guarded::default() }
        })
    }
}

/// Tests reach a local database by its socket as often as by its port. The last two look up users.
fn is_database(socket: &Path) -> bool {
    pattern!(r"(?i)PGSQL|mysql|mariadb|redis|mongodb|memcached|/sss/|/userdb/")
        .is_match(&socket.to_string_lossy())
}
