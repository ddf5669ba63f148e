//! Packages whose tests run what the `build` script writes. Unless it runs first, they would run old code.

use std::path::Path;

use super::{MAX_GLANCE_READS, imports};
use crate::project::files::{self, MAX_GLANCE_ENTRIES};
use crate::project::javascript::is_named_like_a_test;
use crate::project::package::{MANIFEST, Package};

/// Whether the tests use the build's output, and their script does not build it.
pub(super) fn is_tested(root: &Path, package: &Package) -> bool {
    if !package.has_beside_tests("build") {
        return false;
    }
    // Beside `src`, `lib` is what was built from it.
    let is_built = |path: &str| {
        let top = path.trim_start_matches("./").split('/').next().unwrap_or(path);
        ["dist", "build", "out"].contains(&top) || top == "lib" && root.join("src").is_dir()
    };
    let has_built_entry = package.entry_points.iter().any(|path| is_built(path));
    let imports_build = |test: String| {
        imports(&files::read(root, &test).unwrap_or_default()).any(|specifier| {
            match files::join(files::folder_of(&test), specifier).filter(|_| specifier.starts_with('.')) {
                Some(path) => is_built(&path) || path.is_empty() && has_built_entry,
                None => has_built_entry && package.is_imported_by(specifier),
            }
        })
    };
    let tests =
        files::own(root, &[MANIFEST]).take(MAX_GLANCE_ENTRIES).filter(|path| is_named_like_a_test(path));
    package.words_reached_from("test").into_iter().any(|word| word.contains('/') && is_built(word))
        || tests.take(MAX_GLANCE_READS).any(imports_build)
}
