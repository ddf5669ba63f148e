use crate::*;

fn module(tests: &str) -> Folder {
    let source = format!(
        "package a\nimport (\"os\"; \"syscall\"; \"testing\")\nvar _, _ = os.Args, syscall.Exit\n{tests}"
    );
    Folder::with(&[("go.mod", "module a\ngo 1.18\n"), ("a_test.go", &source), ("b/b.go", "package b")])
}

#[test]
fn subtests_count_in_place_of_their_parent() {
    if lacks("go version") {
        return;
    }
    let folder = module(
        r#"func TestA(t *testing.T) { print("no newline") }
        func TestB(t *testing.T) { t.Run("x", func(t *testing.T) { t.Fail() }); t.Run("y", func(*testing.T) {}) }
        func TestC(t *testing.T) { t.Run("x", func(t *testing.T) { t.Skip() }) }"#,
    );
    assert_eq!(folder.outcome(Step::Detected), counted(1, 2, 1, 1));
    assert_eq!(folder.outcome(command("go test ./... -run Nothing")), counted(0, 0, 0, 0));
}

#[test]
fn a_remembered_pass_is_not_replayed() {
    if lacks("go version") {
        return;
    }
    let folder = module(
        r#"func TestA(t *testing.T) { if b, _ := os.ReadFile("data"); string(b) != "good" { t.Fail() } }"#,
    );
    folder.write("data", "good");
    // Go remembers a result only if the files that the test read are old.
    File::open(folder.root.join("data")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(folder.outcome(command("go test ./...")), counted(0, 1, 0, 0));
    folder.replace_unseen("data", "good", "evil");
    assert_eq!(folder.outcome(command("go test ./...")), counted(1, 0, 1, 0));
}

#[test]
fn a_package_that_exits_early_has_no_counts() {
    if lacks("go version") {
        return;
    }
    let folder = module("func TestA(*testing.T) {}\nfunc TestB(*testing.T) { syscall.Exit(0) }");
    assert_eq!(folder.outcome(Step::Detected), (Exit::Code(0), None));
}
