//! JavaScript and TypeScript files, by their names.

use crate::project::files;

pub(crate) const EXTENSIONS: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];

pub(crate) fn is_named_like_a_test(path: &str) -> bool {
    files::has_extension(path, EXTENSIONS)
        && path.split(['/', '.', '-', '_']).any(|part| ["test", "tests", "spec"].contains(&part))
}
