//! Each kind of file that people write, as their editors save it, in a project and a home with spaces and accents.

use crate::support::project::*;

/// The clean text comes first.
fn savings(clean: &str) -> [(&'static str, String); 6] {
    [
        ("clean", clean.to_owned()),
        ("BOM", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("no last newline", clean.trim_end().to_owned()),
        ("trailing spaces", clean.replace('\n', "  \n")),
        ("all of them", format!("\u{feff}{}", clean.replace('\n', " \r\n").trim_end())),
    ]
}

fn project(files: &[(&str, &str)]) -> Project {
    let mut project = Project::committed(&[&[("n.txt", "a\n")], files].concat());
    project.set("MARINA_HOME", "~/mon état\r");
    std::fs::create_dir(project.home().join("mon état")).unwrap();
    project
}

/// `name` is relative to the project, and `observe` must give something that holds `expected`.
#[track_caller]
fn check(name: &str, clean: &str, expected: &str, observe: impl Fn(&mut Project) -> String) {
    for (how, text) in savings(clean) {
        let mut project = project(&[]);
        project.write(name, text);
        let observed = observe(&mut project);
        assert!(observed.contains(expected), "{how}: {observed}");
    }
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn the_configuration() {
    for name in ["config.toml", "Config.TOML"] {
        let (path, text) = (format!("../home/mon état/{name}"), "# café\ndaily_spend_cap_usd = 20.5\n");
        check(&path, text, "$20.50", |project| project.ok("code cost"));
    }
}

#[test]
fn the_commands_file() {
    let text = format!("{{\n\"mine\": \"localhost/mine@sha256:{}\"\n}}\n", "a".repeat(64));
    for name in ["commands.json", "Commands.json"] {
        check(&format!("../home/mon état/{name}"), &text, "Removed `mine`", |project| {
            project.marina(&["kit", "remove", "mine"]).stdout
        });
    }
}

#[test]
fn a_harness() {
    let text = "{\n\"version\": 1,\n\"agent\": \"marina\",\n\"model\": \"ollama/chosen\"\n}\n";
    check("mon harnais.json", text, "Coder: ollama/chosen", |project| {
        project.piped(&["--harness", "mon harnais.json"], "").stdout
    });
}

#[test]
fn an_automation() {
    let text = "[[automation]]\nname = 'job'\non = { cron = '0 3 * * *' }\nsteps = ['look']\n";
    check("mes tâches.toml", text, "cron 0 3 * * *", |project| project.ok("auto add 'mes tâches.toml'"));
}

#[test]
fn an_instruction_file() {
    check("AGENTS.md", "Règle une\nUse tabs.\n", "\\nRègle une", |project| {
        let model = project.script(vec![summary()]);
        project.ok("code do Look");
        assert!(!model.heard().contains("\\r"));
        model.heard()
    });
}

#[test]
fn a_projects_manifest() {
    let package = "{\n\"scripts\": {\"test\": \"node --test\"}\n}\n";
    check("package.json", package, "npm run test (detected)", |project| project.ok("code doctor"));
    let workspace = "[workspace]\nmembers = []\n";
    check("Cargo.toml", workspace, "cargo test --workspace --no-fail-fast", |project| {
        project.ok("code doctor")
    });
}

#[test]
fn a_deliverys_manifest() {
    let files =
        [("Cargo.toml", "[package]\nname = 'a'\nedition = '2024'\n"), ("src/lib.rs", "#[test]\nfn a() {}\n")];
    let text = "{\n\"files\": [\"Cargo.toml\", \"src/lib.rs\"],\n\"checks\": [\"cargo test\"]\n}\n";
    check("à livrer.json", text, "\"passed\"", |project| {
        files.iter().for_each(|(name, text)| project.write(name, text));
        project.reply("code verify delivery manifest:'à livrer.json'")["data"]["status"].to_string()
    });
}

#[test]
fn a_patch_applies_unless_spaces_were_added_to_its_lines() {
    for (how, patch) in savings("--- a/n.txt\n+++ b/n.txt\n@@ -1 +1 @@\n-a\n+b\n") {
        let project = project(&[]);
        let proposed = project.reply(&format!("code patch mine\n{patch}"));
        if patch.contains("-a ") {
            assert_has(proposed["text"].as_str().unwrap(), "Hunk 1 does not match `n.txt`");
        } else {
            project.ok("code apply");
            assert_eq!(project.read("n.txt"), "b\n", "{how}");
        }
    }
}

#[test]
fn a_piped_script() {
    for (how, script) in savings("code write c.txt\nhi\n.\ncode edit n.txt a b\n") {
        let project = project(&[]);
        let exited = project.piped(&[], &script);
        assert_eq!(
            (project.read("c.txt").trim(), &*project.read("n.txt")),
            ("hi", "b\n"),
            "{how}: {exited:?}"
        );
    }
}

#[test]
fn a_manifest_that_cannot_be_read_is_named_to_the_user_and_to_the_coder() {
    for (name, bytes, cause) in [
        (
            "package.json",
            br#"{"scripts":{"test":"x",}}"#.to_vec(),
            "package.json is malformed: trailing comma",
        ),
        ("package.json", utf16("{}"), "package.json is malformed: it is not UTF-8"),
        ("Cargo.toml", utf16("[package]"), "Cargo.toml is malformed: it is not UTF-8"),
        ("pyproject.toml", b"[project".to_vec(), "pyproject.toml is malformed: unclosed table"),
    ] {
        let mut project = project(&[]);
        project.write(name, bytes);
        assert_has(project.reply("code doctor")["text"].as_str().unwrap(), cause);
        let model = project.script(vec![summary()]);
        project.ok("code do Look");
        assert_has(&model.heard(), cause);
    }
}

#[test]
fn instructions_in_another_encoding_are_reported_and_not_sent() {
    let mut project = project(&[]);
    project.write("AGENTS.md", utf16("Use tabs.\n"));
    assert_has(project.reply("code doctor")["text"].as_str().unwrap(), "it is not UTF-8 text");
    let model = project.script(vec![summary()]);
    project.ok("code do Look");
    assert_has(&model.heard(), "were not loaded: it is not UTF-8 text");
}

#[test]
fn a_crlf_is_no_trailing_whitespace() {
    let project = project(&[("w.txt", "a\r\nb\r\n")]);
    let complains = |new: &str| {
        project.write("w.txt", new);
        project.not_ok("code verify").contains("trailing whitespace")
    };
    assert_eq!(["c\r\nb\r\n", "c \r\nb\r\n"].map(complains), [false, true]);
}

#[test]
fn a_task_in_another_encoding_and_an_overlong_harness_are_refused_for_that() {
    let project = project(&[]);
    project.write("task.txt", utf16("Repair it"));
    let task = std::fs::File::open(project.root.join("task.txt")).unwrap();
    let refused = project.program(env!("CARGO_BIN_EXE_marina")).arg("-p").stdin(task).output().unwrap();
    assert_has(&String::from_utf8_lossy(&refused.stderr), "from stdin: it is not UTF-8");
    project.write("h.json", " ".repeat(2 << 20));
    assert_has(&project.marina(&["--harness", "h.json"]).stderr, "it is larger than 1 MiB");
}
