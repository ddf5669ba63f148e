//! `/panel` and `/dashboard`.

use std::os::unix::fs::PermissionsExt;

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;
use crate::support::tmux::Terminal;
use crate::support::wire::Wire;

fn sessions<const N: usize>(project: &Project, titles: [&str; N]) -> [String; N] {
    titles.map(|title| {
        project.reply(&format!("code start {title}"))["data"]["session"]["id"].as_str().unwrap().to_owned()
    })
}

#[test]
fn four_views_keep_their_own_drafts_and_a_request_goes_as_reviewed_to_its_own_session() {
    let mut project = Project::loose(&[]);
    let model = project.script(vec![summary()]);
    let [a, b, c, selected] = sessions(&project, ["a", "b", "c", "d"]);
    let lines = format!(
        "/panel confirm\n/panel desk {a}\n/panel act request\n/panel field request for a\n/panel act request\n\
         /panel field request changed later\n/panel desk {b}\n/panel field request for b\n/panel publish main {c}\n\
         /panel open main 1\n/panel publish main\n/panel open main 2\n/panel desk\n/panel views\n/panel use 1\n\
         /panel confirm\n/panel confirm\n/panel close\n/panel use 1\n/status\n"
    );
    let mut shown = project.piped(&[], &lines).stdout;
    for part in [
        "No panel is open",
        "Fill in `request` first.",
        &format!("To the session {a}\ncode do verification:checks -- for a"),
        "4 views are open, which is the limit",
        &format!(
            "  1  desk {a}  (under review)\n  2  desk {b}  (has a draft)\n  3  canvas open main 1\n* 4  canvas open main 2"
        ),
        "request = changed later",
        "Nothing is under review",
        "request = for b",
        &selected,
    ] {
        assert_has(&shown, part);
        shown = shown.split_once(part).unwrap().1.to_owned();
    }
    let counts = [a, b, c, selected]
        .map(|id| project.reply(&format!("desk {id}"))["data"]["desk"]["session"]["attemptCount"].take());
    assert_eq!(
        (json!(counts), model.heard().contains("for a"), model.heard().contains("later")),
        (json!([1, 0, 0, 0]), true, false)
    );
}

#[test]
fn the_fullscreen_form_reviews_on_cancel_and_stays_live() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let model = project.script(vec![Step::silent()]);
    let [other, _] = sessions(&project, ["Other", "Mine"]);
    let terminal = Terminal::open(&project, &["--tui"]);
    let press = |key: &str, seen: &str| {
        terminal.press(&[key]);
        terminal.see(seen);
    };
    terminal.send("/panel desk");
    terminal.see("View 1 of 1");
    terminal.send(&format!("/panel desk {other}"));
    terminal.see("View 2 of 2");
    press("F8", "[2 Other]");
    terminal.paste("two\nlines", false);
    terminal.see("▸ Request: two⏎lines▏");
    press("M-Left", "[1 Mine]");
    press("x", "▸ Request: x▏");
    project.ok("code observe from elsewhere");
    terminal.see("from elsewhere");
    press("M-Right", "▸ Request: two⏎lines▏");
    press("BTab", "▸ [ ] Run the checks");
    press("Space", "▸ [x] Run the checks");
    press("Enter", "▸ < Cancel >");
    terminal.see("code do verification:candidate -- two");
    press("Enter", "▸ [x] Run the checks");
    press("Enter", "▸ < Cancel >");
    press("Escape", "▸ [x] Run the checks");
    assert!(model.requests().is_empty());
    press("Enter", "▸ < Cancel >");
    press("Tab", "▸ < Confirm >");
    press("Enter", "< Review steering >");
    terminal.see("▸ Request: ▏");
    press("Escape", "To Coding");
    terminal.see("my projéct · ready");
    assert_eq!(project.reply(&format!("desk {other}"))["data"]["desk"]["session"]["latest"]["title"], "two…");
}

#[test]
fn the_browser_gets_its_link_through_a_private_file_and_the_terminal_stays_connected() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let mut project = Project::loose(&[]);
    let (bin, opened) = (project.scratch.path().join("bin"), project.scratch.path().join("opened"));
    std::fs::create_dir(&bin).unwrap();
    for opener in ["xdg-open", "open"] {
        std::fs::write(
            bin.join(opener),
            format!("#!/bin/sh\ncp -p \"$1\" '{0}.new' && mv '{0}.new' '{0}'\n", opened.display()),
        )
        .unwrap();
        std::fs::set_permissions(bin.join(opener), PermissionsExt::from_mode(0o755)).unwrap();
    }
    project.set("PATH", &format!("{}:{}", bin.display(), project.env["PATH"]));
    let terminal = Terminal::open(&project, &[]);
    terminal.send("/dashboard");
    terminal.see("Dashboard: http://127.0.0.1:");
    wait_until("the browser is started", || opened.exists());
    assert_eq!(opened.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let page = std::fs::read_to_string(&opened).unwrap();
    let (url, pass) =
        page.split_once("url=http").unwrap().1.trim_end_matches("\">").split_once("#view=").unwrap();
    let mut view =
        Wire::open(&format!("ws{url}"), &[]).unwrap().entered(json!({"type": "auth", "token": pass}));
    view.ok("code start From the browser");
    terminal.send("/panel desk");
    terminal.see("my projéct · code_");
    terminal.press(&["C-d"]);
    terminal.see("left with 0");
    assert_eq!(view.until_closed(), Some(1001));
}
