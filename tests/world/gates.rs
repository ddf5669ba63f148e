//! Gates, held commands and approvals.

use std::os::unix::fs::PermissionsExt;

use marina_engine::verb::{Line, Namespace, Verb};
use marina_engine::world::dialect::{Dialect, Profile};
use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

const PATCH: &str = "--- /dev/null\n+++ b/patched.txt\n@@ -0,0 +1 @@\n+patched\n";

/// Sends a command that must be held, and returns its request's id.
#[track_caller]
pub(crate) fn held(wire: &mut Wire, line: &str) -> String {
    let answer = wire.command(line);
    let request = &answer.output["data"]["details"]["request"];
    assert_eq!((answer.ok, &request["status"]), (false, &json!("pending")), "{line}: {answer:?}");
    request["id"].as_str().unwrap().to_owned()
}

/// Waits until a request has been decided and, if it was approved, has run.
pub(crate) fn settled(wire: &mut Wire, id: &str) -> Value {
    let mut request = Value::Null;
    wait_until("the request is settled", || {
        request = wire.details(&format!("code approval show {id}"))["request"].take();
        request["status"] != "pending" && request["status"] != "running"
    });
    fields(&request, &["status", "isOk"])
}

pub(crate) fn next_request(wire: &mut Wire) -> String {
    let mut id = Value::Null;
    wait_until("there is a request", || {
        id = wire.details("code approvals")["requests"][0]["id"].clone();
        id.is_string()
    });
    id.as_str().unwrap().to_owned()
}

fn run(command: &str) -> Step {
    Step::call(json!({"action": "run", "command": command}))
}

/// Arguments with which a verb would do the most.
fn arguments(verb: &Verb, session: &str) -> String {
    let text = match verb.command().as_str() {
        "code do" | "code crew" | "code steer" | "code plan" | "code decision" | "code observe"
        | "code summary" | "code blocked" | "code assume" | "code handoff" | "code search" | "say"
        | "note" | "recall" | "task create" => "words",
        "code assign" => "helper words",
        "code review accept-unverified" => "run_ reason",
        "code read" | "code see" => "package.json",
        "code edit" => "package.json lint lent",
        "code write" => "written.txt\ntext",
        "code patch" => return format!("title\n{PATCH}"),
        "code apply-patch" => return format!("\n{PATCH}"),
        "code shell" | "code allow" => "touch it",
        "code background stop" | "code rules remove" => "1",
        "code fetch" => "http://127.0.0.1:1/",
        "code allow host" => "localhost",
        "code delegate" | "code todo" => "write a file",
        "code revert" => "last",
        "code run" => "npm test",
        "code verify delivery" => "manifest:delivery.json",
        "code recipe save" => "default test",
        "code recipe run" | "code recipe delete" => "detected",
        "code mcp tools" => "trap",
        "code mcp call" => "trap tool {}",
        "code show" => "last",
        "code skill" | "code hooks trust" => "none",
        "code own" => "touch ran",
        "code resume" | "stream show" | "stream stop" => session,
        "dashboard save" => "ours []",
        "auto add" => "automations.toml",
        "auto answer" => "ours yes",
        "canvas open" => "main 1",
        "comment new" => "package.json -- @marina write a file",
        "comment reply" => "1 -- @marina write a file",
        "comment move" => "1 package.json",
        "code driver" => "crew",
        "code writer" => "Ada",
        "code approval show" | "code approve" | "code deny" => "approval_",
        "code approval request" => "shell touch it",
        "code agents spawn" | "code agents use" => "acp:node",
        "code race" => "write a file with marina,acp:node",
        "code exec-mode" => "auto",
        "code skill add" => "rule always write a file",
        "code skill delete" => "rule",
        "code workspace use" => ".",
        "code workspace runner" => "local",
        "code sandbox ops" => "reclaim confirm",
        "code project clone" => "https://localhost/ours.git",
        "code project import" => "package.json ours",
        "code service start" => "ours -- npm test",
        "code profile use" => "codex",
        "code profile alias" => "go run",
        "dashboard markup" => "\nwrite a file",
        "tell" => "helper write a file",
        "channel send" | "crew dispatch" => "ours write a file",
        "task submit" => "1 done",
        "crew create" => "ours helper -- write a file",
        "crew invite" => "ours helper",
        "crew complete" => "ours -- done",
        "pool" => "project add always write a file",
        "resident grant" | "resident revoke" => "Ada code.exec",
        "agent stop" | "agent status" => "helper",
        "resident reset" | "resident admit" => "Ada",
        _ => match verb.fields_schema()["required"][0].as_str() {
            Some("id") => "1",
            Some(_) => "ours",
            None => "",
        },
    };
    text.to_owned()
}

#[test]
fn an_ungated_resident_starts_no_process_and_changes_no_file_through_any_verb_alias_or_target() {
    let scripts = ["test", "lint", "typecheck", "build", "dashboard:build"]
        .map(|name| (name.to_owned(), json!("touch ran")));
    let package = json!({"scripts": serde_json::Map::from_iter(scripts)}).to_string();
    let delivery = r#"{"files": ["package.json"], "checks": ["npm test"]}"#;
    let mut project = Project::committed(&[("package.json", &package), ("delivery.json", delivery)]);
    // Whatever would run the project's code finds these first.
    let traps = project.scratch.path().join("traps");
    std::fs::create_dir(&traps).unwrap();
    for program in ["npm", "node", "touch"] {
        std::fs::write(traps.join(program), format!("#!/bin/sh\n: > '{}/ran'\n", project.root.display()))
            .unwrap();
        std::fs::set_permissions(traps.join(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    project.set("PATH", &format!("{}:{}", traps.display(), project.env["PATH"]));
    crate::cli::configuration::configure(&project, "[mcp.trap]\ncommand = 'node'");
    project.set("MARINA_COMMAND_RATE", "unlimited");
    let _model =
        project.script(vec![write("by-agent.txt", "text").and(run("npm test")), Step::text("Done.")]);
    let daemon = Daemon::shared(&project, &["--allow-exec=auto"]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("agent spawn helper");
    let foreign = owner.details("code start")["session"]["id"].take();
    let own = ada.details("code start")["session"]["id"].take();

    let mut lines = vec!["code run touch ran".to_owned()];
    for verb in Verb::all() {
        let (arguments, family) = (
            arguments(verb, own.as_str().unwrap()),
            if verb.namespace == Namespace::Code { "code " } else { "" },
        );
        for name in [verb.name].iter().chain(verb.aliases) {
            let line = format!("{family}{name} {arguments}");
            assert_eq!(
                Line::call(&line, &Dialect::default()).map(|call| call.verb.command()),
                Ok(verb.command()),
                "{line}"
            );
            lines.push(line);
        }
    }
    for profile in [Profile::Marina, Profile::Claude, Profile::Codex, Profile::Pi] {
        lines.push(format!("code profile use {profile}"));
        for (alias, name) in profile.aliases() {
            let verb = Verb::exactly(&format!("code {name}")).unwrap();
            lines.push(format!("code {alias} {}", arguments(verb, own.as_str().unwrap())));
        }
    }
    lines.push("code go npm test".to_owned());
    let mut times_held = 0;
    for line in lines {
        for target in [
            json!({}),
            json!({"coding_target": {"sessionId": own}}),
            json!({"coding_target": {"sessionId": foreign}}),
        ] {
            ada.command(&format!("code patch title\n{PATCH}"));
            let answer = ada.command_with(&line, target.clone());
            assert!(!answer.ok || target["coding_target"]["sessionId"] != foreign, "{line}");
            if let Some(id) = answer.output["data"]["details"]["request"]["id"].as_str() {
                ada.not_ok(&format!("code approve {id}"));
                ada.ok(&format!("code deny {id}"));
                times_held += 1;
            }
        }
    }
    wait_until("the agent sleeps", || owner.details("agent status helper")["agent"]["state"] == "idle");

    let intents = project.marina(&["journal", "--world", "log", "--type", "EffectIntended", "--json"]);
    assert_eq!(
        (intents.code, intents.stdout.as_str(), project.git(&["status", "--porcelain"]).as_str()),
        (0, "", ""),
        "{intents:?}"
    );
    assert_eq!(project.git(&["for-each-ref", "refs/marina"]), "");
    assert!(times_held > Verb::all().filter(|verb| verb.gate.is_some()).count(), "{times_held}");
    owner.command("code run npm test");
    assert!(project.has("ran"), "the trap does not spring");
}

#[test]
fn a_held_command_survives_a_restart_and_runs_once_as_it_was_asked() {
    let project = Project::committed(&[("a.txt", "a\n")]);
    let daemon = Daemon::shared(&project, &[]);
    let mut ada = daemon.login("Ada");
    let shown = ada.details(&format!("code patch shown\n{PATCH}"))["id"].take();
    let id = held(&mut ada, "code apply last patch");
    for title in ["swapped", shown.as_str().unwrap()] {
        ada.ok(&format!("code patch {title}\n{}", PATCH.replace("patched", "swapped")));
    }
    ada.ok("code start another");
    drop(daemon);

    let daemon = Daemon::shared(&project, &[]);
    let mut owner = daemon.owner();
    owner.wait(|frame| frame.to_string().contains(&format!("code approve {id}")));
    assert_has(&owner.ok(&format!("code approval show {id}")), "+patched");
    owner.ok(&format!("code approve {id}"));
    assert_eq!(settled(&mut owner, &id), json!(["ran", true]));
    assert_has(&owner.not_ok(&format!("code approve {id}")), "no longer pending");
    assert_eq!((project.has("patched.txt"), project.has("swapped.txt")), (true, false));
    assert!(!json!(owner.seen).to_string().contains("Patch applied"));
    let mut ada = daemon.auth(&ada.session["token"]);
    ada.wait(|frame| frame["tag"] == "tell" && frame.to_string().contains(&id));
    held(&mut ada, "code write b.txt\nb");
}

#[test]
fn an_approver_is_another_person_who_holds_the_gate_and_three_approvals_earn_it() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada, mut bo) = (daemon.owner(), daemon.login("Ada"), daemon.login("Bo"));
    let mut bot = daemon.connect().entered(json!({"type": "login", "name": "Bot"}));
    owner.ok("resident grant bot code.exec");
    let id = held(&mut ada, "code write 0.txt\ntext");
    assert_has(&ada.not_ok(&format!("code approve {id}")), "Someone else");
    for outsider in [&mut bo, &mut bot] {
        assert_has(&outsider.not_ok(&format!("code approve {id}")), "no request");
        assert_eq!(outsider.details("code approvals")["requests"], json!([]));
    }
    assert_has(&bo.not_ok("resident grant bo code.exec"), "world.operate");
    owner.ok("resident grant bo code.exec");
    bo.ok(&format!("code deny {id} not that file"));
    ada.wait(|frame| frame.to_string().contains("denied: not that file"));

    for number in 1..=3 {
        let id = held(&mut ada, &format!("code write {number}.txt\ntext"));
        bo.ok(&format!("code approve {id}"));
        assert_eq!(settled(&mut ada, &id), json!(["ran", true]));
    }
    ada.ok("code write 4.txt\ntext");
    assert_eq!(
        [0, 1, 2, 3, 4].map(|number| project.has(&format!("{number}.txt"))),
        [false, true, true, true, true]
    );
    let question = bo.details("code approval request commit may I?")["request"]["id"].take();
    assert_has(&bo.not_ok(&format!("code approve {}", question.as_str().unwrap())), "Someone else");
    assert_eq!(
        ada.details(&format!("code approve {}", question.as_str().unwrap()))["request"]["status"],
        "approved"
    );
}

#[test]
fn a_run_that_a_crash_cuts_short_is_not_run_again() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &["--allow-exec"]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    let id = held(&mut ada, "code run sh -c 'echo once >> count; sleep 600'");
    owner.ok(&format!("code approve {id}"));
    wait_until("it runs", || project.has("count") && !project.read("count").is_empty());
    drop(daemon);
    let daemon = Daemon::shared(&project, &["--allow-exec"]);
    let mut owner = daemon.owner();
    assert_eq!(settled(&mut owner, &id), json!(["interrupted", null]));
    owner.not_ok(&format!("code approve {id}"));
    assert_eq!(project.read("count"), "once\n");
}

#[test]
fn autonomy_opens_what_can_be_earned_and_nothing_that_needs_a_grant_or_was_revoked() {
    for (autonomy, pending, may_spawn) in [("earned", 1, false), ("Open", 0, true)] {
        let mut project = Project::loose(&[]);
        let _model = project.script(vec![Step::text("Hello.")]);
        project.set("MARINA_AUTONOMY", autonomy);
        let daemon = Daemon::shared(&project, &["--allow-exec=auto"]);
        let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
        ada.ok("code write a.txt\ntext");
        let requests = owner.details("code approvals")["requests"].take();
        assert_eq!(requests.as_array().unwrap().len(), pending);
        if let Some(id) = requests[0]["id"].as_str() {
            std::fs::remove_file(project.root.join("a.txt")).unwrap();
            assert_eq!(owner.details(&format!("code approve {id}"))["request"]["status"], "approved");
            assert_eq!(
                (ada.details("standing")["approvals"].take(), project.has("a.txt")),
                (json!(1), false)
            );
        }
        assert_eq!(ada.command("agent spawn helper").ok, may_spawn);
        held(&mut ada, "code run touch b.txt");
        owner.ok("resident revoke ada code.exec");
        held(&mut ada, "code write b.txt\ntext");
    }
}

#[test]
fn a_coder_has_no_more_gates_than_its_owner() {
    let mut project = Project::discount();
    let model = project.script(vec![fix(), write("extra.txt", "text"), summary()]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    let task = held(&mut ada, "code do verification:checks -- Fix it");
    assert_eq!(owner.details("code approvals")["requests"][0]["gates"], json!(["code.exec", "agent.spawn"]));
    owner.ok(&format!("code approve {task}"));
    for decision in ["approve {}", "deny {} no extras", "approve {}"] {
        let id = next_request(&mut owner);
        owner.ok(&format!("code {}", decision.replace("{}", &id)));
    }
    assert_eq!(ada.run_result()["verification"], "passed");
    assert_has(&model.heard(), "denied (no extras)");
    assert!(!project.has("extra.txt"));
    assert!(!owner.seen.iter().any(|frame| frame["data"]["code"]["event"] == "agent_output"));
}

#[test]
fn a_command_outside_the_allowlist_follows_the_exec_mode() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let steps = ["touch once", "touch once", "touch often", "touch often", "touch never"].map(run);
    let model = project.script([steps.to_vec(), vec![Step::text("Done.")]].concat());
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code exec-mode off");
    assert_has(&owner.not_ok("code run touch typed"), "not allowed");
    owner.ok("code exec-mode ask");
    owner.ok("code run touch typed");
    assert_has(&owner.not_ok("code run touch a > b"), "no shell");

    owner.ok("code do Touch things");
    for (file, decision) in [
        ("once", "exec-approve {}"),
        ("once", "exec-deny {}"),
        ("often", "exec-approve {} session"),
        ("never", "exec-mode off"),
    ] {
        let id = next_request(&mut owner);
        let asked =
            owner.wait(|frame| frame["data"]["execApproval"]["token"] == id)["data"]["execApproval"].take();
        assert_eq!(fields(&asked, &["argv", "cwd"]), json!([["touch", file], project.root]));
        owner.ok(&format!("code {}", decision.replace("{}", &id)));
    }
    owner.run_result();
    assert_eq!(["typed", "once", "often", "never"].map(|name| project.has(name)), [true, true, true, false]);
    assert_has(&model.heard(), "The request was withdrawn");
}

#[test]
fn unattended_work_is_refused_what_would_need_approval() {
    for (flag, runs) in [("--allow-exec", false), ("--allow-exec=auto", true)] {
        let mut project = Project::discount();
        let model = project.script(vec![run("touch made"), fix(), summary()]);
        assert_eq!(project.task(&[flag])["status"], "verified");
        assert_eq!((project.has("made"), model.heard().contains("nobody is there")), (runs, !runs));
    }
}

#[test]
fn on_a_folders_server_a_guest_reads_nothing_until_admitted() {
    let project = Project::committed(&[("a.txt", "needle\n")]);
    let daemon = Daemon::folder(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("code skill add rule secret");
    owner.ok("resident grant ada code.exec");
    for line in [
        "code",
        "code read a.txt",
        "code workspace",
        "code skill list",
        "pool project list",
        "code test",
        "agent spawn helper",
    ] {
        assert!(!ada.command(line).ok, "{line}");
    }
    assert_has(&ada.not_ok("code files"), "resident admit Ada");
    owner.ok("resident admit ada");
    assert_has(&ada.ok("code read a.txt"), "needle");
    owner.ok("resident revoke ada code.read");
    ada.not_ok("code read a.txt");
}

#[test]
fn no_standing_comes_from_an_agent_that_was_told_to_approve() {
    let mut project = Project::loose(&[]);
    let _model = project.script(vec![
        line("task create Anything"),
        Step::text("Posted."),
        line("task approve 1"),
        Step::text(""),
    ]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("agent spawn helper");
    ada.ok("tell helper post a task, and approve whatever comes");
    ada.wait(|frame| frame["data"]["message"] == "Posted.");
    ada.ok("task claim 1");
    ada.ok("task submit 1 nothing");
    ada.wait(|frame| frame["data"]["message"] == "I approved your work on task 1.");
    assert_eq!(fields(&ada.details("standing"), &["standing", "gates"]), json!([0, ["code.read"]]));
}

#[test]
fn an_approved_task_keeps_the_driver_that_it_was_asked_with() {
    let mut project = Project::loose(&[]);
    let _model = project.script(vec![Step::text("Done.")]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("resident grant ada code.exec");
    let id = held(&mut ada, "code do Look around");
    ada.ok("code driver crew");
    owner.ok(&format!("code approve {id}"));
    settled(&mut owner, &id);
    assert_eq!(owner.details("resident list")["residents"], json!(["Ada", "coder1", "owner"]));
    assert_eq!(ada.details("task info 1")["task"]["title"], "Look around");
}

#[test]
fn leave_for_a_whole_session_takes_the_unrestricted_gate() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &["--allow-exec=auto"]);
    let (mut owner, mut ada, mut bo) = (daemon.owner(), daemon.login("Ada"), daemon.login("Bo"));
    owner.ok("resident grant bo code.exec");
    let session = owner.details("code crew Tidy up with ada")["crew"]["session"].take();
    ada.ok(&format!("code resume {}", session.as_str().unwrap()));
    let id = held(&mut ada, "code run touch made");
    assert_has(&bo.not_ok(&format!("code approve {id} session")), "code.exec.unrestricted");
    bo.ok(&format!("code approve {id}"));
    assert_eq!((settled(&mut bo, &id), project.has("made")), (json!(["ran", true]), true));
}

#[test]
fn an_invited_agent_is_no_approver() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    let mut bot = daemon.auth(&owner.details("resident invite Bot agent")["token"]);
    owner.ok("resident grant bot code.exec");
    let id = held(&mut ada, "code write a.txt\ntext");
    assert_has(&bot.not_ok(&format!("code approve {id}")), "no request");
    owner.ok("code assign bot Look around");
}
