//! The allowlist judges a selector's spelling. Only the disk can say where it leads.

use std::path::Path;

use marina_engine::allowlist;
use marina_engine::check::{Argv, NotReady};

/// The words that may name a file. In `npm run build`, `build` does not.
pub(crate) fn of(argv: &Argv) -> impl Iterator<Item = &String> {
    let is_command = |&length: &usize| allowlist::classify(&Argv(argv.0[..length].to_vec())).is_ok();
    let (fixed, free) = argv.0.split_at((1..argv.0.len()).find(is_command).unwrap_or(argv.0.len()));
    fixed.iter().filter(|word| word.ends_with(".py")).chain(free)
}

pub(crate) fn require_inside<'a>(
    root: &Path,
    words: impl IntoIterator<Item = &'a String>,
) -> Result<(), NotReady> {
    for word in words {
        let value = word.strip_prefix('-').and_then(|flag| flag.split_once('=')).map_or(&**word, |it| it.1);
        let path = value.split_once("::").map_or(value, |(path, _)| path);
        let mut readings = vec![path.to_owned()];
        if !path.starts_with('.') && !path.contains('/') {
            let module = path.split('.').collect::<Vec<_>>();
            readings.push(module.join("/"));
            readings.extend((1..=module.len()).map(|parts| module[..parts].join("/") + ".py"));
        }
        if readings.iter().any(|path| leaves(root, path)) {
            return Err(NotReady(format!(
                "`{word}` leads outside the workspace. Select something inside it."
            )));
        }
    }
    Ok(())
}

/// The end of a selector may be a pattern or a test's name, so the part that exists decides.
fn leaves(root: &Path, path: &str) -> bool {
    let real = root.join(path).ancestors().find_map(|part| part.canonicalize().ok());
    root.is_dir() && real.is_some_and(|real| !real.starts_with(root))
}
