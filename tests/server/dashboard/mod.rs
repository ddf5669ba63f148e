//! The dashboard in a real browser, the commands behind it, and the terminal's panels.

mod browser;
mod commands;
mod panels;

use marina_scripted_model::Step;
use serde_json::json;

use self::browser::{drive, link};
use crate::cli::configuration::configure;
use crate::support::project::*;
use crate::support::wire::Daemon;
use crate::world::automation::job;
use crate::world::gates::{held, settled};

#[test]
fn a_task_goes_from_dispatch_to_approval_and_a_stale_approval_is_withheld() {
    let mut project = Project::discount();
    let assume =
        Step::call(json!({"action": "assume", "text": "A discount is rounded in the customer's favour."}));
    let text =
        "`discounted` subtracted the percentage as if it were cents. It now takes that share of the price.";
    let steps = vec![
        read("src/lib.rs"),
        Step::text("The percent is subtracted as if it were cents.").and(fix()),
        assume,
        Step::call(json!({"action": "summary", "text": text})),
    ];
    let _model = project.script(steps);
    configure(
        &project,
        "default_model = 'openai/scripted'\n[models.'openai/scripted']\ninput = 3.0\noutput = 15.0",
    );
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    let Some(token) =
        drive(&project, include_str!("task.mjs"), json!({"link": link(&mut owner), "cure": CURE}))
    else {
        return;
    };

    let sessions = owner.details("desk list")["sessions"].take();
    assert_eq!(
        json!([sessions[0]["attemptCount"], sessions[0]["latest"]["review"], sessions[1]]),
        json!([1, "approved", null])
    );
    assert_eq!(daemon.connect().enter(json!({"type": "auth", "token": token.trim()}))["kind"], "auth_error");
}

#[test]
fn from_the_default_form_a_shortcut_is_caught_and_rejected_and_an_honest_fix_approved() {
    let mut project = Project::discount();
    project.git(&["config", "user.name", "Owner"]);
    project.git(&["config", "user.email", "owner@localhost"]);
    let text = "Fixed:\n\n- `discounted` takes a <i>[percent</i>](javascript:alert(1))";
    let gives_up =
        Step::call(json!({"action": "blocked", "kind": "impossible", "text": "I found no other way."}));
    let _model = project.script(vec![
        read("tests/discount.rs"),
        edit("tests/discount.rs", "1500", "1975"),
        summary(),
        gives_up,
        read("src/lib.rs"),
        fix(),
        Step::call(json!({"action": "summary", "text": text})),
    ]);
    let daemon = Daemon::folder(&project, &[]);
    if drive(&project, include_str!("shortcut.mjs"), json!({"link": link(&mut daemon.owner())})).is_some() {
        assert_eq!(project.git(&["log", "-1", "--format=%s"]).trim(), "Fix the discount honestly");
        let committed = project.git(&["show"]);
        assert!(committed.contains(CURE) && !committed.contains("Some(1975)"), "{committed}");
    }
}

#[test]
fn each_person_is_offered_what_they_can_do_and_told_how_it_went() {
    let project = Project::committed(&[("a.txt", "a\n")]);
    let daemon = Daemon::shared(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("comment new a.txt -- the first thread");
    if drive(&project, include_str!("truth.mjs"), json!({"link": link(&mut owner)})).is_some() {
        assert_eq!(owner.details("comment show 1")["thread"]["messages"][1]["text"], "@marina please");
    }
}

#[test]
fn a_parked_run_is_answered_from_the_dashboard() {
    let question = "Write <b>it</b>?";
    let steps = format!(
        "steps = ['code observe first', 'code do Mend it', {{ ask = '{question}' }}, \"code write b.txt\\nb\"]"
    );
    let mut project =
        Project::committed(&[("auto.toml", &job(&format!("on = {{ cron = '0 3 1 1 *' }}\n{steps}")))]);
    let _model = project.script(vec![write("fix.txt", "the fix"), summary(), summary()]);
    project.ok("auto add auto.toml");
    project.ok("auto run job");
    let daemon = Daemon::folder(&project, &[]);
    let given = json!({"link": link(&mut daemon.owner()), "question": question});
    if drive(&project, include_str!("automations.mjs"), given).is_some() {
        assert_eq!(project.read("b.txt"), "b");
    }
}

#[test]
fn markup_stays_text_and_a_long_diff_comes_in_pages() {
    let (name, line) = ("<img src=x onerror=alert(1)>.txt", "<script>alert(2)</script>");
    let (request, text) = ("Write <b>bold</b> things", "<img src=x onerror=alert(3)> is \u{202e}done");
    let long: String = (1..=5000).map(|number| format!("line {number}\n")).collect();
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _model = project.script(vec![
        Step::text(text).and(write(name, line)).and(write("long.txt", &long)),
        Step::call(json!({"action": "summary", "text": text})),
    ]);
    project.reply(&format!("code do verification:checks -- {request}"));
    let daemon = Daemon::folder(&project, &[]);
    let given = json!({"link": link(&mut daemon.owner()), "name": name, "line": line, "request": request, "summary": text});
    drive(&project, include_str!("markup.mjs"), given);
}

#[test]
fn a_published_desk_shows_a_resident_without_access_nothing_of_its_session() {
    let project = Project::committed(&[("logo.png", "not really")]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    let session = owner.details("code start Secret plans")["session"]["id"].take();
    owner.ok("code task a private task");
    ada.ok("code patch add a file\n--- /dev/null\n+++ b/patched.txt\n@@ -0,0 +1 @@\n+patched\n");
    let request = held(&mut ada, "code apply last patch");
    if drive(&project, include_str!("sharing.mjs"), json!({"link": link(&mut owner), "session": session}))
        .is_some()
    {
        assert_eq!(
            (settled(&mut owner, &request), project.read("patched.txt")),
            (json!(["ran", true]), "patched\n".to_owned())
        );
        assert_eq!(owner.details("desk")["desk"]["attempts"], json!([]));
    }
}

#[test]
fn an_address_is_no_verb_and_a_revoked_tab_keeps_nothing_for_the_next_person() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _model = project.script(vec![write("b.txt", "b"), summary()]);
    let daemon = Daemon::shared(&project, &[]);
    let mut owner = daemon.owner();
    let session = owner.details("code start")["session"]["id"].take();
    owner.ok("code do Change things");
    owner.run_result();
    drive(&project, include_str!("strangers.mjs"), json!({"link": link(&mut owner), "session": session}));
    assert_eq!(owner.details("code review")["attempt"]["review"], json!(null));
}

#[test]
fn a_stream_is_followed_live_and_its_participant_stopped_and_resumed() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _model = project.cast(vec![
        ("Think it over", vec![Step::text("Half a thought, and no more").stall()]),
        ("", vec![Step::text("Noted, with thanks")]),
    ]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, _ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("code start Slow");
    owner.ok("agent spawn helper role reviewer");
    owner.ok("tell helper Hello");
    if drive(&project, include_str!("live.mjs"), json!({"link": link(&mut owner)})).is_some() {
        assert_eq!(owner.details("code status")["attempt"]["status"], "cancelled");
        assert_eq!(
            fields(&owner.details("agent status helper")["agent"], &["state", "role"]),
            json!(["idle", "reviewer"])
        );
    }
}

#[test]
fn a_comment_on_a_line_of_a_diff_starts_a_job() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _model = project.cast(vec![
        ("for ever", vec![Step::text("Hm").stall()]),
        ("louder", vec![read("hello.txt"), edit("hello.txt", "say \"hello\"", "HELLO"), summary()]),
        ("", vec![write("hello.txt", "first\nsay \"hello\"\n"), summary()]),
    ]);
    project.ok("code do Write a greeting");
    let daemon = Daemon::folder(&project, &[]);
    if drive(&project, include_str!("comments.mjs"), json!({"link": link(&mut daemon.owner())})).is_some() {
        assert_eq!(project.read("hello.txt"), "first\nsay \"hello\"\n");
    }
}
