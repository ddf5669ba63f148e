//! Each guide's examples run as they are written, and print what the page shows.
//!
//! An example is a `console` block: a line after `$ ` is typed, lines after `> ` continue it, and the rest is its output, in
//! which `…` stands for any text. A page's examples share one shell, in the project that the first task sets up.
//! `fixtures/guides/<page>.json` may script the model, and `<page>.sh` may run in that shell first.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use marina_scripted_model::{Agent, ScriptedModel, Step};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::support::project::*;

const MARK: &str = "<next example>";
/// What differs from run to run: times, durations, ids, hashes, tokens and ports.
const VOLATILE: &str = r"(?x) \d{4}-\d\d-\d\d ([T\ ][\d:.]+Z?)? | \d\d:\d\d(:\d\d)? | \b \d+(\.\d+)? \ ? m?s \b
    | _[0-9a-f]{8} (-[0-9a-f]{3})? | \b [0-9a-f]{7,} \b | 127\.0\.0\.1:\d+";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Setting {
    /// Programs beyond Python that the page needs.
    needs: Vec<String>,
    /// The model answers Claude Code, and not Marina's coder.
    claude: bool,
    /// Each script with its cue, as for [`ScriptedModel::cast`]. A step is a text, or a tool's name with its arguments.
    scripts: Vec<(String, Vec<Value>)>,
}

macro_rules! guides {
    ($($name:ident)*) => {
        const GUIDES: &[&str] = &[$(stringify!($name)),*];
        $(#[test]
        fn $name() {
            follow(&stringify!($name).replace('_', "-"));
        })*
    };
}

guides!(first_task agents attestations auditing automation check crews daemon dashboard delivery dry_run editors mcp
    mentions models running setup shell terminal);

#[test]
fn every_guide_is_followed() {
    let pages = files_under(&repository("docs/guides")).into_iter();
    let mut names = pages.map(|page| page.file_stem().unwrap().to_str().unwrap().replace('-', "_"));
    assert_eq!(names.find(|name| !GUIDES.contains(&name.as_str())), None);
}

fn follow(name: &str) {
    let read = |path: String| fs::read_to_string(repository(&path)).ok();
    let fixture = |ending| read(format!("fixtures/guides/{name}.{ending}"));
    let setting: Setting =
        fixture("json").map(|json| serde_json::from_str(&json).unwrap()).unwrap_or_default();
    if !setting
        .needs
        .iter()
        .map(String::as_str)
        .chain(["python3"])
        .all(|program| available(&[program, "--version"]))
    {
        return;
    }
    let first_task = read("docs/first-task.md".to_owned()).unwrap();
    let examples = examples(&read(format!("docs/guides/{name}.md")).unwrap_or(first_task.clone()));
    assert!(examples.iter().any(|(_, shown)| !shown.is_empty()), "{name} has no example with its output");

    let mut project = Project::loose(&[]);
    let _model = script(&mut project, setting);
    let set_up = blocks(&first_task, "sh").find(|block| block.contains("git init")).unwrap();
    let mut script =
        format!("trap 'kill $(jobs -p); wait' EXIT\ncd\n{set_up}\n{}\n", fixture("sh").unwrap_or_default());
    // The status is handed on, for a page that goes on to show `$?`.
    let mark = format!("status=$?; echo '{MARK}'; (exit $status)\n");
    script.extend(examples.iter().map(|(typed, _)| format!("{mark}{typed}\n")).chain([mark.clone()]));
    let output = run(&mut project, &script);

    let printed: Vec<&str> = output.split(MARK).skip(1).map(str::trim).collect();
    assert_eq!(printed.len(), examples.len() + 1, "{name} ended early:\n{output}");
    let differing =
        examples.iter().zip(printed).filter(|((_, shown), printed)| !is_shown(printed, shown.trim()));
    let faults: Vec<_> = differing.map(|((typed, _), printed)| format!("$ {typed}\n{printed}\n")).collect();
    assert!(faults.is_empty(), "{name} does not show what these print:\n{}", faults.concat());
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn blocks<'a>(page: &'a str, language: &str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// What is typed, each with its output.
fn examples(page: &str) -> Vec<(String, String)> {
    let mut examples: Vec<(String, String)> = Vec::new();
    for line in blocks(page, "console").flat_map(str::lines) {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(typed), _) => examples.push((typed.to_owned(), String::new())),
            (None, Some((typed, shown))) if shown.is_empty() && line.starts_with('>') => {
                *typed += &format!("\n{}", line.strip_prefix("> ").unwrap_or_default());
            }
            (None, last) => last.unwrap().1 += &format!("{line}\n"),
        }
    }
    examples
}

/// Unless the page has scripts of its own, the coder fixes the project's bug.
fn script(project: &mut Project, Setting { claude, scripts, .. }: Setting) -> ScriptedModel {
    let home = project.home().to_str().unwrap().to_owned();
    let step =
        |step: &Value| match serde_json::from_str(&step.to_string().replace("/home/me", &home)).unwrap() {
            Value::String(text) => Step::text(&text),
            call => Step::tool(call[0].as_str().unwrap(), call[1].clone()),
        };
    let mut parts: Vec<_> =
        scripts.into_iter().map(|(cue, steps)| (&*cue.leak(), steps.iter().map(step).collect())).collect();
    let fix = edit("shop.py", "cents - percent", "cents - cents * percent // 100");
    parts.push((
        "",
        vec![read("shop.py"), fix, verify(), Step::text("The discount is now a share of the price.")],
    ));
    let model = ScriptedModel::cast(parts);
    let variables = if claude { Agent::Claude.set_up(&model, project.home()) } else { model.env("openai") };
    project.env.extend(variables);
    model
}

/// Both streams of the shell, with the home called `/home/me`.
fn run(project: &mut Project, script: &str) -> String {
    let bin = Path::new(env!("CARGO_BIN_EXE_marina")).parent().unwrap();
    project.set("PATH", &format!("{}:{}", bin.display(), project.env["PATH"]));
    fs::write(project.home().join(".gitconfig"), "[user]\nname = me\nemail = me@localhost\n").unwrap();
    let output = File::create(project.root.join("output")).unwrap();
    let mut shell = project.program("bash");
    shell
        .args(["-c", script])
        .stdin(Stdio::null())
        .stdout(output.try_clone().unwrap())
        .stderr(output)
        .status()
        .unwrap();
    project.read("output").replace(project.home().to_str().unwrap(), "/home/me")
}

fn is_shown(printed: &str, shown: &str) -> bool {
    let volatile = Regex::new(VOLATILE).unwrap();
    let steady =
        |text: &str| Vec::from_iter(volatile.replace_all(text, "#").lines().map(str::trim_end)).join("\n");
    let parts: Vec<String> = steady(shown).split('…').map(regex::escape).collect();
    Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap().is_match(&steady(printed))
}

#[test]
fn an_output_matches_but_for_what_differs_from_run_to_run() {
    let printed = "attempt_0a1b2c3d-4e5 passed in 1.2 s\ntests: 3 passed\nNext: code review";
    let pages = [
        "attempt_9f8e7d6c-5b4 passed in 80 ms\ntests: 3 passed\n…",
        "…\ntests: 2 passed\n…",
        "tests: 3 passed",
    ];
    assert_eq!(pages.map(|shown| is_shown(printed, shown)), [true, false, false]);
}
