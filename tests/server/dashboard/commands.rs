//! What the dashboard is served and told, without a browser.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

fn view(daemon: &Daemon, person: &mut Wire) -> Wire {
    daemon.auth(&person.details("dashboard")["pass"])
}

fn is_refused(daemon: &Daemon, token: &Value) -> bool {
    daemon.connect().enter(json!({"type": "auth", "token": token}))["kind"] == "auth_error"
}

#[test]
fn every_file_is_served_as_it_is_under_a_strict_policy() {
    let project = Project::loose(&[]);
    let daemon = Daemon::folder(&project, &[]);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("cli/dashboard");
    for file in files_under(&folder) {
        let (name, content) =
            (file.strip_prefix(&folder).unwrap().to_str().unwrap(), std::fs::read_to_string(&file).unwrap());
        match name {
            "index.html" => {
                assert_eq!([daemon.get("/"), daemon.get("/chat")], [(200, content.clone()), (200, content)])
            }
            "types.d.ts" | "tsconfig.json" => assert_eq!(daemon.get(&format!("/assets/{name}")).0, 404),
            _ => assert_eq!(daemon.get(&format!("/assets/{name}")), (200, content), "{name}"),
        }
    }
    let (host, mut response) = (daemon.url.trim_start_matches("ws://"), String::new());
    let mut stream = TcpStream::connect(host).unwrap();
    write!(stream, "GET / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    assert_has(&response, "content-security-policy: default-src 'self';");
    assert!(!response.contains("unsafe"));
    assert_has(&daemon.connect().not_ok("desk list"), "Log in first");
}

#[test]
fn a_view_has_a_credential_of_its_own_which_outlasts_a_restart_and_not_its_revocation() {
    let project = Project::loose(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let mut ada = daemon.login("Ada");
    let made = ada.details("dashboard");
    assert_eq!(
        made["dashboardUrl"],
        format!("{}/#view={}", daemon.url.replace("ws:", "http:"), made["pass"].as_str().unwrap())
    );
    let tokens = [daemon.auth(&made["pass"]), view(&daemon, &mut ada), view(&daemon, &mut ada)]
        .map(|mut view| view.session["token"].take());
    assert!(is_refused(&daemon, &made["pass"]));
    assert_has(&ada.not_ok("dashboard close"), "no dashboard view");
    assert_has(
        &daemon.connect().entered(json!({"type": "login", "name": "Bot"})).not_ok("dashboard"),
        "for people",
    );
    drop(daemon);

    let daemon = Daemon::shared(&project, &[]);
    let (mut ada, mut views) =
        (daemon.auth(&ada.session["token"]), tokens.clone().map(|token| daemon.auth(&token)));
    views[0].start("dashboard close", json!({}));
    assert_eq!(views[0].until_closed(), Some(1008));
    assert_eq!(tokens.each_ref().map(|token| is_refused(&daemon, token)), [true, false, false]);
    assert_eq!((views[1].command("who").ok, ada.details("dashboard close all")), (true, json!({"views": 2})));
    assert_eq!((views[1].until_closed(), is_refused(&daemon, &tokens[1])), (Some(1008), true));

    let last = view(&daemon, &mut ada).session["token"].take();
    daemon.owner().ok("resident reset Ada");
    assert!(is_refused(&daemon, &last));
    assert!(!project.marina(&["journal", "--world", "export"]).stdout.contains(".view."));
}

#[test]
fn a_link_needs_a_marina_that_stays_open() {
    let project = Project::loose(&[]);
    assert_has(&project.not_ok("dashboard"), "No Marina stays open here");
    let _daemon = Daemon::folder(&project, &[]);
    let made = project.reply("dashboard")["data"].take();
    let url = made["dashboardUrl"].as_str().unwrap().split('#').next().unwrap().replace("http:", "ws:");
    let stranger = Wire::open(&url, &[]).unwrap().enter(json!({"type": "login", "name": "Eve"}));
    assert_has(stranger["data"]["text"].as_str().unwrap(), "by invitation");
    assert_eq!(
        Wire::open(&url, &[]).unwrap().entered(json!({"type": "auth", "token": made["pass"]})).session["name"],
        "owner"
    );
}

#[test]
fn publishing_gives_no_access_and_opening_records_nothing() {
    let mut project = Project::loose(&[]);
    let _model = project.script(vec![summary()]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    let session = owner.details("code start Secret")["session"]["id"].as_str().unwrap().to_owned();
    owner.ok("code task Secret too");
    owner.ok("agent spawn helper model openai/m role Secret");
    owner.ok("canvas publish main task:1 participant:HELPER");
    let records = owner.details("journal chain")["chain"]["records"].take();

    assert_eq!(owner.details("canvas open main 1")["task"]["title"], "Secret too");
    assert_eq!(fields(&ada.details("canvas open main 1"), &["desk", "task"]), json!([null, null]));
    for line in ["desk", "stream show", "stream stop", "canvas publish main"] {
        assert_has(&ada.not_ok(&format!("{line} {session}")), "You have no session");
    }
    assert_has(&ada.not_ok("canvas remove main 1"), "Only owner");
    assert_has(&ada.not_ok("desk"), "No session is selected");
    for line in ["canvas list", "stream list", "stream show helper", "desk list"] {
        ada.ok(line);
    }
    assert!(!json!(ada.seen).to_string().contains("Secret"));
    assert_eq!(owner.details("journal chain")["chain"]["records"], records);

    owner.ok("canvas remove main 1");
    assert_has(&ada.not_ok("canvas open main 1"), "has no desk 1");
}

#[test]
fn the_timeline_comes_in_pages_and_marks_what_a_crash_left_uncertain() {
    let mut project = Project::loose(&[]);
    project.set("MARINA_COMMAND_RATE", "unlimited");
    let model = project.script(vec![Step::silent()]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    (0..450).for_each(|number| drop(owner.ok(&format!("code observe note {number}"))));
    owner.ok("code do wait");
    wait_until("the model is asked", || !model.requests().is_empty());
    assert_eq!(owner.details("journal timeline uncertain")["rows"][0]["doubt"], "in_flight");
    drop(daemon);

    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    let mut page = |more: &str| {
        let page = owner.details(&format!("journal timeline type:artifactrecorded stream:session {more}"));
        let rows = page["rows"].as_array().unwrap();
        (json!([page["older"], rows[0]["preview"], rows.len(), page["newer"]]), rows[0]["seq"].clone())
    };
    let (latest, start) = page("");
    assert_eq!(latest, json!([250, "note 250", 200, 0]));
    assert_eq!(page(&format!("before:{start}")).0, json!([50, "note 50", 200, 200]));
    assert_eq!(page(&format!("after:{start}")).0, json!([251, "note 251", 199, 0]));
    assert_eq!(page("after:0").0, json!([0, "note 0", 200, 250]));

    let artifacts = owner.details(&format!("journal event {start}"))["state"]["artifacts"].take();
    assert_eq!(
        json!([artifacts[0], artifacts[50]["body"]["Note"]["text"]]),
        json!(["[… 201 earlier left out]", "note 250"])
    );
    let doubtful = owner.details("journal timeline attempt:run_ uncertain");
    assert_eq!(
        (fields(&doubtful["rows"][0], &["preview", "doubt"]), &doubtful["uncertain"]),
        (json!(["asking the model", "interrupted"]), &json!(1))
    );
    assert_has(&owner.not_ok("journal timeline attempt:run_x"), "there is no attempt run_x");
    assert_has(&owner.not_ok("journal event 0"), "there is no record 0");

    let mirror = files_under(&project.home().join(".marina"))
        .into_iter()
        .find(|file| file.ends_with("mirror"))
        .unwrap();
    let mut bytes = std::fs::read(&mirror).unwrap();
    let at = bytes.windows(8).position(|text| text == b"note 100").unwrap();
    bytes[at] = b'N';
    std::fs::write(&mirror, bytes).unwrap();
    assert_has(&owner.not_ok("journal chain"), "fails its checksum");
}
