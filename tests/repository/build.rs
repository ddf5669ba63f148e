//! How Marina is built and packaged.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::support::project::*;

/// The overflow id, which Debian calls `nobody`.
const ORDINARY_USER: u32 = 65534;

#[test]
fn the_tests_use_each_dependency_as_the_program_does_so_that_it_is_built_once() {
    let features = |edges: &str| {
        let mut tree = Command::new(env!("CARGO"));
        tree.args(["tree", "--offline", "--prefix=none", "--format={p} {f}", edges])
            .current_dir(env!("CARGO_MANIFEST_DIR"));
        let listed = tree.output().unwrap();
        assert!(listed.status.success(), "{listed:?}");
        let lines = String::from_utf8(listed.stdout).unwrap().replace(" (*)", "");
        lines.lines().map(str::to_owned).collect::<BTreeSet<_>>()
    };
    let (program, tests) = (features("--edges=no-dev"), features("--edges=normal,build,dev"));
    assert_eq!(Vec::from_iter(program.difference(&tests)), [""; 0]);
}

#[test]
fn the_tarball_and_the_wheel_work_for_an_ordinary_user_without_rust() {
    if ![["uv", "--version"], ["wheel", "version"], ["/usr/bin/python3", "-V"]]
        .iter()
        .all(|tool| available(tool))
    {
        return;
    }
    let mut project = Project::loose(&[]);
    let (package, base) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join(".ci/package"), project.scratch.path().to_owned());
    let install = r#""$0" --from "$1" dist && mkdir "$HOME/tar" && tar -xf dist/*.tar.gz -C "$HOME/tar" --strip-components=1 &&
        uv tool install -q --offline --python /usr/bin/python3 dist/*.whl"#;
    let mut shell = project.program("sh");
    let installed =
        shell.args(["-c", install]).arg(package).arg(env!("CARGO_BIN_EXE_marina")).output().unwrap();
    assert!(installed.status.success(), "{installed:?}");
    let is_root = rustix::process::geteuid().is_root();
    if is_root {
        assert!(
            Command::new("chown")
                .args(["-hR", &ORDINARY_USER.to_string()])
                .arg(base)
                .status()
                .unwrap()
                .success()
        );
    }
    project.set("PATH", "/usr/bin:/bin");
    for (prefix, program) in [("tar", "tar/bin"), (".local/share/uv/tools/marina-cli", ".local/bin")] {
        let extras =
            ["man/man1/marina.1", "bash-completion/completions/marina", "zsh/site-functions/_marina"];
        assert_eq!(
            extras.map(|file| project.home().join(prefix).join("share").join(file).is_file()),
            [true; 3],
            "{prefix}"
        );
        let mut demo = project.program(project.home().join(program).join("marina").to_str().unwrap());
        if is_root {
            demo.uid(ORDINARY_USER).gid(ORDINARY_USER);
        }
        let shown = demo.arg("demo").output().unwrap();
        assert!(shown.status.success(), "{shown:?}");
    }
}
