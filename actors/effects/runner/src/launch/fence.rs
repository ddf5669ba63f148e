//! Where a check may write: its working tree, temporary space, and its tools' caches.

use std::env;
use std::path::{Path, PathBuf};

use marina_engine::base::text::headline;
use marina_engine::project::check::Confined;
use marina_process::Confinement;

use crate::Runner;
use crate::project::files::real;

const DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const MAX_QUOTED_CHARS: usize = 300;
const DENIALS: [&str; 5] =
    ["Permission denied", "permission denied", "EACCES", "PermissionDenied", "Invalid cross-device link"];

/// The operator's part of a confinement.
#[derive(Clone, Debug)]
pub struct Fence {
    /// Marina's home, as a real path.
    pub hidden: PathBuf,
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

impl Fence {
    pub(crate) fn around(&self, runner: &Runner, caches: Vec<PathBuf>) -> Confinement {
        let holds_no_secrets = |path: &PathBuf| !self.hidden.starts_with(real(path));
        // Build tools write at the top of a repository, wherever in it they are started.
        let repository =
            runner.workspace.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let repository =
            repository.filter(|top| holds_no_secrets(top) && Some(top) != env::home_dir().as_ref());
        let copy = runner.replica.as_ref().map(|replica| replica.top.clone());
        let tree = copy.or(repository).unwrap_or(runner.workspace.clone());
        let usual = TEMPORARY.iter().map(PathBuf::from).chain(caches).filter(holds_no_secrets);
        let needed = [tree, runner.cache_dir.clone(), env::temp_dir()]
            .into_iter()
            .chain(self.also_writable.iter().cloned());
        Confinement {
            writable: needed.chain(usual).chain(DEVICES.map(PathBuf::from)).collect(),
            read_only: runner.replica.iter().map(|replica| replica.live_top.clone()).collect(),
            hidden: self.hidden.clone(),
        }
    }

    pub(crate) fn describe(&self, runner: &Runner, caches: Vec<PathBuf>) -> Confined {
        if !Confinement::is_supported() {
            return Confined::Unsupported;
        }
        let exposing =
            self.around(runner, caches).writable.into_iter().find(|path| self.hidden.starts_with(real(path)));
        Confined::On { home_exposed_by: exposing.map(|path| path.display().to_string()) }
    }
}

/// What to add to the output of a confined command that failed.
pub(crate) fn hint(output: &str) -> Option<&'static str> {
    DENIALS.iter().any(|denial| output.contains(denial)).then_some(
        "\n[marina: confinement may have denied this. MARINA_CODE_WRITABLE_PATHS adds a folder, and MARINA_CODE_CONFINE=0 turns it off.]\n",
    )
}

/// Why a copy's check counts as not run, if it failed as it tried to write to the live folder. A proof still
/// needs the outcomes of its other tests.
pub(crate) fn denial_of_live_folder(runner: &Runner, output: &str) -> Option<String> {
    let live = format!("{}/", runner.replica.as_ref().filter(|_| !runner.is_proof())?.live_top.display());
    let line = output
        .lines()
        .find(|line| line.contains(&live) && DENIALS.iter().any(|denial| line.contains(denial)))?;
    let line = headline(line.trim(), MAX_QUOTED_CHARS);
    Some(format!("It tried to write to the live folder, which is read-only for a copy: {line}"))
}
