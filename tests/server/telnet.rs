//! `marina serve --telnet`, and what the spec's first steps expect of a world.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};

use serde_json::{Value, json};

use crate::support::project::*;

/// Sends the lines, hangs up, and gives all that the server said.
fn say(ready: &Value, lines: &str) -> String {
    let (mut stream, mut said) =
        (TcpStream::connect(ready["telnet"].as_str().unwrap()).unwrap(), String::new());
    stream.write_all(lines.as_bytes()).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    // A server that hangs up on unread lines resets the connection.
    drop(stream.read_to_string(&mut said));
    said
}

#[test]
fn lines_over_tcp_are_a_conversation_and_only_the_secret_url_is_the_owner() {
    let project = Project::committed(&[("a.txt", "\u{1b}[2Jplain\n")]);
    let mut server = project.start(&["serve", ".", "--json", "--telnet", "localhost:0"]);
    let mut ready = String::new();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut ready).unwrap();
    let ready: Value = serde_json::from_str(&ready).unwrap();

    let url = ready["url"].as_str().unwrap();
    let said = say(
        &ready,
        &format!("{url}\r\ncode write b.txt\r\none\r\n.\r\ncode read a.txt\r\ncode write c.txt\r\nhalf"),
    );
    assert_has(&said, "Logged in as owner.\r\n");
    assert!(said.contains("plain") && !said.contains('\u{1b}'), "{said}");
    assert_eq!((project.read("b.txt").as_str(), project.has("c.txt")), ("one\n", false));

    let said = say(&ready, "Ada\nchannel send project hello\nquit\nsay never\n");
    assert!(said.contains("hello") && !said.contains("never"), "{said}");
    let token = said.lines().find_map(|line| line.strip_prefix("Your token, for next time: ")).unwrap();
    assert_has(&say(&ready, &format!("{token}\nchannel history project\n")), "hello");
    for refused in ["owner\n", "Ada\n", "POST / HTTP/1.1\r\nHost: a\r\n\r\nBo\r\n"] {
        assert!(!say(&ready, refused).contains("Logged in"), "{refused}");
    }
    drop(server.stdin.take());
    assert!(server.wait().unwrap().success());

    let refused = project.marina(&["serve", ".", "--telnet", "0.0.0.0:0"]);
    assert_has(&refused.stderr, "must be a loopback address");
}

#[test]
fn a_sessions_coder_is_an_agent_and_its_last_edit_is_the_last_patch() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _model = project.script(vec![write("b.txt", "by the coder\n"), summary()]);
    project.ok("code do Write it");
    let coder = project.reply("agent list")["data"]["agents"][0].take();
    assert_eq!(fields(&coder, &["role", "state", "goal"]), json!(["coder", "idle", "Write it"]));
    assert_eq!(
        project.reply(&format!("agent status {}", coder["name"].as_str().unwrap()))["data"]["agent"],
        coder
    );
    assert_has(&project.ok("code show last patch"), "+by the coder");
    assert_eq!(project.reply("channel list")["data"]["channels"], json!(["project"]));
    project.ok("channel create project");
}
