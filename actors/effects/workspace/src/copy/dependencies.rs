//! Lends a copy the dependencies that are installed in the live folder.
//!
//! They are far too large to copy, so each package is a link. The directory around the links is the copy's
//! own, so that what a tool caches or records there never reaches the live folder.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Destination, plug_and_play};
use crate::Error;
use crate::files::ignore_rules::IgnoreRules;
use crate::files::root::Root;
use crate::paths::is_at_or_under;

const NODE_MODULES: &str = "node_modules";
const VENDOR: &str = "vendor";

/// What package managers install, by its path from the directory of a project.
const INSTALLED: [(&str, Form); 10] = [
    (NODE_MODULES, Form::Packages { marker: "." }),
    (VENDOR, Form::Packages { marker: "autoload.php" }),
    ("vendor/bundle", Form::Packages { marker: "." }),
    (".bundle/config", Form::File),
    (".pnp.cjs", Form::Locations),
    (".pnp.data.json", Form::Locations),
    (".pnp.loader.mjs", Form::File),
    (".yarn/install-state.gz", Form::File),
    (".yarn/cache", Form::Located),
    (".yarn/unplugged", Form::Located),
];

/// The hidden directories of a `node_modules` that hold packages. Any other is a cache, such as `.vite`.
const STORES: [&str; 6] = [".bin", ".pnpm", ".bun", ".deno", ".store", ".prisma"];

#[derive(Clone, Copy)]
enum Form {
    /// A directory of packages, if `marker` is in it.
    Packages {
        marker: &'static str,
    },
    File,
    /// Yarn's list of where each package is.
    Locations,
    /// A directory that is reached through that list, and so stays where it is.
    Located,
}

impl Form {
    fn is_at(self, live: &Path) -> bool {
        match self {
            Self::Packages { marker } => live.join(marker).exists(),
            Self::File | Self::Locations => live.is_file(),
            Self::Located => live.is_dir(),
        }
    }
}

pub(crate) fn is_installed(live: &Path) -> bool {
    INSTALLED.iter().any(|(name, form)| live.ends_with(name) && form.is_at(live))
}

/// Gives each directory of the copy what is installed in its live counterpart, and returns those paths.
pub(super) fn lend(
    root: &Root,
    rules: &IgnoreRules,
    withheld: &HashSet<PathBuf>,
    destination: &mut Destination,
) -> Result<Vec<PathBuf>, Error> {
    let mut found: Vec<_> =
        destination.dirs().flat_map(|dir| INSTALLED.map(|(name, form)| (dir.join(name), form))).collect();
    found.retain(|(path, form)| {
        let live = root.path().join(path);
        // No snapshot holds a `node_modules`, so it counts as ignored even where no rule says so.
        let is_ignored = || path.ends_with(NODE_MODULES) || rules.ignore_as(path, live.is_dir());
        form.is_at(&live) && !destination.holds(path) && !is_at_or_under(path, withheld) && is_ignored()
    });
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    let is_among_them = |file: &&PathBuf| found.iter().any(|(path, _)| file.starts_with(path));
    let mut mirror = Mirror { root, withheld: withheld.iter().filter(is_among_them).collect(), destination };
    let mut lent = Vec::new();
    for (path, form) in found {
        match form {
            Form::Packages { .. } => mirror.directory(&path)?,
            Form::File => mirror.file(&path)?,
            Form::Locations => plug_and_play::lend(root, &path, mirror.destination)?,
            Form::Located => continue,
        }
        lent.push(path);
    }
    Ok(lent)
}

/// The same for a checkout that Git has made at `dir`, with these files.
pub(crate) fn lend_to_checkout(root: &Root, dir: PathBuf, files: HashSet<PathBuf>) -> Result<(), Error> {
    let mut destination = Destination::holding(dir, files);
    lend(root, &destination.ignore_rules(root)?, &HashSet::new(), &mut destination).map(drop)
}

struct Mirror<'a> {
    root: &'a Root,
    withheld: Vec<&'a PathBuf>,
    destination: &'a mut Destination,
}

impl Mirror<'_> {
    /// Makes `dir` in the copy, with a link for each package and a copy of each plain file.
    fn directory(&mut self, dir: &Path) -> Result<(), Error> {
        if !self.destination.make_dir(dir)? {
            return Ok(());
        }
        // Unlike `Root::children`, this follows links, as a `node_modules` may itself be one.
        for entry in fs::read_dir(self.root.path().join(dir)).into_iter().flatten().flatten() {
            let (path, Ok(kind)) = (dir.join(entry.file_name()), entry.file_type()) else { continue };
            if self.withheld.contains(&&path) || !kind.is_file() && is_cache(&path) {
                continue;
            } else if kind.is_file() {
                self.file(&path)?;
            } else if kind.is_dir() && self.must_enter(&path) {
                self.directory(&path)?;
            } else {
                let own = kind.is_symlink().then(|| self.own_source(&path)).flatten();
                self.destination.link(&path, &own.unwrap_or(entry.path()))?;
            }
        }
        Ok(())
    }

    /// A launcher in `.bin`, or Composer's autoloader, finds the project from where it really lies. So it is copied.
    fn file(&mut self, path: &Path) -> Result<(), Error> {
        if self.destination.claim(path)? {
            fs::copy(self.root.path().join(path), self.destination.place_of(path))
                .map_err(Error::io("copy", path))?;
        }
        Ok(())
    }

    /// Whether `dir` holds launchers, a vendor's packages or something withheld, and so cannot be one link.
    fn must_enter(&self, dir: &Path) -> bool {
        dir.ends_with(".bin")
            || name_of(dir).starts_with(b"@")
            || dir.parent().is_some_and(|parent| parent.ends_with(VENDOR))
            || self.withheld.iter().any(|withheld| withheld.starts_with(dir))
    }

    /// A package manager links a repository's own packages among the others. Followed from a copy, such a link
    /// would run the live source, so this is where it must lead instead.
    fn own_source(&self, link: &Path) -> Option<PathBuf> {
        let target = self.root.resolve(link.to_str()?).ok()?;
        let is_dependency = target.ancestors().any(|dir| is_installed(&self.root.path().join(dir)));
        (!is_dependency).then(|| self.destination.place_of(&target))
    }
}

fn is_cache(dir: &Path) -> bool {
    dir.parent().is_some_and(|parent| parent.ends_with(NODE_MODULES))
        && name_of(dir).starts_with(b".")
        && !STORES.iter().any(|store| dir.ends_with(store))
}

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}
