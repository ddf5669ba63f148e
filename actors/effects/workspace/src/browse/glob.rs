//! Chooses files by a glob, as `.gitignore` and ripgrep read one: without a slash, it matches at any depth.

use std::path::Path;

use ignore::overrides::OverrideBuilder;

use crate::Error;

/// Says whether a path matches, from the root or from `scope`. With no glob, every path does.
pub(super) fn matcher<'a>(
    glob: Option<&str>,
    scope: &'a Path,
) -> Result<impl Fn(&Path) -> bool + use<'a>, Error> {
    let build = |glob: &str| OverrideBuilder::new(".").add(glob.trim_start_matches("./"))?.build();
    let glob = glob.map(build).transpose().map_err(|why| Error::BadGlob(why.to_string()))?;
    Ok(move |path: &Path| {
        let mut readings = [path].into_iter().chain(path.strip_prefix(scope).ok());
        glob.as_ref().is_none_or(|glob| readings.any(|path| !glob.matched(path, false).is_ignore()))
    })
}
