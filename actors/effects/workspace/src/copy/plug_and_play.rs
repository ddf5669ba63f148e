//! Lends Yarn's Plug'n'Play, which has no `node_modules` but a list of where each package is.
//!
//! The list gives each place from the project's directory, so the copy's is written again. A workspace then
//! leads to the copy's source, and any other package to where it is installed.

use std::path::{Path, PathBuf};

use super::Destination;
use crate::Error;
use crate::files::root::Root;
use crate::git::Mode;
use crate::limits::MAX_BORROWED_BYTES;
use crate::paths::{relative, way, without_dots};

const KEY: &str = "\"packageLocation\": \"";
/// After this prefix come a name, how many directories to go up from `.yarn`, and the path from there.
const VIRTUAL: &str = "./.yarn/__virtual__/";

pub(super) fn lend(root: &Root, list: &Path, destination: &mut Destination) -> Result<(), Error> {
    let bytes = root.files().read(list, Mode::File, MAX_BORROWED_BYTES)?;
    let dir = list.parent().unwrap_or(list);
    let moved = Move { from: &root.path().join(dir), to: &destination.place_of(dir) };
    let text = moved.list(&String::from_utf8_lossy(&bytes));
    if destination.claim(list)? {
        destination.write(list, Mode::File, text.as_bytes())?;
    }
    Ok(())
}

/// The project's directory, live and in the copy.
struct Move<'a> {
    from: &'a Path,
    to: &'a Path,
}

impl Move<'_> {
    fn list(&self, text: &str) -> String {
        let rewritten = text.split(KEY).enumerate().map(|(number, part)| match part.split_once('"') {
            Some((location, rest)) if number > 0 => {
                format!("{}\"{rest}", self.location(location).as_deref().unwrap_or(location))
            }
            _ => part.to_owned(),
        });
        rewritten.collect::<Vec<_>>().join(KEY)
    }

    /// `None` for a workspace, which is at the same place in the copy.
    fn location(&self, location: &str) -> Option<String> {
        let Some(rest) = location.strip_prefix(VIRTUAL) else {
            return Some(relative(self.to, &self.installed(location)?) + "/");
        };
        let (name, rest) = rest.split_once('/')?;
        let (up, down) = rest.split_once('/')?;
        let place = self.installed(&format!(".yarn/{}{down}", "../".repeat(up.parse().ok()?)))?;
        let (up, down) = way(&self.to.join(".yarn"), &place);
        Some(format!("{VIRTUAL}{name}/{up}/{}/", down.display()))
    }

    /// The live place of a package, unless that is among the project's own source.
    fn installed(&self, location: &str) -> Option<PathBuf> {
        let place = without_dots(&self.from.join(location));
        (!place.starts_with(self.from) || place.starts_with(self.from.join(".yarn"))).then_some(place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workspaces_stay_and_installed_packages_are_found_from_the_copy() {
        let moved = Move { from: Path::new("/home/me/app"), to: Path::new("/tmp/copy") };
        let list = |location| format!("[{{\n{KEY}{location}\",\n\"linkType\": \"HARD\"}}]");
        for (live, copied) in [
            ("./", "./"),
            ("./packages/ui/", "./packages/ui/"),
            ("./.yarn/__virtual__/ui-1/1/packages/ui/", "./.yarn/__virtual__/ui-1/1/packages/ui/"),
            ("./.yarn/cache/ms.zip/ms/", "../../home/me/app/.yarn/cache/ms.zip/ms/"),
            ("../.yarn/berry/ms.zip/ms/", "../../home/me/.yarn/berry/ms.zip/ms/"),
            (
                "./.yarn/__virtual__/ms-1/2/.yarn/berry/ms.zip/ms/",
                "./.yarn/__virtual__/ms-1/3/home/me/.yarn/berry/ms.zip/ms/",
            ),
        ] {
            assert_eq!(moved.list(&list(live)), list(copied));
        }
    }
}
