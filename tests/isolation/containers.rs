//! The container runner, through the real binary and a real Podman.

use serde_json::{Value, json};

use crate::support::podman::{IMAGE, Podman};
use crate::support::project::*;
use crate::support::wire::Daemon;

const SOURCE: &str = "def double(n):\n    return n + 2\n";
const TEST: &str = "import os, unittest\nfrom maths import double\n\nclass Doubling(unittest.TestCase):\n    \
    def test_three(self):\n        self.assertEqual(double(3), 6)\n\n    \
    def test_is_contained(self):\n        self.assertEqual(os.getcwd(), '/work')\n";
const FILES: [(&str, &str); 2] = [("maths.py", SOURCE), ("test_maths.py", TEST)];

fn with_podman(image_files: &[(&str, &str)], test: impl FnOnce(&mut Project, &Podman)) {
    let mut project = Project::committed(&FILES);
    if let Some(podman) = Podman::set_up(&mut project, image_files) {
        test(&mut project, &podman);
    }
}

fn choose(project: &Project, options: &str) -> Value {
    let reply =
        project.reply(&format!("code workspace runner container image:{IMAGE} workdir:/work {options}"));
    assert_eq!(reply["ok"], true, "{reply}");
    reply
}

fn shell(project: &Project, script: &str) -> String {
    let line = format!("code run --argv {}", json!(["sh", "-c", script]));
    let exited = project.marina(&["--allow-exec", "-c", &line]);
    exited.stdout + &exited.stderr
}

fn verdict(project: &Project, line: &str) -> Value {
    fields(&project.reply(line)["data"], &["status", "tests"])
}

#[test]
fn the_doctor_says_when_no_command_can_start_in_the_workdir() {
    with_podman(&[("file", ""), ("work/a", "")], |project, _| {
        for (options, is_usable) in [
            ("workdir:/absent", true),
            ("workdir:/work sync:patch", true),
            ("workdir:/absent sync:patch", false),
            ("workdir:/file", false),
        ] {
            project.reply(&format!("code workspace runner container image:{IMAGE} {options}"));
            let said = project.reply("code doctor")["text"].to_string();
            assert_eq!(said.contains("No command can start in /"), !is_usable, "{options}: {said}");
        }
    });
}

#[test]
fn live_candidate_and_delivery_checks_all_run_in_the_container() {
    with_podman(&[], |project, podman| {
        choose(project, "");
        assert_eq!(
            verdict(project, "code verify"),
            json!(["failed", {"passed": 1, "failed": 1, "skipped": 0}])
        );
        project.write("maths.py", SOURCE.replace('+', "*"));
        project.write(
            "delivery.json",
            r#"{"files": ["maths.py", "test_maths.py"], "checks": ["python -m unittest"]}"#,
        );
        for line in ["code verify", "code verify candidate", "code verify delivery manifest:delivery.json"] {
            assert_eq!(
                verdict(project, line),
                json!(["passed", {"passed": 2, "failed": 0, "skipped": 0}]),
                "{}",
                project.ok("code show last")
            );
        }
        assert_has(&project.ok("code show last"), &format!("commands ran in a container of {IMAGE}"));
        assert_eq!((podman.containers(project), project.has("__pycache__")), (0, false));
        let _model = project.script(vec![summary()]);
        project.ok("code agents spawn marina helper");
        let workers = project.marina(&["-c", "code agents use helper", "-c", "code verify"]).stdout;
        assert_has(&workers, "commands ran in a container");
        project.ok("code workspace runner local");
        assert_eq!(verdict(project, "code verify")[0], "failed");
    });
}

#[test]
fn a_weakened_test_is_caught_in_the_container_too() {
    with_podman(&[], |project, _| {
        project.set("MARINA_CODE_CONTAINER_IMAGE", IMAGE);
        project.set("MARINA_CODE_CONTAINER_WORKDIR", "/work");
        let _model =
            project.script(vec![read("test_maths.py"), edit("test_maths.py", "(3), 6", "(3), 5"), summary()]);
        let result = project.task(&[]);
        assert_eq!(
            (&result["status"], &result["proof"]["existingTests"]),
            (&json!("unverified"), &json!("weakened")),
            "{result}"
        );
    });
}

#[test]
fn a_command_has_no_network_no_capability_and_nothing_of_the_host() {
    with_podman(&[], |project, _| {
        let [input, output] = ["in", "out"].map(|name| project.scratch.path().join(name));
        for (folder, variable) in [(&input, "MARINA_CODE_INPUT_ROOTS"), (&output, "MARINA_CODE_OUTPUT_ROOTS")]
        {
            std::fs::create_dir(folder).unwrap();
            project.set(variable, folder.to_str().unwrap());
        }
        std::fs::write(input.join("given"), "given\n").unwrap();
        for variable in ["ACME_API_KEY", "PLAIN_SETTING", "PYTHONPATH", "http_proxy"] {
            project.set(variable, "of-the-host");
        }
        std::fs::create_dir(project.root.join("sub")).unwrap();
        let head = project.git(&["rev-parse", "HEAD"]);
        project.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{head},sub")]);
        project.set("MARINA_CODE_CONTAINER_INIT", "export READY=yes # a comment");
        choose(project, "");
        let look = "echo ready=$READY net=$(ls /sys/class/net) leaks=$(env | grep -c of-the-host); grep CapEff /proc/self/status
            for path in .git/x sub/.git /x /marina-task/inputs/0/x made; do touch $path 2>/dev/null && echo wrote $path; done
            cp /marina-task/inputs/0/given /marina-task/outputs/0/";
        assert_has(
            &shell(project, look),
            "ready=yes net=lo leaks=0\nCapEff:\t0000000000000000\nwrote made\n",
        );
        assert_eq!((project.has("made"), output.join("given").exists()), (true, true));
        assert_has(
            &project.ok("code status"),
            &format!("Commands see {} as /marina-task/inputs/0", input.display()),
        );
        choose(project, "network:on");
        assert_has(&shell(project, "echo net=$(ls /sys/class/net)"), "net=lo tap0");
    });
}

#[test]
fn limits_end_a_command_and_its_container() {
    with_podman(&[], |project, podman| {
        let is_enforced = choose(project, "memory:32")["data"]["limitsEnforced"] == true;
        let shown = shell(project, "python3 -c 'print(len(b\"x\" * (200 << 20)))'");
        assert_has(&shown, if is_enforced { "past the container's 32 MB of memory" } else { "209715200" });
        choose(project, "timeout:5s");
        assert_has(&shell(project, "sleep 600"), "timed out");
        assert_eq!(podman.containers(project), 0);
    });
}

#[test]
fn a_container_that_a_crash_left_is_removed_at_recovery() {
    with_podman(&[], |project, podman| {
        choose(project, "");
        let mut marina = project.start(&["--allow-exec", "-c", "code run sh -c 'touch begun; sleep 600'"]);
        wait_until("it runs", || project.has("begun"));
        marina.kill().unwrap();
        marina.wait().unwrap();
        assert_eq!(podman.containers(project), 1);
        assert_has(&project.ok("code status"), "Outcome unknown");
        assert_eq!(podman.containers(project), 0);
    });
}

#[test]
fn a_failed_runtime_is_an_error_and_never_the_hosts_turn() {
    with_podman(&[], |project, _| {
        project.write("test_maths.py", format!("open('ran', 'w')\n{TEST}"));
        let fails = |project: &mut Project, (variable, value): (&str, &str), status: &str, reason: &str| {
            project.set("MARINA_CODE_CONTAINER_IMAGE", IMAGE);
            project.set(&format!("MARINA_CODE_CONTAINER_{variable}"), value);
            let reply = project.reply("code verify");
            assert_eq!(reply["data"]["status"], status, "{reply}");
            assert_has(reply["data"]["reason"].as_str().unwrap(), reason);
            assert!(!project.has("ran"));
            project.env.retain(|name, _| !name.starts_with("MARINA_CODE_CONTAINER"));
        };
        fails(
            project,
            ("IMAGE", "localhost/absent:1"),
            "error",
            "localhost/absent:1 is not here, and runs never pull",
        );
        fails(
            project,
            ("INIT", "echo no such environment; false"),
            "error",
            "not ready for the command: no such environment",
        );
        fails(project, ("INIT", "PATH=/bin"), "not_run", "`python3` is not in the image");
        std::fs::remove_dir_all(project.root.join(".git")).unwrap();
        fails(project, ("SYNC", "mount"), "error", "the root of a Git repository");
    });
}

#[test]
fn with_sync_patch_the_image_gets_the_changes_and_the_folder_gets_nothing() {
    let image =
        [("work/maths.py", SOURCE), ("work/test_maths.py", TEST), ("work/old.txt", ""), ("work/built", "")];
    with_podman(&image, |project, _| {
        project.write("old.txt", "");
        project.commit();
        choose(project, "sync:patch");
        std::fs::remove_file(project.root.join("old.txt")).unwrap();
        project.write("maths.py", SOURCE.replace('+', "*"));
        project.write("new é/data.bin", [0, 255]);
        assert_has(
            &shell(project, "echo * $(cat new*/data.bin | wc -c); touch made"),
            "built maths.py new é test_maths.py 2\n",
        );
        assert!(!project.has("made"));
        // The image is now behind HEAD.
        project.commit();
        for line in ["code verify", "code verify candidate"] {
            assert_eq!(verdict(project, line), json!(["passed", {"passed": 2, "failed": 0, "skipped": 0}]));
        }
    });
}

#[test]
fn dependencies_are_installed_only_with_the_network_and_an_empty_test_file_is_no_test() {
    with_podman(&[], |project, _| {
        project.git(&["rm", "-q", "maths.py", "test_maths.py"]);
        project.write(".gitignore", "node_modules\n");
        project.write("vendor/six/package.json", r#"{"name": "six", "version": "1.0.0"}"#);
        project.write("vendor/six/index.js", "module.exports = 6;\n");
        project.write(
            "package.json",
            r#"{"scripts": {"test": "node --test"}, "dependencies": {"six": "file:vendor/six"}}"#,
        );
        project.write(".npmrc", "offline=true\nupdate-notifier=false\n");
        let locked =
            project.program("npm").args(["install", "--package-lock-only", "--no-audit"]).output().unwrap();
        assert!(locked.status.success(), "{locked:?}");
        project.write(
            "six.test.js",
            "require('node:test')('six', () => require('node:assert').equal(require('six'), 6));\n",
        );
        project.commit();
        let line = "code verify candidate dependencies:auto";
        choose(project, "");
        assert_has(&project.not_ok(line), "an install needs a container with network:on");
        choose(project, "network:on");
        assert_eq!(verdict(project, line), json!(["passed", {"passed": 1, "failed": 0, "skipped": 0}]));
        assert!(!project.has("node_modules"));
        project.write("six.test.js", "");
        assert_eq!(verdict(project, line)[0], "not_run");
    });
}

#[test]
fn checks_use_what_uv_has_installed_from_the_lockfile() {
    const WHEEL: &str = "import zipfile\nw = zipfile.ZipFile('six-1-py3-none-any.whl', 'w')\nw.writestr('six.py', 'SIX = 6')\n\
        w.writestr('six-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: six\\nVersion: 1\\n')\n\
        w.writestr('six-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')\n\
        w.writestr('six-1.dist-info/RECORD', '')\nw.close()";
    let manifest = "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3'\ndependencies = ['six']\n\
        [tool.uv]\noffline = true\nsources.six.path = 'six-1-py3-none-any.whl'\n";
    let test = "import six, unittest\nclass Six(unittest.TestCase):\n    def test_it(self): self.assertEqual(six.SIX, 6)\n";
    let mut project = Project::committed(&[("pyproject.toml", manifest), ("test_six.py", test)]);
    if !available(&["uv", "--version"]) {
        return;
    }
    let prepare = r#"python3 -c "$0" && uv lock -q && mkdir -p "$1/opt" && cp "$(command -v uv)" "$1/opt""#;
    let prepared = project
        .program("sh")
        .args(["-c", prepare, WHEEL])
        .arg(project.scratch.path().join("image"))
        .output()
        .unwrap();
    assert!(prepared.status.success(), "{prepared:?}");
    let Some(_podman) = Podman::set_up(&mut project, &[]) else { return };
    project.set("MARINA_CODE_CONTAINER_INIT", "PATH=$PATH:/opt");
    choose(&project, "network:on");

    let reply = project.reply("code verify candidate dependencies:uv");

    assert_eq!(reply["data"]["tests"], json!({"passed": 1, "failed": 0, "skipped": 0}), "{reply}");
    assert!(!project.has(".venv"));
}

#[test]
fn an_image_is_pulled_when_it_is_chosen_and_only_with_the_gate() {
    with_podman(&[], |project, _| {
        let archive = project.scratch.path().join("saved.tar");
        assert!(
            project
                .program("podman")
                .args(["save", "-q", "-o"])
                .arg(&archive)
                .arg(IMAGE)
                .status()
                .unwrap()
                .success()
        );
        let pull = |source: &str| {
            project.marina(&["-c", &format!("code workspace runner container image:docker-archive:{source}")])
        };
        let failed = pull("/absent.tar");
        assert_has(&(failed.stdout + &failed.stderr), "Commands still run on the workspace's host.");
        let pulled = pull(archive.to_str().unwrap());
        assert_has(&(pulled.stdout + &pulled.stderr), "· Writing manifest");

        project.set("MARINA_CODE_CONTAINER_IMAGE", IMAGE);
        project.set("MARINA_CODE_CONTAINER_REQUIRED", "false");
        let daemon = Daemon::shared(project, &[]);
        let (mut ada, mut operator) = (daemon.login("Ada"), daemon.owner());
        operator.ok("resident grant Ada code.exec");
        assert_has(&ada.ok("/code workspace runner container memory:64"), "memory:64");
        for option in [format!("image:{IMAGE}"), "network:on".to_owned()] {
            assert_has(
                &ada.not_ok(&format!("/code workspace runner container {option}")),
                "code.exec.unrestricted",
            );
        }
    });
}

#[test]
fn the_operators_policy_binds_every_session_and_needs_no_engine_to_refuse() {
    let mut project = Project::committed(&FILES);
    project.set("MARINA_CODE_CONTAINER_REQUIRED", "true");
    assert_has(&project.not_ok("code workspace runner local"), "The operator requires a container");
    assert_has(&project.not_ok("code verify"), "No container image is chosen");
    assert_has(&project.reply("code doctor").to_string(), "Commands run: nowhere");
    project.set("MARINA_CODE_CONTAINER_IMAGE", "theirs:1");
    assert_has(
        &project.not_ok("code workspace runner container network:on"),
        "may change only cpus:, memory: and timeout:",
    );
    assert_has(
        &project.not_ok("code workspace runner container -- source activate"),
        "`source activate` was not expected",
    );
    project.set("MARINA_CODE_CONTAINER_SYNC", "copy");
    assert_has(&project.marina(&["-c", "code status"]).stderr, "mount or patch");
}

#[test]
fn a_tags_job_is_checked_in_the_container_of_the_session_that_it_came_from() {
    with_podman(&[], |project, _| {
        let _model = project.script(vec![edit("maths.py", "+", "*"), summary()]);
        choose(project, "");
        let daemon = Daemon::folder(project, &[]);
        let mut contained = daemon.owner();
        daemon.owner().ok("code start On the host");
        contained.ok("comment new maths.py -- @marina it should double");
        let reply = |frame: &Value| frame["data"]["details"]["thread"]["messages"][1].clone();
        let answer = reply(&contained.wait(|frame| reply(frame).is_object()));
        assert_eq!(answer["change"]["verificationReason"], "tests: 2 passed, 0 failed");
    });
}

#[test]
fn checks_run_through_podmans_remote_client_as_on_a_mac() {
    with_podman(&[], |project, _| {
        let socket = project.scratch.path().join("podman.sock");
        let address = format!("unix://{}", socket.display());
        let mut service =
            project.program("podman").args(["system", "service", "--time=120", &address]).spawn().unwrap();
        wait_until("Podman listens", || socket.exists());
        project.set("CONTAINER_HOST", &address);
        choose(project, "");
        let checked = verdict(project, "code verify");
        service.kill().and_then(|()| service.wait()).unwrap();
        assert_eq!(checked, json!(["failed", {"passed": 1, "failed": 1, "skipped": 0}]));
    });
}
