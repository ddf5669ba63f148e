//! Text as a patch, parsed and then matched against a few files. Preparing a change writes nothing.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use marina_engine::project::source::Change;
use marina_workspace::Workspace;
use tempfile::TempDir;

const FILES: [(&str, &str); 4] =
    [("a", "1\n2\n3\n2\n\n1\n"), ("b", "\u{feff}1\r\n2\r\né\r\n"), ("c", "1\n2"), ("e", "")];

static FOLDER: LazyLock<(TempDir, Workspace)> = LazyLock::new(|| {
    let scratch = TempDir::new().unwrap();
    let base = scratch.path().canonicalize().unwrap();
    let root = base.join("project");
    fs::create_dir(&root).unwrap();
    FILES.iter().for_each(|(name, content)| fs::write(root.join(name), content).unwrap());
    (scratch, Workspace::new(root, base.join("state"), base.join("home")))
});

libfuzzer_sys::fuzz_target!(|diff: &str| {
    match FOLDER.1.prepare(&Change::Patch { diff: diff.to_owned() }) {
        Ok(prepared) => {
            for write in prepared.writes() {
                let is_inside = write.path.split('/').all(|part| !["", ".", "..", ".git"].contains(&part));
                assert!(is_inside, "it would write {}", write.path);
            }
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
