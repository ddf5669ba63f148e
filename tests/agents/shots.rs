//! Pictures of pages, from a real Chromium.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;

const PAGE: &str = "<!doctype html><link rel=stylesheet href='a%20b.css'><h1>Héllo</h1>";
const STYLE: &str = "body { margin: 0 } h1 { height: 1000px; margin: 0 } @media (prefers-color-scheme: dark) { body { background: #000; color: #fff } }";

fn site() -> Option<Project> {
    available(&["chromium", "--version"])
        .then(|| Project::committed(&[("site/é #1.html", PAGE), ("site/a b.css", STYLE)]))
}

fn shots(project: &Project, arguments: &[&str]) -> Vec<Value> {
    let exited = project.marina(&[&["shot", "--json"], arguments].concat());
    let shots = exited.json()["data"]["shots"].as_array().unwrap_or_else(|| panic!("{exited:?}")).clone();
    assert_eq!(exited.code, i32::from(shots.iter().any(|shot| shot["error"].is_string())));
    shots
}

fn size(shot: &Value) -> [u32; 2] {
    let png = std::fs::read(shot["path"].as_str().unwrap_or_else(|| panic!("{shot}"))).unwrap();
    [16, 20].map(|at| u32::from_be_bytes(png[at..at + 4].try_into().unwrap()))
}

/// `/hang` is never answered, `/` has a page, and all else is missing.
fn serve() -> (String, std::sync::mpsc::Receiver<std::net::TcpStream>) {
    let (listener, (hung, hanging)) = (TcpListener::bind("127.0.0.1:0").unwrap(), std::sync::mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let hung = hung.clone();
            std::thread::spawn(move || {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let status = match head.first().and_then(|line| line.split(' ').nth(1)) {
                    Some("/hang") => return drop(hung.send(stream)),
                    Some("/") => 200,
                    _ => 404,
                };
                drop(write!(
                    stream,
                    "HTTP/1.1 {status} X\r\nContent-Type: text/html\r\nContent-Length: 8\r\nConnection: close\r\n\r\n<p>words"
                ));
            });
        }
    });
    (url, hanging)
}

#[test]
fn a_page_is_taken_whole_at_its_scale_and_theme_and_kept_as_evidence() {
    let Some(project) = site() else { return };
    let light = shots(&project, &["site/é #1.html"]).remove(0);
    let [plain, dark] = ["light", "dark"]
        .map(|theme| shots(&project, &["site/é #1.html", "--scale", "1", "--theme", theme]).remove(0));
    assert_eq!((size(&light), size(&dark), &light["notes"]), ([2560, 2000], [1280, 1000], &json!([])));
    assert_ne!(plain["sha256"], dark["sha256"]);
    assert_eq!(project.reply("code show last screenshot")["data"]["sha256"], dark["sha256"]);
    assert_eq!(project.git(&["status", "--short"]), "");
    assert_eq!(std::fs::read_dir(&project.env["TMPDIR"]).unwrap().count(), 0);
}

#[test]
fn a_page_that_fails_is_an_error_and_the_rest_of_its_batch_is_taken() {
    let Some(project) = site() else { return };
    project.write(
        "unmounted.html",
        "<div id=app><section style=height:100vh></section></div><script>mount()</script>",
    );
    project.write("asking.html", "<script>alert(1)</script><p>x</p><img src=gone.png>");
    let ((url, _hanging), shut) = (serve(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let taken = shots(
        &project,
        &[
            &format!("{url}/gone"),
            &format!("http://{shut}"),
            "unmounted.html",
            "gone.html",
            "../x",
            &url,
            "asking.html",
        ],
    );
    for (shot, why) in taken.iter().zip([
        "HTTP 404",
        "ERR_CONNECTION_REFUSED",
        "shows nothing. A script failed: ReferenceError",
        "gone.html",
        "outside",
    ]) {
        assert_has(shot["error"].as_str().unwrap_or_else(|| panic!("{shot}")), why);
        assert_eq!(shot["path"], Value::Null);
    }
    assert_eq!((size(&taken[5]), size(&taken[6])), ([2560, 1600], [2560, 1600]));
    assert_has(&taken[6]["notes"].to_string(), "gone.png");
}

#[test]
fn bad_arguments_and_a_wrong_browser_are_named() {
    let mut project = Project::committed(&[("a.html", "a")]);
    assert_has(&project.marina(&["shot", "a.html", "--scale", "5"]).stderr, "The scale is 1, 2, 3 or 4.");
    assert_has(&project.not_ok("code shot file:///a.html"), "is no http address on localhost");
    for (chrome, why) in [
        ("no-such-browser", "MARINA_CHROME names `no-such-browser`"),
        ("false", "did not start as a Chromium does"),
    ] {
        project.set("MARINA_CHROME", chrome);
        assert_has(&project.not_ok("code shot a.html"), why);
    }
}

#[test]
fn the_coder_looks_at_its_picture_but_a_page_gets_no_credential() {
    let Some(mut project) = site() else { return };
    project.write(".env", "KEY=hidden");
    project.write("peek.html", "<p>x</p><iframe src=.env></iframe>");
    let see = Step::tool("marina_see", json!({"source": "screenshot_", "question": "What is there?"}));
    let model = project.script(vec![
        Step::call(json!({"action": "shot", "path": "peek.html"})),
        see,
        Step::text("An x."),
        summary(),
    ]);
    project.ok("code do Look at it");
    assert_has(&model.requests()[2].to_string(), "data:image/png;base64,");
    assert_has(
        &model.requests()[1]["messages"].as_array().unwrap().last().unwrap().to_string(),
        "credential",
    );
}

#[test]
fn the_browser_dies_with_marina() {
    let Some(project) = site() else { return };
    let (url, hanging) = serve();
    let mut marina = project.start(&["shot", &format!("{url}/hang")]);
    let _waiting = hanging.recv().unwrap();
    let browsers = || {
        let listed = project.program("ps").args(["-ww", "-eo", "args"]).output().unwrap().stdout;
        String::from_utf8_lossy(&listed)
            .matches(&format!("--user-data-dir={}", project.env["TMPDIR"]))
            .count()
    };
    assert_ne!(browsers(), 0);
    marina.kill().unwrap();
    marina.wait().unwrap();
    wait_until("the browser is gone", || browsers() == 0);
}
