//! `--split`: a private copy, and a patch.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::*;

/// What the job printed, and its patch.
fn split(bench: &Bench, folder: &str, script: &str) -> (String, String) {
    let exited =
        bench.project.marina(&["kit", "run", "box", "--split", "--dir", folder, "--", "sh", "-ec", script]);
    assert_eq!(exited.code, 0, "{exited:?}");
    let log = bench.ok(&["journal", "log", "--json", "--type", "JobEnded", "--dir", folder]);
    let patch = serde_json::from_str::<Value>(log.lines().last().unwrap()).unwrap()["data"]["patch"].take();
    let path = patch["path"].as_str().unwrap();
    assert_has(&exited.stderr, if patch["files"] == 0 { "changed no file" } else { path });
    assert_eq!(patch["sha256"], hex::encode(Sha256::digest(fs::read(path).unwrap())));
    assert_eq!(fs::read_dir(Path::new(path).parent().unwrap().with_file_name("splits")).unwrap().count(), 0);
    (exited.stdout, path.to_owned())
}

#[test]
fn the_project_is_untouched_until_the_patch_is_applied() {
    let Some(bench) = Bench::new() else { return };
    let project = &bench.project;
    for name in ["gone", "ignored/tracked", "ignored/private"] {
        project.write(name, "old\n");
    }
    project.git(&["add", "--force", "ignored/tracked"]);
    project.commit();
    project.write("notes.txt", "one\r\nuncommitted\r\n");
    let before = project.git(&["status", "--porcelain"]);
    let script = r#"ls ignored; git status --porcelain; echo new >> notes.txt; echo new > ignored/tracked; rm gone
        printf '\0\377' > 'bin ary'; echo x > tool; chmod +x tool; ln -s /etc/passwd link; touch ignored/built
        box sh -c 'echo child > child'; git add -A; git -c user.name=a -c user.email=a@localhost commit -qm mine"#;
    let (printed, patch) = split(&bench, ".", script);
    assert_eq!((printed.as_str(), project.git(&["status", "--porcelain"])), ("tracked\n", before));

    project.git(&["apply", &patch]);
    let texts = ["notes.txt", "ignored/tracked", "child"].map(|name| project.read(name));
    assert_eq!(texts, ["one\r\nuncommitted\r\nnew\n", "new\n", "child\n"]);
    assert_eq!(fs::read(project.root.join("bin ary")).unwrap(), [0, 255]);
    assert_eq!(fs::read_link(project.root.join("link")).unwrap(), Path::new("/etc/passwd"));
    assert_has(&fs::read_to_string(&patch).unwrap(), "b/tool\nnew file mode 100755");
    assert_eq!([project.has("gone"), project.has("ignored/built")], [false, false]);
}

#[test]
fn a_subfolder_and_a_folder_without_git_can_be_split() {
    let Some(bench) = Bench::new() else { return };
    bench.project.write("part/a", "1\n");
    let (_, patch) = split(&bench, "part", "echo 2 > a");
    bench.project.git(&["-C", "part", "apply", &patch]);
    assert_eq!(bench.project.read("part/a"), "2\n");

    fs::remove_dir_all(bench.project.root.join(".git")).unwrap();
    let (printed, patch) = split(&bench, ".", "cat part/a");
    assert_eq!([printed, fs::read_to_string(patch).unwrap()], ["2\n", ""]);
}

#[test]
fn the_copys_git_settings_and_links_mean_nothing_to_the_host() {
    let Some(bench) = Bench::new() else { return };
    let outside = bench.project.scratch.path().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("a"), "private\n").unwrap();
    bench.project.write("part/a", "1\n");
    let script = format!(
        "rm -r part; ln -s {0} part; git init -q nested; echo inner > nested/file; echo '* filter=f' > .gitattributes
         for dir in . nested; do for key in core.fsmonitor filter.f.clean; do git -C $dir config $key 'touch {0}/ran'; done; done",
        outside.display()
    );
    let patch = fs::read_to_string(split(&bench, ".", &script).1).unwrap();
    assert_has(&patch, "b/nested/file\n@@ -0,0 +1 @@\n+inner\n");
    assert_eq!([patch.contains("private"), outside.join("ran").exists()], [false, false]);
}
