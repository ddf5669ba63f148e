//! Leaving the fence: what is asked, what is remembered, and what a rule carries out.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

fn outside(line: &str) -> Step {
    Step::tool("shell", json!({"command": line, "outside": true}))
}

fn next_request(owner: &mut Wire) -> String {
    let mut requests = json!([]);
    wait_until("a request is made", || {
        requests = owner.details("code approvals")["requests"].take();
        requests != json!([])
    });
    requests[0]["id"].as_str().unwrap().to_owned()
}

/// Stands in for every host, so that no test leaves this machine. `/moved` leads to another host.
fn set_proxy(project: &mut Project) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    project.set("HTTP_PROXY", &format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let mut head = || lines.by_ref().take_while(|line| !line.is_empty()).collect::<String>();
            let request = head();
            if request.starts_with("CONNECT") {
                (&stream).write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                head();
            }
            let status = if request.contains("/moved") {
                "302 Found\r\nLocation: http://other.test/"
            } else {
                "200 OK"
            };
            let page = "<h1>Manual</h1><script>hidden()</script>";
            drop(write!(
                &stream,
                "HTTP/1.1 {status}\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n{page}"
            ));
        }
    });
}

#[test]
fn leaving_is_approved_once_or_for_always_or_denied_and_a_rule_outlasts_a_restart() {
    let mut project = Project::committed(&[]);
    ["a", "b", "c", "d"].into_iter().for_each(|name| project.write(name, ""));
    let steps = ["git add a", "git add b", "git add c", "git add d; touch ../beside"].map(outside);
    let model = project.script([steps.to_vec(), vec![Step::text("Done.")]].concat());
    let mut daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code do Stage them");
    for decision in ["approve {}", "approve {} always", "deny {} not beside the project"] {
        let id = next_request(&mut owner);
        owner.ok(&format!("code {}", decision.replace("{}", &id)));
    }
    owner.run_result();
    daemon.stop();
    assert_eq!((project.git(&["ls-files"]), project.has("../beside")), ("a\nb\nc".to_owned(), false));
    assert_has(&results(&model)[3], "denied (not beside the project)");

    assert_eq!(project.ok("code rules"), "1  `git add …` may leave the fence");
    assert_has(&project.ok("code rules remove 1"), "no rules");
    assert_has(&project.not_ok("code rules remove 1"), "no rule 1");
}

#[test]
fn an_unattended_run_leaves_only_with_a_prefix_that_it_was_given() {
    let mut project = Project::committed(&[("sub/a", "")]);
    let in_subfolder =
        Step::tool("shell", json!({"command": "git tag nested", "outside": true, "cwd": "sub"}));
    let lines = [
        "git tag one && git tag two",
        "git branch new",
        "git tag $(touch ../beside)",
        "git tag x > ../beside",
    ];
    let model =
        project.script([lines.map(outside).to_vec(), vec![in_subfolder, Step::text("Done.")]].concat());
    project.task(&["--allow", "git tag", "--allow-exec=auto"]);
    assert_eq!((project.git(&["tag"]), project.has("../beside")), ("one\ntwo".to_owned(), false));
    assert_has(&results(&model)[1], "--allow \"git branch\"");
    assert_has(
        &project.marina(&["--allow", "a | b", "-c", "code rules"]).stderr,
        "not the start of one command",
    );
}

#[test]
fn a_host_is_asked_about_once_whatever_the_answer() {
    if !has_whole_fence() || !available(&["curl", "--version"]) {
        return;
    }
    let mut project = Project::committed(&[]);
    set_proxy(&mut project);
    let lines = ["curl -sS docs.test", "curl -sS docs.test", "curl -sS ads.test", "curl -sS ads.test"];
    let model = project.script([lines.map(sh).to_vec(), vec![Step::text("Done.")]].concat());
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code do Read the manual");
    for decision in ["approve", "deny"] {
        let id = next_request(&mut owner);
        owner.ok(&format!("code {decision} {id}"));
    }
    owner.run_result();
    let expected = [
        "has now allowed docs.test",
        "<h1>Manual",
        "ads.test stays out of reach",
        "has refused the host ads.test",
    ];
    results(&model).iter().zip(expected).for_each(|(told, part)| assert_has(told, part));
    assert_eq!(
        owner.ok("code rules"),
        "1  docs.test may be reached\n2  ads.test is refused, and not asked about"
    );
    let through_proxy = format!("code shell curl -sS -x {} ads.test", project.env["HTTP_PROXY"]);
    assert!(!owner.not_ok(&through_proxy).contains("Manual"));
}

#[test]
fn a_page_is_fetched_as_text_and_no_redirect_leaves_the_rule() {
    let mut project = Project::committed(&[]);
    set_proxy(&mut project);
    let fetch = |url| Step::tool("fetch", json!({"url": url}));
    let model = project.script(vec![
        fetch("http://docs.test/"),
        fetch("http://docs.test/moved"),
        fetch("file:///etc/passwd"),
        Step::text("Done."),
    ]);
    project.task(&["--ask", "--allow-host", "docs.test"]);
    let [page, moved, file] = results(&model).try_into().unwrap();
    assert_eq!(page, "http://docs.test/\n# Manual");
    assert_has(&moved, "--allow-host other.test");
    assert_has(&file, "is not an http or https URL");
}

#[test]
fn the_shared_world_runs_no_shell_until_its_exec_mode_does() {
    let project = Project::committed(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("resident grant ada code.exec");
    assert_has(&ada.not_ok("code shell touch made"), "exec mode is off");
    assert_has(&ada.not_ok("code exec-mode fenced"), "code.exec.unrestricted");
    assert_has(&ada.not_ok("code allow git push"), "Held as");
    assert!(!project.has("made"));
}

#[test]
fn no_rule_lets_git_near_a_repository_that_the_coder_has_made() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[]);
    let steps = vec![
        sh("git init -q inner"),
        outside("git add ."),
        sh("rm -rf inner; touch a"),
        outside("git add . 2>&1"),
    ];
    let model = project.script([steps, vec![Step::text("Done.")]].concat());
    project.task(&["--allow", "git add"]);
    assert_has(&results(&model)[1], "nested repository");
    assert_eq!(project.git(&["status", "--short"]), "A  a");
}
