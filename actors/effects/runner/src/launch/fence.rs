//! Where a check may write: its working tree, temporary space, and its tools' caches.

use std::path::{Path, PathBuf};
use std::{env, fs};

use marina_engine::check::Confined;
use marina_process::Confinement;

use crate::Runner;
use crate::files::{read_toml, real};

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
/// The program that needs a cache, the variable that moves it, its place under the home folder
/// otherwise, and the part of it that is writable. None holds programs that a shell would find.
const CACHES: [(&str, &str, &str, &str); 14] = [
    ("", "XDG_CACHE_HOME", ".cache", ""),
    ("cargo", "CARGO_HOME", ".cargo", "registry"),
    ("cargo", "CARGO_HOME", ".cargo", "git"),
    ("cargo", "CARGO_TARGET_DIR", "", ""),
    ("cargo", "CARGO_BUILD_TARGET_DIR", "", ""),
    ("go", "GOPATH", "go", "pkg"),
    ("go", "GOMODCACHE", "", ""),
    ("go", "GOCACHE", "", ""),
    ("npm", "npm_config_cache", ".npm", ""),
    ("pnpm", "XDG_DATA_HOME", ".local/share", "pnpm/store"),
    ("yarn", "", ".yarn", "berry"),
    ("bun", "BUN_INSTALL", ".bun", "install/cache"),
    ("mvn", "", ".m2", ""),
    ("gradle", "GRADLE_USER_HOME", ".gradle", ""),
];
/// Cargo's locks and its record of use, which lie beside its programs and its credentials.
const CARGO_FILES: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];
const DENIALS: [&str; 5] =
    ["Permission denied", "permission denied", "EACCES", "PermissionDenied", "Invalid cross-device link"];

/// The operator's part of a confinement.
#[derive(Clone, Debug)]
pub struct Fence {
    /// Marina's home, as a real path.
    pub hidden: PathBuf,
    pub also_writable: Vec<PathBuf>,
}

impl Fence {
    pub(crate) fn around(&self, runner: &Runner, program: &str) -> Confinement {
        let holds_no_secrets = |path: &PathBuf| !self.hidden.starts_with(real(path));
        // Build tools write at the top of a repository, wherever in it they are started.
        let repository =
            runner.root.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let repository =
            repository.filter(|top| holds_no_secrets(top) && Some(top) != env::home_dir().as_ref());
        let tree = runner
            .replica
            .as_ref()
            .map(|replica| replica.top.clone())
            .or(repository)
            .unwrap_or(runner.root.clone());
        // A copy borrows these, and tools keep their caches in them.
        let borrowed = runner.live_root().ancestors().map(|folder| folder.join("node_modules"));
        let usual = TEMPORARY
            .iter()
            .map(PathBuf::from)
            .chain(caches(program))
            .chain(borrowed)
            .filter(holds_no_secrets);
        let needed = [tree, runner.cache_dir.clone(), env::temp_dir()]
            .into_iter()
            .chain(self.also_writable.iter().cloned());
        Confinement {
            writable: needed.chain(usual).chain(DEVICES.map(PathBuf::from)).collect(),
            hidden: self.hidden.clone(),
        }
    }

    pub(crate) fn describe(&self, runner: &Runner) -> Confined {
        if !Confinement::is_supported() {
            return Confined::Unsupported;
        }
        let exposing =
            self.around(runner, "").writable.into_iter().find(|path| self.hidden.starts_with(real(path)));
        Confined::On { home_exposed_by: exposing.map(|path| path.display().to_string()) }
    }
}

/// A confined program could not make its own cache, so that is made for it. With no program, none is.
fn caches(program: &str) -> Vec<PathBuf> {
    let place = |variable: &str, usual: &str| {
        let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        named.or_else(|| Some(env::home_dir()?.join(usual)).filter(|_| !usual.is_empty()))
    };
    let cargo_home = place("CARGO_HOME", ".cargo");
    let listed = CACHES
        .iter()
        .filter_map(|(user, variable, usual, part)| Some((*user, place(variable, usual)?.join(part))));
    let mut paths = Vec::new();
    for (user, path) in
        listed.chain(cargo_home.as_deref().and_then(shared_target).map(|path| ("cargo", path)))
    {
        if !program.is_empty() && (user.is_empty() || user == program) {
            // One that cannot be made is one that the program could not have used anyway.
            drop(fs::create_dir_all(&path));
        }
        paths.push(path);
    }
    paths.extend(cargo_home.iter().flat_map(|home| CARGO_FILES.map(|name| home.join(name))));
    paths
}

/// Only the user's own settings count: a project's could name any folder.
fn shared_target(cargo_home: &Path) -> Option<PathBuf> {
    let settings = read_toml(cargo_home, "config.toml").ok()?;
    Some(cargo_home.parent()?.join(settings.get("build")?.get("target-dir")?.as_str()?))
}

/// What to add to the output of a confined command that failed.
pub(crate) fn hint(output: &str) -> Option<&'static str> {
    DENIALS.iter().any(|denial| output.contains(denial)).then_some(
        "\n[marina: confinement may have denied this. MARINA_CODE_WRITABLE_PATHS adds a folder, and MARINA_CODE_CONFINE=0 turns it off.]\n",
    )
}
