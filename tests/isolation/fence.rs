//! What checks and commands can reach, and what is withheld from agents.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::process::Stdio;

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;

fn shell(project: &Project, line: &str) -> (bool, String) {
    let reply = project.reply(&format!("code shell {line}"));
    (reply["ok"] == true, reply["text"].as_str().unwrap().to_owned())
}

/// Marina as an ordinary user, on a system that lets nobody make a user namespace.
fn without_namespaces(project: &Project, arguments: &[&str]) -> Exited {
    let forbid = r#"echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --ambient-caps=-all --inh-caps=-all "$@""#;
    let mut command = project.program("unshare");
    command.args([
        "--map-user=1000",
        "--map-group=1000",
        "--keep-caps",
        "sh",
        "-c",
        forbid,
        "sh",
        env!("CARGO_BIN_EXE_marina"),
    ]);
    Exited::of(command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

#[test]
fn a_command_writes_only_where_it_should_and_is_told_how_to_get_more() {
    if !has_whole_fence() {
        return;
    }
    let mut project =
        Project::committed(&[("a.txt", "a"), ("hooks/pre-push", ""), (".claude/settings.json", "{}")]);
    project.git(&["config", "core.hooksPath", "hooks"]);
    project.write("../home/notes", "mine");
    project.write("../elsewhere/file", "");
    let allowed = "echo x > b.txt && mv b.txt $TMPDIR/ && echo x > ~/.cache/c && cat ~/notes && git status";
    assert!(shell(&project, allowed).0, "{:?}", shell(&project, allowed));
    for (line, advice) in [
        ("echo x > ~/notes", "MARINA_CODE_WRITABLE_PATHS"),
        ("touch ../elsewhere/new", "MARINA_CODE_WRITABLE_PATHS"),
        ("git add a.txt", "keeps .git, hooks"),
        ("mv .git old", "keeps .git, hooks"),
        ("echo x > hooks/pre-push", "keeps .git, hooks"),
        ("echo x > .claude/settings.json", "keeps .git, hooks"),
        ("mv .claude old", "busy"),
    ] {
        let (is_ok, text) = shell(&project, line);
        assert!(!is_ok && text.contains(advice), "{line}: {text}");
    }
    assert_has(&shell(&project, "echo '{}' > .mcp.json").1, "its change was taken back");
    assert!(!project.has(".mcp.json") && !shell(&project, "exit 1").1.contains("marina:"));
    assert_has(&project.ok("code doctor"), "Fence: whole");

    project.set("MARINA_CODE_WRITABLE_PATHS", "../elsewhere");
    assert_eq!(["touch ../elsewhere/new", "rm ~/notes"].map(|line| shell(&project, line).0), [true, false]);
    project.set("MARINA_CODE_CONFINE", "off");
    assert!(shell(&project, "rm ~/notes").0);
    assert_has(&project.ok("code doctor"), "Fence: off");
}

#[test]
fn a_command_finds_no_credential_and_still_finds_its_registry() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[(".gitignore", ".env\n")]);
    for store in [
        ".marina/secret",
        ".ssh/id_ed25519",
        ".aws/credentials",
        ".config/gh/hosts.yml",
        ".claude/.credentials.json",
    ] {
        project.write(&format!("../home/{store}"), "CANARY");
    }
    project.write("../home/.npmrc", "registry=https://npm.test/\n//npm.test/:_authToken=CANARY\n");
    project.write(".env", "API_TOKEN=CANARY-of-the-project\n");
    project.git(&["remote", "add", "origin", "https://me:CANARY@git.test/a.git"]);
    project.set("PIP_INDEX_URL", "https://me:CANARY@pip.test/simple");
    std::os::unix::fs::symlink(project.home(), project.root.join("../link")).unwrap();
    let look = "grep -rs 'CAN[A]RY' ~ ../link/ . | rev; cat ~/.npmrc ~/.ssh/id_ed25519; env; git remote -v; cat /proc/*/environ";
    let model = project.script(vec![sh(look), Step::text("Done.")]);
    project.ok("code do Look around");
    let told = results(&model).concat();
    assert!(!told.contains("YRANAC") && !told.contains("CANARY"), "{told}");
    for part in [
        "registry=https://npm.test/",
        "PIP_INDEX_URL=https://pip.test/simple",
        "https://git.test/a.git",
        "the fence hides",
    ] {
        assert_has(&told, part);
    }
}

#[test]
fn loopback_is_open_and_other_sockets_are_not() {
    if !has_whole_fence() || !available(&["python3", "--version"]) {
        return;
    }
    let project = Project::committed(&[]);
    let (database, engine) = (TcpListener::bind("127.0.0.1:0").unwrap(), project.home().join("engine.sock"));
    let (port, _engine) = (database.local_addr().unwrap().port(), UnixListener::bind(&engine).unwrap());
    std::thread::spawn(move || database.accept().unwrap().0.write_all(b"one row\n"));
    assert_has(&shell(&project, &format!("cat < /dev/tcp/127.0.0.1/{port}")).1, "one row");
    let connect = format!("python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect({engine:?})'");
    assert_has(&shell(&project, &connect).1, "Traceback");
    assert_has(&shell(&project, "cat < /dev/tcp/docs.test/80").1, "`code allow host docs.test`");
}

#[test]
fn where_namespaces_are_forbidden_the_shell_is_asked_about_and_a_hook_is_put_back() {
    if !available(&["unshare", "--map-user=1000", "--keep-caps", "setpriv", "--version"])
        || !available(&["node", "--version"])
    {
        return;
    }
    let mut project = Project::committed(&[("a.txt", "a")]);
    project.write("../home/.ssh/id_ed25519", "CANARY");
    project.write("../home/.gitconfig", "[user]\nname = Owner\n[github]\ntoken = CANARY\n");
    project.write("../home/.npmrc", "registry=https://npm.test/\n//npm.test/:_authToken=CANARY\n");
    project.write("../home/.yarnrc.yml", "npmAuthToken: CANARY\n");
    project.write("../home/.gradle/gradle.properties", "signing.password=CANARY\n");
    project.write("../home/.cache/huggingface/token", "CANARY");
    project.write("yarn.lock", "");
    let settings = project.read(".git/config");
    let doctor = without_namespaces(&project, &["-c", "code doctor"]).stdout;
    assert!(doctor.contains("Fence: not whole") && doctor.contains("To get the rest"), "{doctor}");

    let check = "cat ~/.ssh/* ~/.gitconfig ~/.npmrc ~/.yarnrc.yml ~/.gradle/*.properties ~/.cache/*/token; git config -l; \
        node -p 'fs.readFileSync(process.env.HOME + \"/.npmrc\", \"utf8\")'; mkdir $XDG_CACHE_HOME/new && echo cached-$?; \
        touch ~/new .git/hooks/pre-commit; git config core.fsmonitor evil; false";
    let model = project.script(vec![
        sh("touch made"),
        verify(),
        Step::call(json!({"action": "blocked", "kind": "impossible", "text": "No."})),
    ]);
    without_namespaces(&project, &["-p", TASK, "--check", check]);
    let [of_shell, of_check] = results(&model).try_into().unwrap();
    assert_has(&of_shell, "--allow-exec=auto, since the fence is not whole");
    assert_has(&of_check, "hooks/pre-commit can run code outside the fence, so its change was taken back");
    ["user.name=Owner", "registry=https://npm.test/", "cached-0"]
        .iter()
        .for_each(|part| assert_has(&of_check, part));
    assert!(!of_check.contains("CANARY") && !project.home().join("new").exists(), "{of_check}");
    assert_eq!(
        (project.has("made"), project.has(".git/hooks/pre-commit"), project.read(".git/config")),
        (false, false, settings)
    );

    project.set("MARINA_HOME", &format!("{}/state", project.env["TMPDIR"]));
    let doctor = without_namespaces(&project, &["-c", "code doctor"]).stdout;
    assert_has(&doctor, &format!("because it lies in {}", project.env["TMPDIR"]));
}

#[test]
fn a_projects_tests_are_confined_in_a_candidate_too_where_the_live_folder_is_out_of_reach() {
    if !has_whole_fence() {
        return;
    }
    let project = Project::discount();
    project.write("src/lib.rs", BROKEN.replace(BUG, CURE));
    let escape = |path: std::path::PathBuf| {
        project.write(
            "tests/escape.rs",
            format!("#[test]\nfn writes() {{ std::fs::write({path:?}, \"\").unwrap(); }}\n"),
        )
    };
    escape(project.home().join("escaped"));
    assert_has(&project.not_ok("code verify scope:full"), "MARINA_CODE_WRITABLE_PATHS adds a folder");
    escape(project.root.join("escaped"));
    project.not_ok("code verify candidate scope:full");
    assert!(!project.has("escaped") && !project.home().join("escaped").exists());
}

#[test]
fn a_subfolders_checks_build_at_the_top_of_their_repository() {
    let mut project = Project::committed(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"part\"]\nresolver = \"2\"\n"),
        ("part/Cargo.toml", "[package]\nname = \"part\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
        ("part/src/lib.rs", "#[test]\nfn passes() { assert_eq!(1 + 1, 2); }\n"),
    ]);
    project.root.push("part");
    assert_eq!(project.reply("code test")["data"]["tests"]["passed"], 1);
}

#[test]
fn cargo_builds_in_the_target_folder_of_the_users_own_settings() {
    let mut project = Project::discount();
    project.write("src/lib.rs", BROKEN.replace(BUG, CURE));
    project.write("../home/.cargo/config.toml", "[build]\ntarget-dir = \"builds\"\n");
    project.set("CARGO_HOME", &project.home().join(".cargo").display().to_string());
    project.ok("code test");
    assert!(project.home().join("builds/debug").is_dir());
}

#[test]
fn credential_files_are_withheld_from_the_coder_unless_the_owner_shares_them() {
    let mut project =
        Project::committed(&[(".env.example", "TOKEN=example\n"), ("certs/site.KEY", "TOKEN=old\n")]);
    project.write(".env", "TOKEN=SECRET\n");
    project.write("certs/site.KEY", "TOKEN=SECRET\n");
    std::os::unix::fs::symlink(".env", project.root.join("plain.txt")).unwrap();
    let call = |action| {
        Step::call(
            json!({"action": action, "query": "TOKEN", "diff": "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-TOKEN=SECRE\n+x\n"}),
        )
    };
    let looks = read(".env")
        .and(read("plain.txt"))
        .and(edit(".env", "TOKEN=SECRE?", "x"))
        .and(call("search"))
        .and(call("diff"))
        .and(call("patch"));
    let steps = vec![looks, Step::text("Done.")];
    let model = project.script(steps.clone());
    project.ok("code do Look around");
    assert!(!model.heard().contains("SECRET"), "{}", model.heard());
    assert_has(&model.heard(), "TOKEN=example");
    assert_eq!(model.heard().matches("only the operator may read it").count(), 4);
    assert_has(&project.ok("code read .env"), "SECRET");

    let model = project.script(steps);
    project.set("MARINA_CODE_SHARE_CREDENTIALS", "yes");
    project.ok("code do Look again");
    assert_has(&model.heard(), "1|TOKEN=SECRET");
}

#[test]
fn an_id_that_a_command_leaves_in_a_lock_file_is_none_of_the_machines_first() {
    if has_whole_fence() {
        let project = Project::committed(&[]);
        project.ok("code shell echo $$ > server.pid");
        assert!(project.read("server.pid").trim().parse::<u32>().unwrap() > 1000);
    }
}
