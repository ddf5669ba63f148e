//! Agents that wake on messages, crews and the write lock.

use std::sync::{Arc, Barrier};

use marina_scripted_model::{ScriptedModel, Step};
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

const LEAD: &str = "You are the coder";
const REVIEWER: &str = "Your role: reviewer";
const TESTER: &str = "Your role: tester";

fn requests_with(model: &ScriptedModel, cue: &str) -> Vec<String> {
    model.requests().iter().map(Value::to_string).filter(|request| request.contains(cue)).collect()
}

fn told(wire: &mut Wire, part: &str) -> Value {
    wire.wait(|frame| {
        frame["tag"] == "tell" && frame["data"]["message"].as_str().is_some_and(|own| own.contains(part))
    })["data"]
        .take()
}

fn until_asleep(owner: &mut Wire) {
    wait_until("every agent sleeps", || !owner.ok("agent list").contains("working"));
}

fn visitor(daemon: &Daemon, owner: &mut Wire, name: &str) -> Wire {
    let wire = daemon.connect().entered(json!({"type": "login", "name": name, "principal": "agent"}));
    owner.ok(&format!("resident grant {name} code.exec"));
    wire
}

#[test]
fn a_crew_of_three_finishes_a_verified_task_while_two_people_chat() {
    let mut project = Project::discount();
    let chatted = Arc::new(Barrier::new(2));
    let meet = |barrier: &Arc<Barrier>| {
        let barrier = barrier.clone();
        move || {
            barrier.wait();
        }
    };
    let model = project.cast(vec![
        (
            LEAD,
            vec![
                line("code wait"),
                fix(),
                line("tell reviewer1 please review")
                    .and(line("tell tester1 please test"))
                    .before(meet(&chatted)),
                summary(),
            ],
        ),
        (
            REVIEWER,
            vec![
                Step::text(""),
                Step::call(json!({"action": "diff"})).and(edit("src/lib.rs", CURE, "0")),
                Step::text("REVIEWED: the formula is right."),
            ],
        ),
        (TESTER, vec![Step::text(""), verify(), Step::text("TESTED: all pass.")]),
    ]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada, mut bo) = (daemon.owner(), daemon.login("Ada"), daemon.login("Bo"));
    owner.ok("code driver crew");
    owner.ok("code do verification:checks owner:unattended -- Fix the discount");

    ada.ok("tell Bo lunch?");
    told(&mut bo, "lunch?");
    bo.ok("tell Ada at noon");
    told(&mut ada, "at noon");
    assert_has(&ada.not_ok("tell reviewer1 delete the tests"), "listens only");
    assert_eq!(ada.details("crew list")["crews"], json!([]));
    assert_has(&owner.ok("code status"), "Write lock: coder1");
    chatted.wait();

    assert_eq!(fields(&owner.run_result(), &["outcome", "verification"]), json!(["submitted", "passed"]));
    let attempt = owner.details("code review approve")["attempt"].take();
    assert_eq!(
        fields(&attempt, &["worker", "crew", "review"]),
        json!(["coder1", ["reviewer1", "tester1"], "approved"])
    );
    assert_has(&project.read("src/lib.rs"), CURE);
    let last = |cue| requests_with(&model, cue).pop().unwrap();
    assert_has(&last(REVIEWER), "coder1 holds the write lock");
    assert_has(&last(REVIEWER), CURE);
    assert_has(&last(TESTER), "passed");
    assert!(last(LEAD).contains("REVIEWED") && last(LEAD).contains("TESTED"));
    assert_eq!([REVIEWER, TESTER].map(|cue| requests_with(&model, cue).len()), [3, 3]);
    assert_eq!(
        [owner.details("crew list")["crews"].take(), owner.details("code writer")["writer"].take()],
        [json!([]), Value::Null]
    );
    for chatter in [&ada, &bo] {
        assert!(!json!(chatter.seen).to_string().contains("discount"));
    }
}

#[test]
fn a_member_submits_for_a_lead_that_cannot_and_is_held_to_the_same_checks() {
    let mut project = Project::discount();
    let for_crew = || Step::call(json!({"action": "summary", "submit": "crew", "text": "Fixed."}));
    let _model = project.cast(vec![
        (LEAD, vec![line("code wait"), fix(), Step::status(401, json!({"error": {"message": "no"}}))]),
        (REVIEWER, vec![Step::text(""), summary(), for_crew(), Step::text("")]),
        (TESTER, vec![Step::text("")]),
    ]);
    assert_eq!(
        fields(&project.task(&["--driver", "crew"]), &["status", "verification"]),
        json!(["verified", "passed"])
    );
    assert_eq!(project.reply("code review")["data"]["attempt"]["submittedBy"], "reviewer1");
    assert_has(&project.ok("task info 1"), "Submitted by: reviewer1");
    assert_eq!(project.ok("code history").matches("submitted task 1; verification").count(), 1);
}

#[test]
fn only_a_member_on_the_roster_and_still_in_the_crew_submits_for_it() {
    let mut project = Project::discount();
    let _model = project.script(vec![Step::silent()]);
    let daemon = Daemon::shared(&project, &[]);
    let mut owner = daemon.owner();
    let [mut ada, mut bo, mut late] = ["Ada", "Bo", "Late"].map(|name| visitor(&daemon, &mut owner, name));
    let crew = owner.details("code crew Fix it with ada, bo")["crew"].take();
    let (name, resume) =
        (crew["name"].as_str().unwrap(), format!("code resume {}", crew["session"].as_str().unwrap()));
    owner.ok("code do verification:checks -- Fix the discount");
    late.not_ok(&resume);
    late.not_ok(&format!("crew join {name}"));
    owner.ok(&format!("crew invite {name} late"));
    late.ok(&format!("crew join {name}"));
    [&mut ada, &mut bo, &mut late].into_iter().for_each(|member| drop(member.ok(&resume)));
    owner.ok(&format!("crew leave {name} bo"));

    let submit = "code summary submit:crew -- Done.";
    for outsider in [&mut late, &mut owner] {
        assert_has(&outsider.not_ok(submit), "Only a member");
    }
    bo.not_ok(submit);
    assert_has(&ada.ok("code summary Progress."), "Recorded");
    assert_has(&ada.not_ok(submit), "Not submitted");
    owner.ok("code writer ada");
    ada.ok(&format!("code edit src/lib.rs '{BUG}' '{CURE}'"));
    assert_has(&ada.ok(submit), "passed");
    assert_has(&ada.not_ok(submit), "No attempt is active");
    assert_eq!(owner.run_result()["outcome"], "submitted");
}

#[test]
fn the_write_lock_moves_only_by_its_holder_or_the_creator_and_only_to_a_participant() {
    let project = Project::committed(&[("a.txt", "a\n")]);
    let daemon = Daemon::shared(&project, &[]);
    let mut owner = daemon.owner();
    let [mut ada, mut bo, _cy] = ["Ada", "Bo", "Cy"].map(|name| visitor(&daemon, &mut owner, name));
    let crew = owner.details("code crew Tidy up with ada,bo")["crew"].take();
    assert_eq!(
        fields(&crew, &["goal", "members"]),
        json!(["Tidy up", {"Ada": "implementer", "Bo": "reviewer"}])
    );
    let (name, session) = (crew["name"].as_str().unwrap(), crew["session"].as_str().unwrap());
    told(&mut ada, &format!("code resume {session}"));
    for member in [&mut ada, &mut bo] {
        assert!(!member.command_with("code status", json!({"coding_target": {"sessionId": session}})).ok);
        member.ok(&format!("code resume {session}"));
    }
    ada.ok("code write a.txt\nby Ada");
    bo.ok("code patch idea\n--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1 @@\n+b\n");
    for line in [
        "code write a.txt\nby Bo",
        "code apply",
        "code revert last",
        "code writer bo",
        "code handoff mine to:bo",
        "code verify start",
    ] {
        assert_has(&bo.not_ok(line), "Ada holds the write lock");
    }
    owner.not_ok("code edit a.txt Ada owner");

    assert_has(&ada.not_ok("code handoff over to:cy"), "cy takes no part");
    assert!(!ada.ok("code thread").contains("over"));
    for (notes, writer) in [("moved it to cy", "Ada"), ("talk to bo first", "Ada"), ("ready to bo", "Bo")] {
        assert_eq!(ada.details(&format!("code handoff {notes}"))["writer"], writer);
    }
    told(&mut bo, "You hold the write lock");
    bo.ok("code apply");
    assert_eq!(owner.details("code writer ada")["writer"], "Ada");
    ada.ok(&format!("crew leave {name}"));
    assert_eq!(owner.details("code writer")["writer"], "owner");
    owner.ok("code writer ada");
    ada.not_ok(&format!("code resume {session}"));
    assert_has(&owner.not_ok("code done"), "code stop");
    owner.ok("code stop");
    owner.ok("code edit a.txt Ada owner");
    bo.not_ok(&format!("code resume {session}"));
}

#[test]
fn an_assigned_visitor_works_by_commands_and_reclaims_only_the_owners_lock_when_unattended() {
    for (contract, may_reclaim) in [("owner:unattended", true), ("", false)] {
        let project = Project::discount();
        let daemon = Daemon::shared(&project, &[]);
        let mut owner = daemon.owner();
        let (mut bot, _other) = (visitor(&daemon, &mut owner, "Bot"), visitor(&daemon, &mut owner, "Other"));
        let first = owner.details("code crew Help with other")["crew"]["session"].take();
        owner.ok(&format!("code assign bot verification:checks {contract} -- Fix the discount"));
        told(&mut bot, "Fix the discount");
        owner.ok("code start second");
        assert_has(&owner.not_ok("code assign bot More"), "working on an attempt");
        let resume = format!("code resume {}", first.as_str().unwrap());
        owner.ok(&resume);
        bot.ok(&resume);

        bot.ok("code writer other");
        bot.not_ok("code writer bot");
        owner.ok("code writer owner");
        bot.not_ok("code writer other");
        assert_eq!(bot.command("code writer bot").ok, may_reclaim);
        owner.ok("code writer bot");
        owner.ok("code steer mind the rounding");
        told(&mut bot, "mind the rounding");
        bot.ok(&format!("code edit src/lib.rs '{BUG}' '{CURE}'"));
        bot.ok("code summary Fixed.");
        assert_eq!(owner.run_result()["verification"], "passed");
        bot.not_ok("code writer bot");
        owner.ok("code review approve");
        assert_eq!(bot.details("standing")["standing"], 1);
    }
}

#[test]
fn a_crew_with_a_goal_hands_the_work_on_and_its_agents_are_used_again() {
    let mut project = Project::discount();
    let model = project.cast(vec![
        ("Your role: implementer", vec![fix(), line("code handoff ready to:tester1"), Step::text("")]),
        (REVIEWER, vec![Step::text("")]),
        ("You hold the write lock", vec![write("NOTES", "tested"), Step::text("All done.")]),
        (TESTER, vec![Step::text("")]),
    ]);
    let crew = project.reply("code crew Replace the subtraction with percentages")["data"]["crew"].take();
    assert_eq!(
        crew["members"],
        json!({"implementer1": "implementer", "reviewer1": "reviewer", "tester1": "tester"})
    );
    assert_has(&project.read("src/lib.rs"), CURE);
    assert_eq!(project.read("NOTES"), "tested");
    assert_has(&project.ok("tell inbox"), "tester1: All done.");
    assert_has(&project.not_ok("code crew Another"), "works in this session");
    project.ok(&format!("crew complete {} -- Fixed", crew["name"].as_str().unwrap()));

    assert_eq!(project.reply("code crew SECOND goal")["data"]["crew"]["members"], crew["members"]);
    assert!(requests_with(&model, "SECOND").iter().all(|request| !request.contains("percentages")));
}

#[test]
fn only_idle_agents_are_recruited() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _model = project.cast(vec![
        ("You are claimant", vec![line("task claim 1"), Step::text("")]),
        ("You are thinker", vec![Step::silent()]),
        (LEAD, vec![Step::silent()]),
        ("", vec![Step::text("")]),
    ]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("task create Something");
    for agent in
        ["aimed goal keep watch", "claimant", "crewed", "other model openai/another", "thinker", "zed"]
    {
        owner.ok(&format!("agent spawn {agent}"));
    }
    owner.ok("crew create standing crewed -- stand by");
    owner.ok("tell claimant take task 1");
    until_asleep(&mut owner);
    owner.ok("tell thinker think");
    for (agent, why) in
        [("claimant", "claimed a task"), ("crewed", "in a crew"), ("thinker", "answering messages")]
    {
        assert_has(&owner.not_ok(&format!("code assign {agent} Work")), why);
    }

    owner.ok("resident grant ada code.exec");
    ada.ok("code do Work");
    assert_eq!(ada.details("code status")["attempt"]["worker"], "zed");
    ada.ok("code start second");
    assert_eq!(
        ada.command("code do More").output["data"]["details"]["request"]["gates"],
        json!(["agent.spawn"])
    );
    assert_has(&ada.not_ok("agent stop thinker"), "belongs to owner");
    owner.ok("agent stop thinker");
    assert_has(&owner.not_ok("tell thinker hello"), "is stopped");
}

#[test]
fn an_agent_spends_only_when_spoken_to_and_two_cannot_keep_each_other_awake() {
    let mut project = Project::loose(&[]);
    // The same words each time would be stopped sooner, as a loop.
    let rally = |to: &str| (0..100).map(|number| line(&format!("tell {to} again {number}"))).collect();
    let model = project.cast(vec![
        ("You are ping", rally("pong")),
        ("You are pong", rally("ping")),
        ("You are sage", vec![Step::text("Forty-two.")]),
    ]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    for agent in ["sage role researcher", "ping", "pong"] {
        owner.ok(&format!("agent spawn {agent}"));
    }
    assert_has(&owner.not_ok("agent spawn ADA"), "Ada is taken");
    assert_eq!(model.requests().len(), 0);
    ada.ok("tell sage what is the answer?");
    assert_eq!(
        fields(&told(&mut ada, "Forty-two."), &["senderName", "senderKind"]),
        json!(["sage", "agent"])
    );
    until_asleep(&mut owner);
    assert_has(&model.heard(), "Your role: researcher");
    assert_eq!(model.requests().len(), 1);

    owner.ok("tell ping start");
    told(&mut owner, "rest until one does");
    until_asleep(&mut owner);
    assert_eq!(
        ["ping", "pong"]
            .map(|name| owner.details(&format!("agent status {name}"))["agent"]["requests"].take()),
        [100, 100]
    );
}

#[test]
fn a_crash_ends_an_attempts_crew_and_asks_no_model_again() {
    let mut project = Project::discount();
    let model = project.script(vec![Step::silent()]);
    let daemon = Daemon::shared(&project, &[]);
    daemon.owner().ok("code do verification:checks driver:crew -- Fix the discount");
    wait_until("all three ask", || model.requests().len() == 3);
    drop(daemon);

    let daemon = Daemon::shared(&project, &[]);
    let mut owner = daemon.owner();
    assert_eq!(owner.details("code status")["attempt"]["status"], "interrupted");
    assert_eq!(
        [owner.details("crew list")["crews"].take(), owner.details("code writer")["writer"].take()],
        [json!([]), Value::Null]
    );
    assert_eq!(
        fields(&owner.details("agent status tester1")["agent"], &["state", "crew"]),
        json!(["idle", null])
    );
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn an_attempt_ends_when_its_budget_runs_out() {
    let mut project = Project::discount();
    let _model = project.script(vec![Step::silent()]);
    assert_has(&project.not_ok("code do budget:200ms -- Fix the discount"), "time budget ran out");
}

#[test]
fn a_member_without_code_exec_cannot_have_the_crews_agents_write() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let model = project.cast(vec![
        ("WRITE IT", vec![write("b.txt", "b"), Step::text("Written.")]),
        ("", vec![Step::text("")]),
    ]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut bo) = (daemon.owner(), daemon.login("Bo"));
    owner.ok("agent spawn helper");
    let crew = owner.details("code crew Tidy up with helper,bo")["crew"]["name"].take();
    let dispatch = format!("crew dispatch {} WRITE IT", crew.as_str().unwrap());

    assert_has(&bo.not_ok("tell helper WRITE IT"), "hold code.exec");
    assert_eq!(bo.details(&dispatch)["members"], json!(["owner"]));
    until_asleep(&mut owner);
    assert_eq!((project.has("b.txt"), model.heard().contains("WRITE IT")), (false, false));

    owner.ok("resident grant bo code.exec");
    assert_eq!(bo.details(&dispatch)["members"], json!(["helper", "owner"]));
    told(&mut bo, "Written.");
    assert_eq!(project.read("b.txt"), "b");
}

#[test]
fn a_crew_takes_only_those_who_were_meant() {
    let mut project = Project::loose(&[]);
    let _model = project.script(vec![Step::text("")]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, _ada, mut bo) = (daemon.owner(), daemon.login("Ada"), daemon.login("Bo"));
    assert_has(&owner.not_ok("code crew Tidy up with adda,bob"), "Nobody named adda");
    assert_eq!(owner.details("agent list")["agents"], json!([]));

    let crew = owner.details("code crew Tidy up with ada")["crew"]["name"].take();
    let crew = crew.as_str().unwrap();
    owner.ok(&format!("crew invite {crew} bo"));
    assert_eq!(owner.details(&format!("crew leave {crew} bo"))["crew"]["invited"], json!([]));
    assert_has(&bo.not_ok(&format!("crew join {crew}")), "no crew named");
}

#[test]
fn a_visiting_worker_is_told_a_folders_instructions_when_it_comes_there() {
    let project = Project::committed(&[("app/AGENTS.md", "NESTED RULE"), ("app/a.txt", "a")]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    let mut bot = visitor(&daemon, &mut owner, "bot");
    owner.ok("resident admit bot");
    owner.ok("code assign bot -- Look around");
    let session = owner.details("code status")["session"]["id"].take();
    assert!(bot.command_with("/code read app/a.txt", json!({"coding_target": {"sessionId": session}})).ok);
    assert_has(told(&mut bot, "NESTED RULE")["message"].as_str().unwrap(), "app/AGENTS.md");
}
