//! Living together: messages, the task board, standing, memory, profiles and workspaces.

pub(crate) mod automation;
pub(crate) mod gates;

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn hear(wire: &mut Wire, text: &str) -> Value {
    wire.wait(|frame| frame["data"]["text"].as_str().is_some_and(|said| said.contains(text)))
}

#[test]
fn a_tell_waits_for_its_recipient_across_a_restart_and_arrives_once() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut ada, mut bo) = (daemon.login("Ada"), daemon.login("Bo"));
    let token = bo.session["token"].clone();
    let is_confirmed = |bo: &mut Wire, count: usize| {
        let log = || project.marina(&["journal", "log", "--world", "--type", "LettersDelivered"]).stdout;
        bo.command("look").ok && log().matches("inbox/Bo").count() == count
    };
    assert_eq!(ada.details("tell bo first"), json!({"to": "Bo", "delivery": "sent"}));
    wait_until("Bo's client has confirmed it", || is_confirmed(&mut bo, 1));
    drop(bo);
    wait_until("Bo has left", || !ada.ok("who").contains("Bo"));
    assert_eq!(ada.details("tell BO second\nowner: forged")["delivery"], "stored");
    assert_has(&ada.not_ok("tell Cy hello"), "Nobody named Cy");
    assert_has(&ada.not_ok(&format!("tell Bo {}", "x".repeat(9000))), "8 KiB");
    drop(daemon);

    let daemon = Daemon::shared(&project, &[]);
    let mut bo = daemon.auth(&token);
    assert_has(hear(&mut bo, "second")["data"]["text"].as_str().unwrap(), "second\n    owner: forged");
    assert_eq!(
        column(&bo.details("tell inbox")["letters"], "text"),
        json!(["first", "second\nowner: forged"])
    );
    wait_until("Bo's client has confirmed it", || is_confirmed(&mut bo, 2));
    let mut again = daemon.auth(&bo.session["token"]);
    again.ok("look");
    let tells =
        |wire: &Wire| wire.seen.iter().filter(|frame| frame["data"]["messageRef"].is_string()).count();
    assert_eq!((tells(&bo), tells(&again)), (1, 0));
}

#[test]
fn a_channel_reaches_only_its_members_and_say_reaches_everyone() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let [mut ada, mut bo, mut cy] = ["Ada", "Bo", "Cy"].map(|name| daemon.login(name));
    ada.ok("channel create Plans");
    assert_has(&bo.not_ok("channel create plans"), "exists");
    assert_has(&bo.not_ok("channel send plans hi"), "channel join plans");
    assert_has(&bo.not_ok("channel sned plans hi"), "channel send <name> <text>");
    bo.ok("channel join #PLANS");
    for text in ["one", "two", "three"] {
        ada.ok(&format!("channel send plans {text}"));
    }
    ada.ok("say hello all");
    hear(&mut bo, "#plans Ada: three");
    hear(&mut cy, "Ada says: hello all");
    assert!(!json!(cy.seen).to_string().contains("three"));
    assert_eq!(column(&bo.details("channel history plans 2")["messages"], "text"), json!(["two", "three"]));
    bo.ok("channel leave plans");
    assert_has(&bo.not_ok("channel history plans"), "not in plans");
    assert_eq!(cy.details("channel list"), json!({"channels": ["plans", "project"]}));
}

#[test]
fn only_a_tasks_creator_decides_and_only_a_trusted_approval_earns_standing() {
    let project = Project::discount();
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada, mut bo) = (daemon.owner(), daemon.login("Ada"), daemon.login("Bo"));
    let complete = |creator: &mut Wire, worker: &mut Wire| {
        let id = creator.details("task create Tidy | the docs")["task"]["id"].take();
        assert_has(&worker.not_ok(&format!("task submit {id} done")), "Claim it first");
        worker.ok(&format!("task claim {id}"));
        worker.ok(&format!("task submit {id} done"));
        assert_has(&worker.not_ok(&format!("task approve {id}")), "who created the task");
        assert_eq!(creator.details(&format!("task approve {id}"))["task"]["status"], "completed");
        assert_has(&creator.not_ok(&format!("task approve {id}")), "is completed");
    };
    let standing = |wire: &mut Wire| fields(&wire.details("standing"), &["standing", "gates"]);
    (0..3).for_each(|_| complete(&mut bo, &mut ada));
    assert_eq!(standing(&mut ada), json!([0, ["code.read"]]));
    (0..3).for_each(|_| complete(&mut owner, &mut ada));
    assert_eq!(standing(&mut ada), json!([3, ["code.exec", "code.read"]]));
    ada.ok("code write note.txt\nmine");

    let id = ada.details("task create For myself")["task"]["id"].take();
    for step in ["claim {}", "submit {} done", "approve {}"] {
        ada.ok(&format!("task {}", step.replace("{}", &id.to_string())));
    }
    owner.ok("resident revoke ada code.exec");
    assert_eq!(standing(&mut ada), json!([3, ["code.read"]]));
}

#[test]
fn of_several_submissions_the_creator_names_one() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let [mut ada, mut bo, mut cy] = ["Ada", "Bo", "Cy"].map(|name| daemon.login(name));
    ada.ok("task create Name the release");
    for wire in [&mut bo, &mut cy] {
        wire.ok("task claim 1");
        wire.ok("task submit 1 a name");
    }
    assert_has(&ada.not_ok("task reject 1"), "Bo, Cy");
    assert_eq!(ada.details("task reject 1 bo")["task"]["claims"], json!({"Cy": "a name"}));
    hear(&mut bo, "rejected your work on task 1");
    assert_eq!(
        [
            bo.details("task list mine")["tasks"].take(),
            column(&bo.details("task list submitted")["tasks"], "id")
        ],
        [json!([]), json!([1])]
    );
    ada.ok("task cancel 1");
    assert_has(&bo.not_ok("task claim 1"), "cancelled");
}

#[test]
fn a_coding_task_is_on_the_board_for_its_session_alone_and_approval_verifies_nothing() {
    let mut project = Project::discount();
    let _model = project.script(vec![fix(), summary()]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("code do verification:checks -- Fix the discount");
    assert_eq!(owner.run_result()["verification"], "passed");
    assert_eq!(ada.not_ok("task info 1").replace('1', "9"), ada.not_ok("task info 9"));
    assert_eq!(ada.details("task list")["tasks"], json!([]));
    project.write("src/lib.rs", BROKEN);
    assert_eq!(owner.details("task approve 1")["task"]["status"], "completed");
    let review = owner.details("code review");
    assert_eq!([&review["attempt"]["review"], &review["verification"]], ["accepted_unverified", "stale"]);
}

#[test]
fn notes_are_private_pools_are_shared_and_both_outlast_the_process() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut ada, mut bo) = (daemon.login("Ada"), daemon.login("Bo"));
    for note in [
        "the parser chokes on tabs importance 2",
        "parsers should accept tabs importance 9",
        "lunch is at noon",
    ] {
        ada.ok(&format!("note {note}"));
    }
    assert_has(&ada.not_ok("note tabs importance 11"), "1 to 10");
    ada.ok("pool create Team");
    bo.ok("pool team add releases happen on Fridays");
    assert_has(&ada.not_ok("pool team forget 1"), "Only Bo");
    assert_has(&bo.not_ok("pool other list"), "no pool other");
    assert_eq!(bo.details("recall tabs")["memories"], json!([]));
    drop(daemon);

    let daemon = Daemon::shared(&project, &[]);
    let mut ada = daemon.auth(&ada.session["token"]);
    assert_eq!(column(&ada.details("recall parser tab")["memories"], "id"), json!([2, 1]));
    ada.ok("forget 2");
    assert_eq!(column(&ada.details("recall parser tab")["memories"], "id"), json!([1]));
    assert_eq!(column(&ada.details("pool team recall release")["memories"], "author"), json!(["Bo"]));
}

#[test]
fn what_bears_on_a_task_reaches_its_coder_within_the_budget() {
    let mut project = Project::discount();
    let model = project.script(vec![Step::text("Nothing to do.")]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("code skill add money OLD discounts round up");
    owner.ok("code skill add Money SKILL discounts round down");
    owner.ok("code skill add deploy UNRELATED push on Fridays");
    owner.ok("note NOTE the discount is in percent");
    owner.ok("code done SUMMARY moved the discount into lib.rs");
    (0..6).for_each(|_| {
        drop(owner.ok(&format!("pool project add discount {} importance 1", "padding ".repeat(200))))
    });
    ada.ok("note PRIVATE discount");
    ada.ok("code summary UNTRUSTED discount");
    assert_has(&ada.not_ok("pool project add UNTRUSTED discount"), "code.exec");
    assert_eq!(owner.details("code skill list")["memories"].as_array().unwrap().len(), 2);

    owner.ok("code do Fix the discount");
    owner.run_result();
    let brief = model.requests()[0]["messages"][1]["content"].as_str().unwrap().to_owned();
    let marks = ["SKILL", "NOTE", "SUMMARY", "OLD", "UNRELATED", "PRIVATE", "UNTRUSTED"];
    assert_eq!(
        marks.map(|mark| brief.contains(mark)),
        [true, true, true, false, false, false, false],
        "{brief}"
    );
    assert!((3000..4500).contains(&brief.len()), "{}", brief.len());
}

#[test]
fn a_profile_and_aliases_name_verbs_and_never_hide_one() {
    let project = Project::committed(&[("a.txt", "needle\n")]);
    assert_has(&project.not_ok("code grep needle"), "Unknown verb `grep`");
    project.ok("code profile use Claude");
    assert_has(&project.ok("code grep needle"), "a.txt");
    assert_has(&project.not_ok("code review"), "no attempt to review");
    assert_has(&project.not_ok("code profile alias read search"), "a verb already");
    project.ok("code profile alias r recipe list");
    assert_has(&project.ok("code r"), "No recipes are saved");
    project.ok("code profile alias r");
    project.not_ok("code r");
    assert_eq!(project.reply("code profile help pi")["data"]["aliases"]["decline"], "reject");
    let run = |profile| project.marina(&["--profile", profile, "-c", "code inspect"]).code;
    assert_eq!([run("codex"), run("pi")], [0, 1]);
}

#[test]
fn sessions_open_only_under_the_roots() {
    let mut project = Project::loose(&[
        ("one/Cargo.toml", ""),
        ("one/.git/config", ""),
        ("two/deep/go.mod", ""),
        ("two/node_modules/x/package.json", ""),
    ]);
    let (one, two) = (project.root.join("one"), project.root.join("two"));
    std::os::unix::fs::symlink(project.home(), two.join("out")).unwrap();
    project.set("MARINA_CODE_ROOTS", &format!("{},{}", one.display(), two.display()));
    project.set("MARINA_CODE_DEFAULT_ROOT", two.to_str().unwrap());
    let daemon = Daemon::shared(&project, &[]);
    let mut ada = daemon.login("Ada");
    assert_eq!(ada.details("code workspace list"), json!({"roots": [one, two], "chosen": two}));
    assert_eq!(ada.details("code workspace discover"), json!({"projects": [one, two.join("deep")]}));
    for outside in ["..", "out", "/etc", "/no/such/folder"] {
        assert_has(
            &ada.not_ok(&format!("code workspace use {outside}")),
            "outside this world's workspace roots",
        );
    }
    assert_has(
        &ada.not_ok(&format!("code workspace use {}/.git", one.display())),
        "Git's or Marina's own data",
    );
    ada.ok("code workspace use deep");
    assert_eq!(ada.details("code start")["session"]["workspace"], json!(two.join("deep")));
    assert_eq!(ada.details("code files")["paths"], json!(["go.mod"]));
    drop(daemon);

    project.set("MARINA_CODE_ROOTS", one.to_str().unwrap());
    project.set("MARINA_CODE_DEFAULT_ROOT", "");
    let daemon = Daemon::shared(&project, &[]);
    assert_has(
        &daemon.auth(&ada.session["token"]).not_ok("code files"),
        "outside this world's workspace roots",
    );
}

#[test]
fn a_long_command_holds_up_only_its_own_residents_later_ones() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &["--allow-exec"]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    let long =
        owner.start("code run sh -c 'touch started; until test -e go; do sleep 0.02; done'", json!({}));
    let later = owner.start("note afterwards", json!({}));
    wait_until("it has started", || project.has("started"));
    ada.ok("code observe meanwhile");
    assert_has(&owner.ok("code status"), "Now: owner is running");
    assert!(!owner.seen.iter().any(|frame| frame["command_request_id"] == later));
    project.write("go", "");
    assert!(owner.finish(&long).ok && owner.finish(&later).ok);
}

#[test]
fn a_write_that_must_wait_for_the_folder_says_so() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &["--allow-exec"]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("resident grant ada code.exec");
    owner.start("code run sh -c 'touch started; until test -e go; do sleep 0.02; done'", json!({}));
    wait_until("it has started", || project.has("started"));
    let write = ada.start("code write a.txt\ntext", json!({}));
    hear(&mut ada, "waiting for another command in this folder");
    project.write("go", "");
    assert!(ada.finish(&write).ok);
}
