use super::*;

#[test]
fn git_runs_no_configured_program_and_leaves_the_index_alone() {
    let folder = Folder::with(&[("a", "one\n"), ("b", "same\n"), (".gitattributes", "* diff=viewer\n")]);
    for line in [
        "git init",
        "git add .",
        "git -c user.name=a -c user.email=a@example.com -c commit.gpgSign=false commit -m first",
        "git config diff.external 'touch ran'",
        "git config diff.viewer.textconv 'touch ran'",
        "git config core.fsmonitor 'touch ran'",
        "git config color.ui always",
    ] {
        assert!(folder.by_hand(line), "{line}");
    }
    folder.write("a", "three\n");
    File::open(folder.root.join("b")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let index = || fs::read(folder.root.join(".git/index")).unwrap();
    let before = index();
    assert_eq!(folder.run(command("git diff --name-only")).output, "a\n");
    assert_eq!(folder.run(command("git status -s")).output, " M a\n");
    assert!(folder.run(command("git diff")).output.ends_with("-one\n+three\n"));
    for line in ["git show", "git log -p", "git blame a"] {
        assert_eq!(folder.outcome(command(line)), (Exit::Code(0), None));
    }
    assert!(!folder.root.join("ran").exists());
    assert_eq!(index(), before);
}
