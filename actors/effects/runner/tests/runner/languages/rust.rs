use crate::*;

const LIBRARY: &str = "mod value; #[test] fn right() { assert_eq!(value::VALUE, 1) }";

pub(crate) fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{rest}")
}

fn library() -> Folder {
    Folder::with(&[
        ("Cargo.toml", &manifest("a", "[lib]\ndoctest = false\n[workspace]")),
        ("src/lib.rs", LIBRARY),
        ("src/value.rs", "pub const VALUE: u8 = 1;"),
    ])
}

#[test]
fn every_binary_of_a_workspace_counts_even_after_one_fails() {
    let folder = Folder::with(&[
        ("Cargo.toml", &manifest("a", "[workspace]\nmembers = [\"b\"]")),
        ("src/lib.rs", "#[test] fn a() { panic!() } #[test] #[ignore] fn b() {}"),
        ("b/Cargo.toml", &manifest("b", "")),
        ("b/src/lib.rs", "//! ```\n//! assert!(true);\n//! ```\n#[test] fn c() {}"),
    ]);
    assert_eq!(folder.outcome(Step::Detected), counted(101, 2, 1, 1));
    assert_eq!(folder.outcome(test("mistyped")), counted(0, 0, 0, 0));
    assert_eq!(folder.inside("b").outcome(Step::Detected), counted(0, 2, 0, 0));
}

#[test]
fn a_binary_that_exits_early_leaves_no_counts() {
    let folder = library();
    folder.write("tests/early.rs", "#[test] fn a() { std::process::exit(0) }");
    assert_eq!(folder.outcome(Step::Detected), (Exit::Code(0), None));
}

#[test]
fn a_change_that_kept_its_time_is_rebuilt_and_nothing_else_is() {
    let folder = library();
    assert_eq!(folder.outcome(Step::Detected), counted(0, 1, 0, 0));
    let untouched = folder.modified("src/lib.rs");
    folder.replace_unseen("src/value.rs", "= 1", "= 2");
    // Another profile's build in between must not use up the knowledge of the change.
    assert_eq!(folder.outcome(Step::Typecheck), (Exit::Code(0), None));
    assert_eq!(folder.outcome(Step::Detected), counted(101, 0, 1, 0));
    assert!(!folder.run(Step::Detected).output.contains("Compiling"));
    assert_eq!(folder.modified("src/lib.rs"), untouched);
}

#[test]
fn a_build_from_before_the_first_run_is_not_trusted() {
    let folder = library();
    assert!(folder.by_hand("cargo test"));
    folder.replace_unseen("src/value.rs", "= 1", "= 2");
    assert!(folder.by_hand("cargo test"), "Cargo itself misses the change");
    assert_eq!(folder.outcome(Step::Detected), counted(101, 0, 1, 0));
}

#[test]
fn a_fix_that_was_built_and_then_undone_between_runs_is_not_trusted() {
    let folder = library();
    folder.write("src/value.rs", "pub const VALUE: u8 = 2;");
    assert_eq!(folder.outcome(Step::Detected), counted(101, 0, 1, 0));
    assert!(folder.by_hand("mv src/value.rs kept"));
    folder.write("src/value.rs", "pub const VALUE: u8 = 1;");
    assert!(folder.by_hand("cargo test") && folder.by_hand("mv kept src/value.rs"));
    assert_eq!(folder.outcome(Step::Detected), counted(101, 0, 1, 0));
}

#[test]
fn a_manifest_that_cargo_rejects_fails_with_its_words() {
    let ran = Folder::with(&[("Cargo.toml", "[package]")]).run(Step::Detected);
    assert_eq!((ran.exit, ran.tests), (Exit::Code(101), None));
    assert!(ran.output.contains("Cargo.toml"));
}

#[test]
fn a_cache_that_cannot_be_written_is_our_failure() {
    let folder = library();
    fs::write(folder.outer.path().join("a cache"), "").unwrap();
    assert!(matches!(folder.run(Step::Detected).exit, Exit::Broken { reason } if reason.contains("a cache")));
}
