//! `marina connect` and `marina attach`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Barrier};

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::tmux::Terminal;
use crate::support::wire::Daemon;

/// Another user of the same machine, with a home of their own.
fn visitor() -> Project {
    Project::loose(&[])
}

/// The data of one command, run as `name`.
#[track_caller]
fn run_as(user: &Project, daemon: &Daemon, name: &str, line: &str) -> Value {
    let exited = user.marina(&["connect", name, "--url", &daemon.url, "--json", "-c", line]);
    assert_eq!(exited.code, 0, "{exited:?}");
    exited.json()["data"].take()
}

fn start_session(user: &Project, daemon: &Daemon, name: &str, title: &str) -> String {
    run_as(user, daemon, name, &format!("code start {title}"))["session"]["id"].as_str().unwrap().to_owned()
}

#[track_caller]
fn refusal(user: &Project, arguments: &[&str]) -> String {
    let exited = user.marina(arguments);
    assert_eq!(exited.code, 1, "{exited:?}");
    exited.stderr
}

/// The only credential that `user` has, which must be private.
fn saved_token(user: &Project) -> Value {
    let dir = user.home().join(".marina/sessions");
    let [file] = &files_under(&dir)[..] else { panic!("not one credential") };
    assert_eq!(
        [&dir, file].map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777),
        [0o700, 0o600]
    );
    serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap()["token"].take()
}

#[test]
fn whoever_starts_the_daemon_is_its_operator_wherever_it_listens() {
    let project = Project::discount();
    for guest in ["Ada", "Ben"] {
        let _daemon = Daemon::shared(&project, &[]);
        let before = saved_token(&project);
        let exited = project.piped(&["connect"], &format!("resident invite {guest}\nexit\nsay unheard\n"));
        assert_has(&exited.stdout, "connected as owner");
        assert_has(&exited.stdout, guest);
        assert!(exited.code == 0 && !exited.stdout.contains("unheard"), "{exited:?}");
        assert_ne!(saved_token(&project), before);
    }
}

#[test]
fn leaving_detaches_and_attaching_again_replays_nothing() {
    let mut project = Project::discount();
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let second = Step::text("Second thought.").and(fix()).before(move || _ = held.wait());
    let model = project.script(vec![Step::text("First thought.").and(read("src/lib.rs")), second, summary()]);
    let daemon = Daemon::shared(&project, &[]);
    let session = start_session(&project, &daemon, "owner", "repair");

    let first = project.piped(&["attach"], "make the discount a share\n");
    assert_has(
        &first.stdout,
        &format!("Attached to {session} as owner\nServer workspace: {}", project.root.display()),
    );
    assert_eq!(first.code, 0);
    wait_until("the work has gone on", || model.requests().len() == 2);

    let mut again = project.start(&["attach"]);
    let mut lines = BufReader::new(again.stdout.take().unwrap()).lines().map(Result::unwrap);
    let opening: String = lines.by_ref().take_while(|line| !line.contains("Ctrl+D detaches")).collect();
    gate.wait();
    let shown = opening + &lines.take_while(|line| !line.starts_with("Next:")).collect::<String>();
    for part in ["Second thought.", "· edit src/lib.rs", "Done. All tests pass."] {
        assert_has(&shown, part);
    }
    assert!(!shown.contains("First thought."), "{shown}");
    assert_eq!(model.requests().len(), 3);

    drop(daemon);
    let _input = again.stdin.take();
    let lost = Exited::of(again);
    assert_eq!(lost.code, 1);
    assert_has(&lost.stderr, "Nothing is sent again");
}

#[test]
fn attach_finds_what_is_left_out_and_names_what_it_cannot_choose() {
    let (project, mut user) = (Project::discount(), visitor());
    let daemon = Daemon::shared(&project, &[]);
    let url = daemon.url.as_str();
    assert_has(&refusal(&user, &["attach"]), "No server is known");
    assert_has(
        &refusal(&user, &["attach", url, "--name", "Ada"]),
        &format!("Authenticate first: marina connect Ada --url {url}"),
    );

    run_as(&user, &daemon, "Ada", "who");
    let none = format!(
        "No active coding sessions for Ada on {url}. Start one there with `marina connect`, then `code start`."
    );
    assert_has(&refusal(&user, &["attach"]), &none);
    assert_eq!(run_as(&user, &daemon, "Ada", "code list")["sessions"], json!([]));

    start_session(&user, &daemon, "Ada", "closed");
    run_as(&user, &daemon, "Ada", "code done");
    let first = start_session(&user, &daemon, "Ada", "first");
    assert_has(&user.marina(&["attach", &url.replace("127.0.0.1", "localhost")]).stdout, &first);
    let second = start_session(&user, &daemon, "Ada", "second");
    let several = refusal(&user, &["attach"]);
    assert!(
        several.contains(&first) && several.contains(&second) && !several.contains("closed"),
        "{several}"
    );

    let bens = start_session(&user, &daemon, "Ben", "his");
    assert_has(&refusal(&user, &["attach"]), "several identities on");
    assert_has(&user.marina(&["attach", "--name", "ben"]).stdout, &bens);

    let elsewhere = Project::discount();
    let other = Daemon::shared(&elsewhere, &[]);
    run_as(&user, &other, "Ada", "who");
    assert_has(&refusal(&user, &["attach", "--name", "Ada"]), "identities on several servers");
    assert_has(
        &refusal(&user, &["--name", "Ada"]),
        "Missing --url (or MARINA_URL) and --session. `marina attach`",
    );
    user.set("MARINA_URL", url);
    assert_has(&refusal(&user, &["--name", "Ada"]), "Missing --session. `marina attach`");
    assert_has(&user.marina(&["--name", "Ada", "--session", &first]).stdout, &format!("Attached to {first}"));
}

#[test]
fn a_refused_attach_keeps_the_next_token_and_makes_no_new_identity() {
    let (project, mut user) = (Project::discount(), visitor());
    let daemon = Daemon::shared(&project, &[]);
    let owners = start_session(&project, &daemon, "owner", "private");
    let own = start_session(&user, &daemon, "Ada", "mine");
    let before = saved_token(&user);
    assert_has(&refusal(&user, &["attach", "--session", &owners]), "You have no session");
    assert_ne!(saved_token(&user), before);
    assert_has(&user.marina(&["attach"]).stdout, &own);

    let renewed = run_as(&project, &daemon, "owner", "resident reset Ada")["token"].take();
    let stale = saved_token(&user);
    for command in ["attach", "connect"] {
        assert_has(&refusal(&user, &[command]), "resident reset Ada");
    }
    assert_eq!(saved_token(&user), stale);
    user.set("MARINA_TOKEN", renewed.as_str().unwrap());
    assert_has(&refusal(&user, &["attach", "--name", "Ben"]), "belongs to Ada, not to Ben");
    assert_has(&user.marina(&["attach"]).stdout, &own);
    assert_has(&refusal(&user, &["attach"]), "refused MARINA_TOKEN");
    user.set("MARINA_TOKEN", "");
    assert_has(&user.marina(&["attach"]).stdout, &own);
}

#[test]
fn terminals_that_start_together_share_one_credential() {
    let project = Project::discount();
    let _daemon = Daemon::shared(&project, &[]);
    let started = [(); 6].map(|()| project.start(&["connect", "-c", "who"]));
    assert_eq!(started.map(|child| Exited::of(child).code), [0; 6]);
}

#[test]
fn a_bad_address_or_credential_file_is_named() {
    let (project, user) = (Project::discount(), visitor());
    let daemon = Daemon::shared(&project, &[]);
    assert_has(&refusal(&user, &["connect", "Ada", "--url", "ftp://x"]), "`ftp://x` is no server's address");
    let astray = format!("{}/astray", daemon.url);
    assert_has(
        &refusal(&user, &["connect", "Ada", "--url", &astray]),
        &format!("Cannot reach {astray}: HTTP error: 404"),
    );
    assert_has(&refusal(&user, &["connect", "A", "--url", &daemon.url]), "2 to 20 letters");
    assert_has(&refusal(&user, &["attach", &daemon.url, "--allow-exec"]), "pass it to `marina serve`");
    fs::write(user.home().join(".marina/sessions/torn.json"), "{").unwrap();
    assert_has(&refusal(&user, &["attach"]), "torn.json is damaged");
}

#[test]
fn a_terminal_offers_numbered_choices_and_counts_tells_in_its_prompt() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let (project, user) = (Project::discount(), visitor());
    let daemon = Daemon::shared(&project, &[]);
    run_as(&user, &daemon, "Ada", "who");
    let older = start_session(&user, &daemon, "Ben", "older");
    start_session(&user, &daemon, "Ben", "newer");

    let terminal = Terminal::run(&user, &["attach"]);
    terminal.see("  1. Ada\n  2. Ben");
    terminal.press(&["3", "Enter", "2", "Enter"]);
    terminal.see(&format!("  2. {older}  older"));
    terminal.press(&["2", "Enter"]);
    terminal.see(&format!("Attached to {older} as Ben"));
    terminal.see("my projéct · ready ›");
    terminal.write("half a thought");
    run_as(&project, &daemon, "owner", "tell Ben lunch is here");
    terminal.see("my projéct · ready · World 1 › half a thought");
    terminal.press(&["F6"]);
    terminal.see("[world] owner tells you: lunch is here\nmy projéct · ready · world ›");
    terminal.send("/quit");
    terminal.see("left with 0\n icanon");
}

#[test]
fn a_lost_connection_is_told_and_the_draft_is_kept() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    for mode in [&["attach"][..], &["attach", "--tui"]] {
        let (project, user) = (Project::discount(), visitor());
        let daemon = Daemon::shared(&project, &[]);
        start_session(&user, &daemon, "Ada", "work");
        let terminal = Terminal::open(&user, mode);
        terminal.write("half a thought");
        drop(daemon);
        terminal.see("my projéct · disconnected");
        terminal.see("The connection ended: ");
        terminal.press(&["Enter"]);
        terminal.see("Not sent: the connection has ended.");
        terminal.write(" more");
        terminal.see("› half a thought more");
        terminal.press(&["C-c", "C-d"]);
        terminal.see("left with 1\n icanon");
        let history = files_under(&user.home().join(".marina/history"));
        assert_has(&std::fs::read_to_string(&history[0]).unwrap(), "\"half a thought more\"\n");
    }
}

#[test]
fn a_server_starts_no_worker() {
    let project = Project::discount();
    let daemon = Daemon::shared(&project, &[]);
    let exited = project.marina(&["connect", "owner", "--url", &daemon.url, "-c", "code agents use claude"]);
    assert_has(&exited.stderr, "Workers run on the machine of their terminal, so a server starts none.");
}
