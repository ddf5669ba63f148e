//! What an earlier Marina stored, this one still reads.

mod golden;
mod samples;
mod stored;

use std::path::{Path, PathBuf};

const HOW_TO_ADD: &str = "run the tests with MARINA_UPDATE_FIXTURES=1";

/// What `MARINA_UPDATE_FIXTURES` allows. It never replaces what is stored.
#[derive(Clone, Copy, PartialEq)]
enum Update {
    Nothing,
    Add,
}

impl Update {
    fn asked() -> Self {
        match std::env::var("MARINA_UPDATE_FIXTURES").unwrap_or_default().as_str() {
            "" => Self::Nothing,
            "1" => Self::Add,
            other => panic!("MARINA_UPDATE_FIXTURES is `{other}`, but it must be 1"),
        }
    }
}

fn fixture(format: u64, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/format-{format}")).join(name)
}
