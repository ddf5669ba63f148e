//! `marina serve`: what it refuses, and that one client's faults harm no other.

use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

fn serve(settings: &[(&str, &str)], flags: &[&str]) -> (Daemon, Project) {
    let mut project = Project::loose(&[("long.txt", &format!("{}\n", "x".repeat(99)).repeat(400))]);
    settings.iter().for_each(|(name, value)| project.set(name, value));
    (Daemon::shared(&project, flags), project)
}

#[test]
fn a_malformed_frame_gets_an_error_and_the_connection_goes_on() {
    let (daemon, _project) = serve(&[], &[]);
    let mut wire = daemon.connect();
    let deep = format!(r#"{{"type":"ping","x":{}{}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    let long_id = json!({"type": "command", "command": "who", "request_id": "x".repeat(101)}).to_string();
    for (frame, cause) in [
        ("{", "EOF"),
        ("null", "null"),
        (r#"{"type":"login","name":5}"#, "expected a string"),
        (r#"{"type":"dance"}"#, "unknown variant `dance`"),
        (&deep, "recursion limit"),
        (&long_id, "request_id must have 1 to 100"),
    ] {
        wire.send_raw(frame).unwrap();
        assert_has(wire.next(|frame| frame["kind"] == "error")["data"]["text"].as_str().unwrap(), cause);
    }
    wire.send_raw(vec![1, 2, 3]).unwrap();
    assert_eq!(wire.next(|_| true)["data"]["code"], "malformed_frame");
    wire.send(json!({"type": "command", "request_id": "lost"}));
    assert!(!wire.finish("lost").ok);
    assert_eq!(
        fields(&wire.command("who").output["data"], &["code", "executed"]),
        json!(["not_logged_in", false])
    );
    wire.entered(json!({"type": "login", "name": "Ada"})).ok("who");
}

#[test]
fn an_oversized_frame_closes_only_its_connection() {
    let (daemon, _project) = serve(&[], &[]);
    let (mut ada, mut ben) = (daemon.login("Ada"), daemon.login("Ben"));
    assert_has(&ada.not_ok(&format!("say {}", "x".repeat(5 << 20))), "over the limit of 4 MiB");
    // The server may close before all of it is written.
    drop(ada.send_raw("x".repeat((8 << 20) + 1)));
    assert!(matches!(ada.until_closed(), Some(1009) | None));
    wait_until("the cause is logged", || daemon.log().contains("over the limit of 8 MiB"));
    ben.ok("who");
}

#[test]
fn a_foreign_origin_or_host_is_forbidden_unless_it_is_named() {
    let statuses = |flags: &[&str]| {
        let (daemon, _project) = serve(&[], flags);
        let own = daemon.url.replace("ws:", "http:");
        let headers: [&[(&str, &str)]; 7] = [
            &[("Origin", &own)],
            &[("Host", "localhost:1")],
            &[("Origin", "null")],
            &[("Origin", "http://127.0.0.1:1")],
            &[("Host", "rebound.example"), ("Origin", "http://rebound.example")],
            &[("Origin", "https://marina.example")],
            &[("Host", "Marina.example:8443"), ("Origin", "https://marina.example:8443")],
        ];
        headers.map(|headers| Wire::open(&daemon.url, headers).err().unwrap_or(101))
    };
    assert_eq!(statuses(&[]), [101, 101, 403, 403, 403, 403, 403]);
    assert_eq!(statuses(&["--public-host", "marina.example"]), [101, 101, 403, 403, 403, 101, 101]);
}

#[test]
fn a_public_world_takes_residents_by_invitation() {
    let (daemon, _project) = serve(&[], &["--public-host", "marina.example"]);
    let refused = daemon.connect().enter(json!({"type": "login", "name": "Ada"}));
    assert_eq!(refused["kind"], "auth_error");
    assert_has(refused["data"]["text"].as_str().unwrap(), "resident invite <name>");
    let invitation = daemon.owner().details("/resident invite Ada");
    assert_eq!(daemon.auth(&invitation["token"]).session["name"], "Ada");
}

#[test]
fn failed_logins_lock_out_their_address_alone() {
    let (daemon, _project) = serve(&[], &["--public-host", "marina.example"]);
    let token = daemon.owner().details("/resident invite Ada")["token"].take();
    let from = |addresses| Wire::open(&daemon.url, &[("X-Forwarded-For", addresses)]).unwrap();
    let mut guesser = from("192.0.2.1");
    let mut guess = || guesser.enter(json!({"type": "auth", "token": "wrong"}))["data"]["text"].to_string();
    let allowed = (0..100).take_while(|_| !guess().contains("Too many logins")).count();
    assert!((10..100).contains(&allowed), "{allowed}");
    let mut disguised = from("192.0.2.2, 192.0.2.1");
    let answers = [(); 5].map(|()| disguised.enter(json!({"type": "auth", "token": "wrong"})).to_string());
    assert_has(&answers.concat(), "Too many logins");
    from("192.0.2.2").entered(json!({"type": "auth", "token": token}));
}

#[test]
fn a_flood_is_refused_unrun_for_its_resident_alone() {
    let (daemon, _project) = serve(&[("MARINA_COMMAND_RATE", "1")], &[]);
    let (mut ada, mut ben) = (daemon.login("Ada"), daemon.login("Ben"));
    let ids: Vec<String> =
        (0..40).map(|number| ada.start(&format!("/code observe n{number}"), json!({}))).collect();
    let (passed, refused): (Vec<_>, Vec<_>) =
        ids.iter().map(|id| ada.finish(id)).partition(|answer| answer.ok);
    assert!(passed.len() >= 4 && !refused.is_empty(), "{} passed", passed.len());
    for answer in refused {
        assert_eq!(
            fields(&answer.output["data"], &["code", "retryable", "executed"]),
            json!(["command_overloaded", true, false])
        );
    }
    ben.ok("who");
    let mut listed = Value::Null;
    wait_until("Ada may send again", || {
        listed = ada.command("/code artifacts").output["data"]["details"]["artifacts"].take();
        listed.is_array()
    });
    assert_eq!(listed.as_array().unwrap().len(), passed.len());
}

#[test]
fn the_rate_limit_can_be_lifted() {
    let (daemon, _project) = serve(&[("MARINA_COMMAND_RATE", "unlimited")], &[]);
    let mut ada = daemon.login("Ada");
    for _ in 0..1000 {
        ada.ok("who");
        ada.seen.clear();
    }
}

#[test]
fn a_silent_connection_is_closed_and_pings_do_not_keep_an_anonymous_one() {
    let (daemon, _project) = serve(&[("MARINA_IDLE_TIMEOUT_MS", "2000")], &[]);
    let (mut ada, mut anonymous) = (daemon.login("Ada"), daemon.connect());
    let ping = json!({"type": "ping"});
    wait_until("the anonymous one is closed", || {
        ada.send(ping.clone());
        anonymous.send_raw(ping.to_string()).is_err()
    });
    ada.ok("who");
    assert_eq!(ada.until_closed(), Some(1000));
}

#[test]
fn a_client_that_stops_reading_is_dropped() {
    let (daemon, _project) =
        serve(&[("MARINA_IDLE_TIMEOUT_MS", "2000"), ("MARINA_COMMAND_RATE", "unlimited")], &[]);
    let mut ada = daemon.login("Ada");
    ada.ok("/code read long.txt");
    let read = json!({"type": "command", "command": "/code read long.txt"}).to_string();
    wait_until("it is dropped", || (0..10).any(|_| ada.send_raw(read.as_str()).is_err()));
    assert_has(&daemon.log(), "The client stopped reading.");
    daemon.login("Ben").ok("who");
}

#[test]
fn connections_past_the_limit_are_turned_away_until_one_leaves() {
    let (daemon, _project) = serve(&[("MARINA_MAX_CONNECTIONS", "2")], &[]);
    let (mut ada, ben) = (daemon.login("Ada"), daemon.connect());
    assert_eq!(Wire::open(&daemon.url, &[]).err(), Some(503));
    ada.ok("who");
    drop(ben);
    wait_until("there is room", || Wire::open(&daemon.url, &[]).is_ok());
}

#[test]
fn a_command_that_ran_is_reported_so_even_at_the_rate_limit() {
    let (daemon, project) = serve(&[("MARINA_COMMAND_RATE", "1")], &[]);
    let lines = ["-c", "code observe one more"].repeat(4);
    let exited = project.marina(&[&["connect", "--url", &daemon.url], &lines[..]].concat());
    assert_eq!((exited.code, exited.stdout.matches("Recorded").count()), (0, 4), "{exited:?}");
}
