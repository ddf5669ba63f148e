//! Data files that are tests though they lie elsewhere, since tests name them and no source does.

use marina_engine::evidence::inspection::is_source;

use crate::project::files;

/// Each costs a search of the whole tree.
const MAX_FILES: usize = 40;

pub(super) fn only_tests_read<'a, Error>(
    changed: impl Iterator<Item = &'a String>,
    is_test: impl Fn(&str) -> bool,
    naming: impl Fn(&[String]) -> Result<Vec<String>, Error>,
) -> Result<Vec<String>, Error> {
    let mut found = Vec::new();
    // Many programs read these, and few say so.
    let is_well_known =
        pattern!(r"(?i)(^|/)(\.|requirements|(package-)?lock)[^/]*$|(\.lock|-lock\.\w+|go\.sum)$|^\.");
    for path in changed.filter(|path| !is_source(path) && !is_well_known.is_match(path)).take(MAX_FILES) {
        let (name, folder) = (files::name_of(path), files::name_of(files::folder_of(path)));
        // By its name, or else as one of all the files in its folder.
        for word in [name, folder].into_iter().filter(|word| !word.is_empty()) {
            let ends = ['"', '\'', '`', '/'];
            let spellings = ends.iter().flat_map(|before| ends.map(|after| format!("{before}{word}{after}")));
            let spellings: Vec<String> =
                spellings.filter(|it| !it.starts_with('/') || !it.ends_with('/')).collect();
            let mut readers = naming(&spellings)?;
            readers.retain(|reader| is_source(reader));
            if !readers.is_empty() {
                // Source that names only the folder may read all that is in it.
                let by_folder = if word == name && !folder.is_empty() {
                    naming(&[format!("\"{folder}"), format!("'{folder}")])?
                } else {
                    Vec::new()
                };
                readers.extend(by_folder.into_iter().filter(|reader| is_source(reader)));
                found.extend(readers.iter().all(|reader| is_test(reader)).then(|| path.clone()));
                break;
            }
        }
    }
    Ok(found)
}
