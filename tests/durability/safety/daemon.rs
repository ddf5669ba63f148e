//! Strangers, stalled clients, lost replies and a full disk.

use super::*;
use crate::support::wire::{Daemon, Wire};

fn tells(wire: &Wire) -> Vec<Value> {
    let tells = wire.seen.iter().filter(|frame| frame["data"]["messageRef"].is_string());
    tells.map(|frame| fields(&frame["data"], &["messageRef", "message"])).collect()
}

#[test]
fn only_the_operator_reads_credential_files_and_ignored_ones() {
    let project = Project::committed(&[(".gitignore", "local/\n"), ("a.txt", "shared")]);
    project.write(".env", "MODE=private");
    project.write("local/notes.txt", "private");
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    assert_eq!(ada.details("standing")["gates"], json!(["code.read"]));
    assert_has(&ada.ok("code read a.txt"), "shared");
    for path in [".env", "local/notes.txt"] {
        assert_has(&ada.not_ok(&format!("code read {path}")), "only the operator may read it");
        assert_has(&owner.ok(&format!("code read {path}")), "private");
    }
    assert_eq!(ada.details("code search private")["hits"], json!([]));
    ada.ok(&format!("code workspace use {}", project.root.join("local").display()));
    ada.ok("code start inside");
    assert_has(&ada.not_ok("code read notes.txt"), "only the operator may read it");
}

#[test]
fn a_bare_name_behind_a_proxy_has_no_access_until_it_is_admitted() {
    let project = Project::committed(&[("a.txt", "shared")]);
    let daemon = Daemon::shared(&project, &[]);
    for (name, header) in [("Ada", "x-forwarded-for"), ("Bo", "forwarded"), ("Cy", "via")] {
        let wire = Wire::open(&format!("{}/ws", daemon.url), &[(header, "127.0.0.1")]).unwrap();
        let mut wire = wire.entered(json!({"type": "login", "name": name}));
        assert_has(&wire.not_ok("code read a.txt"), "has no access to the projects");
        daemon.owner().ok(&format!("resident admit {name}"));
        assert_has(&wire.ok("code read a.txt"), "shared");
    }
}

#[test]
fn a_resident_without_exec_can_store_only_so_much() {
    let project = Project::committed(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let mut ada = daemon.login("Ada");
    let patch =
        format!("code patch big\n--- /dev/null\n+++ b/big.txt\n@@ -0,0 +1 @@\n+{}\n", "x".repeat(1 << 20));
    let refusal = (0..16).map(|_| ada.command(&patch)).last().unwrap();
    assert_has(&refusal.output.to_string(), "Ada can store no more today");
    daemon.owner().ok("resident grant Ada code.exec");
    assert!(!ada.command(&patch).output.to_string().contains("can store no more"));
}

#[test]
fn a_tell_is_sent_again_until_a_client_has_shown_that_it_got_it() {
    let project = Project::committed(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut ada, stalled) = (daemon.login("Ada"), daemon.login("Bo"));
    assert_eq!(ada.details("tell Bo first")["delivery"], "sent");
    let mut bo = daemon.auth(&stalled.session["token"]);
    drop(stalled);
    bo.wait(|frame| frame["data"]["messageRef"].is_string());
    assert_eq!(tells(&bo), [json!(["tell:1", "first"])]);
    let is_recorded = || {
        project
            .marina(&["journal", "log", "--world", "--type", "LettersDelivered"])
            .stdout
            .contains("inbox/Bo")
    };
    wait_until("the delivery is recorded", || bo.command("who").ok && is_recorded());
    let mut again = daemon.auth(&bo.session["token"]);
    ada.ok("tell Bo second");
    again.wait(|frame| frame["data"]["messageRef"].is_string());
    assert_eq!(tells(&again), [json!(["tell:2", "second"])]);
}

#[test]
fn the_inbox_reaches_every_message_that_is_kept() {
    let project = Project::committed(&[]);
    let commands: Vec<String> =
        (1..=60).flat_map(|number| ["-c".to_owned(), format!("tell owner word {number}")]).collect();
    assert_eq!(project.marina(&commands.iter().map(String::as_str).collect::<Vec<_>>()).code, 0);
    let counts = |line: &str| {
        let data = project.reply(line)["data"].take();
        json!([data["letters"].as_array().unwrap().len(), data["older"]])
    };
    assert_eq!(
        [counts("tell inbox"), counts("tell inbox"), counts("tell inbox before:11")],
        [json!([60, 0]), json!([50, 10]), json!([10, 0])]
    );
    assert_has(&project.ok("tell inbox"), "10 older messages: tell inbox before:11");
}

#[test]
fn the_old_token_holds_until_a_command_shows_that_the_new_one_arrived() {
    let project = Project::committed(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let first = daemon.login("Ada").session["token"].take();
    let lost = daemon.auth(&first).session["token"].take();
    drop(daemon);
    let daemon = Daemon::shared(&project, &[]);
    let mut ada = daemon.auth(&first);
    ada.ok("who");
    let kinds = [&first, &lost, &ada.session["token"]]
        .map(|token| daemon.connect().enter(json!({"type": "auth", "token": token}))["kind"].take());
    assert_eq!(kinds, ["auth_error", "auth_error", "system"]);
}

#[test]
fn others_failed_logins_never_keep_the_operator_out() {
    let project = Project::committed(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let guess = || daemon.connect().enter(json!({"type": "auth", "token": "owner.wrong"}));
    (0..29).for_each(|_| drop(guess()));
    let last = guess();
    assert_has(&last.to_string(), "Too many logins");
    daemon.owner().ok("who");
}

#[cfg(target_os = "linux")]
mod limited {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    use super::*;

    fn limit(daemon: &Daemon, resource: Resource, current: Option<u64>) {
        prlimit(Some(Pid::from_child(&daemon.child)), resource, Rlimit { current, ..getrlimit(resource) })
            .unwrap();
    }

    #[test]
    fn a_daemon_is_unwell_while_it_cannot_write_and_then_goes_on() {
        let project = Project::committed(&[]);
        // A process that does not ignore this signal dies of the limit, where a full disk only fails the write.
        let mut shell = project.program("sh");
        shell.args(["-c", "trap '' XFSZ; exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_marina")]);
        let daemon = Daemon::run_by(shell, &project, &["--listen", "127.0.0.1:0"]);
        let mut ada = daemon.login("Ada");
        ada.ok("note an acknowledged lighthouse");
        limit(&daemon, Resource::Fsize, Some(1));
        ada.not_ok("note meanwhile");
        assert_eq!(daemon.get("/health").0, 503);
        ada.until_closed();
        assert_eq!(daemon.get("/health").0, 503);

        limit(&daemon, Resource::Fsize, getrlimit(Resource::Fsize).current);
        wait_until("it is well", || daemon.get("/health").0 == 200);
        let mut ada = daemon.auth(&ada.session["token"]);
        ada.ok("note after");
        assert_has(&ada.ok("recall lighthouse"), "acknowledged");
        assert_has(&daemon.log(), "the journal is open again");
    }

    #[test]
    fn connections_are_refused_while_descriptors_remain_for_the_journal() {
        let project = Project::committed(&[]);
        let daemon = Daemon::shared(&project, &[]);
        let mut ada = daemon.login("Ada");
        limit(&daemon, Resource::Nofile, Some(128));
        let opened: Vec<_> = (0..150).map(|_| Wire::open(&format!("{}/ws", daemon.url), &[])).collect();
        assert_eq!((opened.iter().flatten().count(), opened[149].as_ref().err()), (63, Some(&503)));
        ada.ok(&format!("note {}", "long enough for a blob ".repeat(300)));
    }
}
