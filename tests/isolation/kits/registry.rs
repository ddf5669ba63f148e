//! Names, sources, descriptors and secrets.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::network::SECRET;
use super::*;

fn listed(project: &Project, name: &str) -> Value {
    let list = project.marina(&["kit", "list", "--json"]).stdout;
    let mut kits = list.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    kits.find(|kit| kit["name"] == name).unwrap_or_default()
}

#[test]
fn a_bad_name_or_source_is_refused_before_an_engine_is_asked() {
    let mut project = Project::loose(&[("kit/kit.yaml", HEAD)]);
    project.set("PATH", "/absent");
    let pinned = format!("localhost/tool@sha256:{}", "0".repeat(64));
    for (name, source, cause) in [
        ("tool", "localhost/tool:latest", "not pinned by digest"),
        ("ps", &pinned, "reserved"),
        ("a/b", &pinned, "cannot name a Kit"),
        ("claude", &pinned, "The Kit `claude` exists"),
        ("tool", "kit", "must be outside the project"),
        ("tool", "/absent", "Cannot open /absent"),
        ("tool", "../absent", "there is no such folder"),
        ("tool", &pinned, "needs `podman` or `docker`"),
    ] {
        assert_refused(project.marina(&["kit", "install", name, "--from", source]), 1, cause);
    }
    assert_refused(project.marina(&["kit", "remove", "shell"]), 1, "packaged");
    for action in ["remove", "load", "reset"] {
        assert_refused(project.marina(&["kit", action, "tool"]), 1, "There is no Kit `tool`");
    }
    assert!(!marina_home(&project).join("commands.json").exists());
}

#[test]
fn a_malformed_commands_file_stops_everything_and_is_left_as_it_is() {
    let project = Project::loose(&[]);
    let (file, text) = (marina_home(&project).join("commands.json"), "{\n  \"tool\": \"tool:1\"\n}");
    fs::create_dir(marina_home(&project)).unwrap();
    fs::write(&file, text).unwrap();
    for (words, code) in [
        (&["list"][..], 1),
        (&["install", "a", "--from", "/"], 1),
        (&["remove", "tool"], 1),
        (&["run", "shell"], 125),
    ] {
        let cause = "commands.json is malformed: `tool:1` is not pinned by digest";
        assert_refused(project.marina(&[&["kit"], words].concat()), code, cause);
    }
    assert_eq!(fs::read_to_string(file).unwrap(), text);
}

#[test]
fn an_entry_overrides_a_packaged_kit_until_it_is_removed() {
    let Some(bench) = Bench::new() else { return };
    let (file, pinned) = (marina_home(&bench.project).join("commands.json"), bench.pinned(IMAGE));
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{{\n  \"box\": \"{pinned}\"\n}}\n"));
    fs::write(&file, format!("\u{feff}{{\r\n\"shell\": \"{pinned}\"\r\n}}\r\n")).unwrap();
    assert_eq!(bench.sh("shell", "echo mine").parts(), (0, "mine\n", ""));
    bench.ok(&["kit", "remove", "shell"]);
    for name in ["shell", "claude", "codex", "pi"] {
        assert_eq!(
            fields(&listed(&bench.project, name), &["source", "status"]),
            json!(["packaged", "not_loaded"])
        );
    }
}

#[test]
fn the_packaged_shell_is_built_from_the_program_alone() {
    let Some(bench) = Bench::new() else { return };
    bench.podman(&["tag", IMAGE, "docker.io/library/debian:bookworm-slim"]);
    assert_eq!(bench.ok(&["kit", "load", "shell"]), "`shell` is ready.\n  No network.\n");
    assert_eq!(bench.ok(&["kit", "run", "shell", "--", "-c", "cat notes.txt"]), "one\n");
}

#[test]
fn a_source_is_built_at_install_and_at_load_but_never_by_a_run() {
    let Some(bench) = Bench::new() else { return };
    let dir = PathBuf::from(bench.source(
        "say",
        "args:\r\n  who: {default: you, env: WHO}\r\n  at: {default: here, buildArg: AT}\r\n",
    ));
    let recipe =
        "ARG AT\r\nENV AT=$AT\r\nCOPY say /say\r\nENTRYPOINT [\"sh\", \"/say\"]\r\nCMD [\"hello\"]\r\n";
    fs::remove_file(dir.join("kit.dockerfile")).unwrap();
    fs::write(dir.join("kit.Dockerfile"), format!("\u{feff}FROM {IMAGE}\r\n{recipe}")).unwrap();
    fs::write(dir.join("say"), "echo $1 $WHO $AT").unwrap();
    let installed = bench.project.marina(&["kit", "install", "say", "--from", "../sources/say"]);
    assert_has(&installed.stderr, "COPY say /say");
    assert_eq!(listed(&bench.project, "say")["source"], dir.to_str().unwrap());
    assert_eq!(
        [bench.ok(&["kit", "run", "say"]), bench.ok(&["kit", "run", "say", "--", "bye"])],
        ["hello you here\n", "bye you here\n"]
    );

    fs::write(dir.join("say"), "echo changed").unwrap();
    assert_refused(bench.project.marina(&["kit", "run", "say"]), 125, "marina kit load say");
    bench.ok(&["kit", "load", "say,box"]);
    assert_eq!(bench.ok(&["kit", "run", "say"]), "changed\n");
    assert_refused(
        bench.project.marina(&["kit", "run", "say", "--dir", "../sources"]),
        125,
        "outside the project",
    );
}

#[test]
fn a_source_that_is_refused_leaves_no_name() {
    let Some(bench) = Bench::new() else { return };
    let refused = |dir: &str, cause| {
        assert_refused(bench.project.marina(&["kit", "install", "bad", "--from", dir]), 1, cause);
        assert_eq!(listed(&bench.project, "bad"), Value::Null);
    };
    let needing = |capability| format!("capabilities: [{{type: com.docker.sandbox/{capability}}}]");
    refused(&bench.source("a", "capabilities: ["), "kit.yaml is refused: ");
    refused(&bench.source("a", &needing("privileged@1")), "privileged@1, which Marina cannot enforce");
    refused(
        &bench.source("a", &needing("resources@1, config: {memory: 64g}")),
        "MARINA_KIT_MEMORY allows 8192",
    );
    refused(&bench.source("a", "dockerfile: other"), "it has no other");
    refused(&bench.source("a", &format!("build: \"FROM {IMAGE}\\nCOPY absent /\"")), "The build of");
    let dir = bench.source("a", "");
    symlink(bench.project.root.join("notes.txt"), format!("{dir}/link")).unwrap();
    refused(&dir, "link is a link");
    refused(bench.project.scratch.path().join("tmp").to_str().unwrap(), "must hold one descriptor");
}

#[test]
fn a_published_kits_descriptor_is_read_from_its_manifest() {
    let Some(bench) = Bench::new() else { return };
    let publish = |tag: &str, is_optional: bool| {
        let descriptor = json!({"schemaVersion": "3", "kind": "workload", "capabilities": [
            {"type": "com.docker.sandbox/sbx@1"},
            {"type": "com.docker.sandbox/network-policy@1", "config": {"runtime": {"allow": ["localhost:1"]}}},
            {"type": "com.docker.sandbox/resources@1", "config": {"memory": "64m"}},
            {"type": "com.docker.sandbox/usb-device@1", "optional": is_optional},
        ]});
        let (dir, annotation) =
            (bench.source("a", ""), format!("--annotation=vnd.docker.sandbox.kit.descriptor={descriptor}"));
        fs::write(format!("{dir}/Dockerfile"), format!("FROM {IMAGE}\nLABEL tag={tag}\n")).unwrap();
        bench.podman(&["build", &annotation, "--tag", tag, &dir]);
        bench.project.marina(&["kit", "install", "tool", "--from", &bench.pinned(tag)])
    };
    assert_refused(publish("localhost/needs:1", false), 1, "usb-device@1, which Marina cannot enforce");
    assert_has(&publish("localhost/likes:1", true).stdout, "Runs without com.docker.sandbox/usb-device@1");
    let granted = json!([["localhost:1"], ["com.docker.sandbox/usb-device@1"]]);
    assert_eq!(fields(&listed(&bench.project, "tool"), &["hosts", "skipped"]), granted);
    assert_refused(bench.sh("tool", "exec tail /dev/zero"), 137, "64 MB of memory");
    assert_eq!(fields(&bench.records("JobIntended")[0]["data"], &["hosts", "skipped"]), granted);
}

#[test]
fn secrets_are_stored_privately_and_never_shown() {
    let mut project = Project::loose(&[]);
    assert_refused(project.marina(&["secret", "import"]), 1, "nothing to import");
    project.set("OPENAI_API_KEY", SECRET);
    project.set("GITHUB_TOKEN", "made-up");
    assert_eq!(
        project.marina(&["secret", "import"]).parts(),
        (0, "Stored the secrets of openai, github.\n", "")
    );
    assert_eq!(
        project.piped(&["secret", "set", "Acme"], "x\n").parts(),
        (0, "Stored the secret `acme`.\n", "")
    );
    assert_eq!(project.marina(&["secret", "remove", "github"]).code, 0);
    let file = marina_home(&project).join("secrets.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let refused = |exited: Exited, cause| {
        assert!(!exited.stderr.contains(SECRET), "{exited:?}");
        assert_refused(exited, 1, cause);
    };
    refused(project.marina(&["secret", "set", "acme", SECRET]), "not an argument");
    refused(project.piped(&["secret", "set", "acme"], &format!("{SECRET}\nmore")), "on one line");
    refused(project.marina(&["secret", "set", "acme"]), "not a secret");
    refused(project.marina(&["secret", "set", "a b"]), "cannot name a service");
    refused(project.marina(&["secret", "remove", "github"]), "There is no secret");
    assert_eq!(project.marina(&["secret", "list"]).stdout, "acme\nopenai\n");
    fs::write(&file, format!("\"{SECRET}\"")).unwrap();
    refused(project.marina(&["secret", "list"]), "secrets.json is malformed, at line 1");
}
