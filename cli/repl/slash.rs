//! The terminal's own commands. Most are a shorter way to say a verb, and none has rules of its own.

use marina_engine::base::refusal::{CommandFault, Refusal};
use marina_engine::base::text::without_bom;
use marina_engine::project::options::choice;
use marina_engine::project::templates::invocation;
use marina_engine::verb::Line;
use marina_engine::verb::wording::{Document, Tone};
use marina_engine::world::dialect::Dialect;
use strum::VariantNames;

use super::first_word;
use super::panels::{ORDERS, PanelCommand};
use super::view::View;
use crate::config::harness;
use crate::link::replies::Custom;

pub(super) struct Slash {
    pub(super) name: &'static str,
    pub(super) arguments: &'static str,
    pub(super) help: &'static str,
    /// The shortcut is at the foot of the help, where it stays on the screen.
    pub(super) is_essential: bool,
    pub(super) means: Means,
}

pub(super) enum Means {
    /// This `code` verb, with the same arguments.
    Verb(&'static str),
    /// With the words that may come first.
    Own(fn(&str) -> Result<Input, String>, &'static [&'static str]),
}

/// What a line asks for.
#[derive(Debug, PartialEq)]
pub(super) enum Input {
    /// A line that means the same in every mode.
    Command(String),
    /// A line for Code Mode: a verb or a sentence.
    Coding(String),
    /// Several such commands, in order.
    Commands(Vec<String>),
    /// `None` is the list of everything.
    Help(Option<Document>),
    Harness(harness::Action),
    Panel(PanelCommand),
    Focus(View),
    FocusPanel,
    Page(Page),
    Layout(Layout),
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(super) enum Page {
    Older,
    Newer,
    Latest,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(super) enum Layout {
    Auto,
    Focus,
    Split,
}

const CONTROLS: [&str; 17] = [
    "code",
    "world",
    "help",
    "quit",
    "exit",
    "stop",
    "status",
    "diff",
    "undo",
    "rewind",
    "clear",
    "resume",
    "permissions",
    "hooks",
    "skills",
    "approve",
    "deny",
];
const VIEWS: &[&str] = &["coding", "world", "approvals", "panel", "older", "newer", "latest"];

#[rustfmt::skip]
pub(super) static SLASHES: &[Slash] = {
    use Means::{Own, Verb};
    &[
    essential("task", "<request>", "Give a task that must pass its checks", Own(task, &[])),
    essential("plan", "<request>", "Research and propose; write nothing", Own(plan, &[])),
    essential("status", "", "Show the task, and whether its checks hold", Verb("status")),
    essential("diff", "[path]", "Show the working changes", Verb("diff")),
    essential("verify", "[live|candidate]", "Run the checks in the background", Own(verify, &["candidate", "live", "delivery"])),
    essential("review", "[approve|reject] [id]", "Inspect an attempt, or decide on it", Verb("review")),
    essential("undo", "", "Take back the last task's changes", Verb("undo")),
    essential("commit", "[message]", "Commit the last task's changes", Verb("commit")),
    essential("rewind", "[task] [files|conversation]", "Go back to before an earlier task", Verb("rewind")),
    essential("clear", "", "Start a new conversation", Verb("clear")),
    essential("resume", "[number|worker]", "List the conversations, or go back to one", Own(resume, &[])),
    essential("stop", "[worker]", "Stop the coder; its changes stay", Verb("stop")),
    essential("model", "[id]", "List the models, or choose one", Verb("model")),
    essential("world", "<command>", "Send a world command, such as who", Own(world, &[])),
    essential("help", "[command]", "Show this, or explain a command", Own(help, &[])),
    essential("quit", "", "Leave", Own(quit, &[])),
    other("context", "", "Show what fills the model's window", Verb("context")),
    other("permissions", "[allow|remove|mode …]", "Show or change what runs unasked", Own(permissions, &["allow", "remove", "mode"])),
    other("skills", "", "List the skills and custom commands", Verb("skills")),
    other("hooks", "[trust <digest>]", "List the hooks, or trust the project's", Verb("hooks")),
    other("project", "", "Inspect the folder, its checks and instructions", Verb("doctor")),
    other("checks", "", "List the recorded verifications", Verb("artifacts kind verification")),
    other("history", "", "List recent tasks and their attempts", Own(history, &[])),
    other("show", "<artifact>", "Open a recorded artifact", Verb("show")),
    other("effort", "[level]", "Show or choose how hard the model reasons", Verb("effort")),
    other("fast", "", "Choose the cheapest model that you can reach", Verb("fast")),
    other("compact", "", "Summarise the older conversation now", Verb("compact")),
    other("cost", "", "Show today's spend against its cap", Verb("cost")),
    other("usage", "", "The same as /cost", Verb("cost")),
    other("continue", "", "Resume this folder's newest session", Verb("resume last")),
    other("memory", "[save|recall <text>]", "Remember and recall this folder", Own(memory, &["save", "recall"])),
    other("agents", "[show|end <worker>]", "List the workers", Verb("agents")),
    other("use", "<worker|runtime>", "Switch to claude, codex, pi, marina or a worker", Verb("agents use")),
    other("spawn", "<runtime> [name]", "Start a worker in a worktree of its own", Verb("agents spawn")),
    other("race", "<task> with <a,b>", "Have several coders try, and verify each", Verb("race")),
    other("merge", "<worker>", "Bring a worker's work into this folder", Verb("merge")),
    other("harness", "<save|list|export|use>", "Keep or choose a runtime, model and profile", Own(harness, &["save", "list", "export", "use"])),
    other("dashboard", "[close all]", "Open the dashboard in your browser", Own(|rest| command(format!("dashboard {rest}")), &["close"])),
        other("panel", "[desk|list|open|act|…]", "Keep a session's desk beside your work", Own(|rest| PanelCommand::parse(rest).map(Input::Panel), ORDERS)),
        other("view", "<view|page>", "coding, world, approvals, panel; older, newer, latest", Own(view, VIEWS)),
    other("layout", "<auto|focus|split>", "Arrange the panes of --tui", Own(layout, Layout::VARIANTS)),
    other("exit", "", "The same as /quit", Own(quit, &[])),
    ]
};

const fn essential(name: &'static str, arguments: &'static str, help: &'static str, means: Means) -> Slash {
    Slash { name, arguments, help, is_essential: true, means }
}

const fn other(name: &'static str, arguments: &'static str, help: &'static str, means: Means) -> Slash {
    Slash { name, arguments, help, is_essential: false, means }
}

impl Slash {
    /// The one that `line` starts with, and the rest. In World, `/task` is the world's.
    pub(super) fn starting(line: &str, view: View) -> Option<(&'static Self, &str)> {
        let (word, rest) = first_word(line.trim_start().strip_prefix('/')?);
        let slash = SLASHES.iter().find(|slash| slash.name.eq_ignore_ascii_case(word))?;
        (view != View::World || slash.name != "task").then_some((slash, rest))
    }

    pub(super) fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }
}

/// Whether a line names a custom command or a skill. One may take a shortcut's place, but never that of a control.
fn is_custom(line: &str, customs: &[Custom]) -> bool {
    let is_known = |name: &str| customs.iter().any(|own| own.name.eq_ignore_ascii_case(name));
    invocation(line)
        .is_some_and(|(name, _)| is_known(name) && !CONTROLS.iter().any(|own| own.eq_ignore_ascii_case(name)))
}

/// An error says what to type instead.
pub(super) fn interpret(line: &str, view: View, customs: &[Custom]) -> Result<Input, String> {
    let line = without_bom(line);
    if view == View::Coding && is_custom(line, customs) {
        return command(format!("code do -- {}", line.trim()));
    }
    let is = |word: &str| line.trim().eq_ignore_ascii_case(word);
    match Slash::starting(line, view) {
        Some((Slash { name: "review", .. }, rest))
            if ["approve", "reject"].iter().any(|word| rest.trim().eq_ignore_ascii_case(word)) =>
        {
            Err(format!("Name the attempt: /review {} <attempt>. /review shows its id.", rest.trim()))
        }
        Some((Slash { name: "stop", .. }, worker)) if !worker.is_empty() => {
            command(format!("code agents stop {worker}"))
        }
        Some((Slash { means: Means::Verb(verb), .. }, rest)) => command(format!("code {verb} {rest}")),
        Some((slash @ Slash { means: Means::Own(read, _), .. }, rest)) => {
            read(rest).map_err(|problem| format!("{problem} Usage: {}", slash.usage()))
        }
        None if let Some(meant) = slip(line) => {
            Err(format!("There is no {}. Did you mean /{meant}?", line.trim()))
        }
        None if is("quit") || view == View::World && is("exit") => Ok(Input::Quit),
        None if view == View::Coding && is("help") => Ok(Input::Help(None)),
        None if view == View::Coding => Ok(Input::Coding(line.to_owned())),
        None => command(line.trim_start().to_owned()),
    }
}

/// The shortcut that a lone word after a slash is a slip for, if it is no verb either.
fn slip(line: &str) -> Option<&'static str> {
    let word = line.trim().strip_prefix('/').filter(|word| word.len() > 2 && word.len() < 20)?.to_lowercase();
    let is_unknown = matches!(
        Line::call(&word, &Dialect::default()),
        Err(Refusal::Command(CommandFault::UnknownCommand { .. }))
    );
    let is_near = |name: &&str| {
        name.starts_with(&word) || word.len() > 4 && strsim::damerau_levenshtein(&word, name) == 1
    };
    SLASHES.iter().map(|slash| slash.name).find(is_near).filter(|_| is_unknown)
}

fn command(line: String) -> Result<Input, String> {
    Ok(Input::Command(format!("/world {}", line.trim_end_matches(' '))))
}

fn dispatch(options: &str, request: &str) -> Result<Input, String> {
    if request.is_empty() {
        return Err("Say what you want.".to_owned());
    }
    command(format!("code do {options} -- {request}"))
}

fn task(request: &str) -> Result<Input, String> {
    // Nobody means that as a task for the coder.
    if request.trim().eq_ignore_ascii_case("list") {
        return command("task list".to_owned());
    }
    dispatch("verification:candidate", request)
}

fn plan(request: &str) -> Result<Input, String> {
    dispatch("mode:plan", request)
}

fn verify(text: &str) -> Result<Input, String> {
    let (word, rest) = first_word(text);
    command(match word.to_lowercase().as_str() {
        "live" | "start" => format!("code verify start {rest}"),
        "candidate" | "delivery" => format!("code verify {text}"),
        _ => format!("code verify candidate {text}"),
    })
}

fn resume(given: &str) -> Result<Input, String> {
    command(match given.trim() {
        "" => "code list".to_owned(),
        session if session == "last" || session.starts_with("code_") || session.parse::<u32>().is_ok() => {
            format!("code resume {session}")
        }
        worker => format!("code agents resume {worker}"),
    })
}

fn permissions(text: &str) -> Result<Input, String> {
    let (word, rest) = first_word(text);
    match word.to_lowercase().as_str() {
        "" => {
            Ok(Input::Commands(["code exec-mode", "code rules"].map(|line| format!("/world {line}")).into()))
        }
        "allow" => command(format!("code allow {rest}")),
        "remove" => command(format!("code rules remove {rest}")),
        "mode" => command(format!("code exec-mode {rest}")),
        _ => Err("Begin with allow, remove or mode.".to_owned()),
    }
}

fn world(line: &str) -> Result<Input, String> {
    if line.is_empty() { Ok(Input::Focus(View::World)) } else { command(line.to_owned()) }
}

fn help(topic: &str) -> Result<Input, String> {
    let topic = topic.trim().trim_start_matches('/').to_lowercase();
    match topic.as_str() {
        "" | "all" => Ok(Input::Help(None)),
        _ => match Slash::starting(&format!("/{topic}"), View::Coding) {
            Some((Slash { means: Means::Verb(verb), .. }, _)) => {
                command(format!("code help {}", first_word(verb).0))
            }
            Some((slash, _)) => Ok(Input::Help(Some(
                Document::of(Tone::Heading, slash.usage()).and(Tone::Plain, format!("  {}.", slash.help)),
            ))),
            None => command(format!("help {topic}")),
        },
    }
}

fn alone(rest: &str) -> Result<(), String> {
    if rest.is_empty() { Ok(()) } else { Err("It takes nothing after it.".to_owned()) }
}

fn quit(rest: &str) -> Result<Input, String> {
    alone(rest).map(|()| Input::Quit)
}

fn history(rest: &str) -> Result<Input, String> {
    alone(rest).and_then(|()| command("code task".to_owned()))
}

fn memory(text: &str) -> Result<Input, String> {
    let (word, rest) = first_word(text);
    let action = match (word.to_lowercase().as_str(), rest) {
        ("", _) => "list",
        ("save" | "recall" | "forget", "") => return Err(format!("Say what to {word}.")),
        ("save", _) => "add",
        ("recall", _) => "recall",
        ("forget", _) => "forget",
        _ => return Err("Begin with save or recall.".to_owned()),
    };
    command(format!("pool project {action} {rest}"))
}

fn harness(text: &str) -> Result<Input, String> {
    let (word, rest) = first_word(text);
    let name = Some(rest.trim().trim_matches('"').to_owned()).filter(|name| !name.is_empty());
    Ok(Input::Harness(match (word.to_lowercase().as_str(), name) {
        ("" | "list", None) => harness::Action::List,
        ("export", name) => harness::Action::Export(name),
        ("save", Some(name)) => harness::Action::Save(name),
        ("use", Some(name)) => harness::Action::Use(name),
        _ => return Err("Save and use take a name, and use also a file.".to_owned()),
    }))
}

fn view(name: &str) -> Result<Input, String> {
    match name.trim().to_lowercase().as_str() {
        "coding" => Ok(Input::Focus(View::Coding)),
        "world" => Ok(Input::Focus(View::World)),
        "panel" => Ok(Input::FocusPanel),
        "approvals" | "requests" => Ok(Input::Focus(View::Requests)),
        page => page.parse().map(Input::Page).map_err(|_| format!("Choose one of: {}.", VIEWS.join(", "))),
    }
}

fn layout(name: &str) -> Result<Input, String> {
    choice(name.trim()).map(Input::Layout).map_err(|expected| format!("The layout must be {expected}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interpret(line: &str, view: View) -> Result<Input, String> {
        super::interpret(
            line,
            view,
            &["plan-b", "stop", "fast"].map(|name| Custom { name: name.into(), description: String::new() }),
        )
    }

    #[test]
    fn each_shortcut_becomes_a_command_that_parses() {
        for (typed, meant) in [
            ("/task list the files\nand more", "code do verification:candidate -- list the files\nand more"),
            ("/task list", "task list"),
            ("/PLAN mode:act it", "code do mode:plan -- mode:act it"),
            ("/project", "code doctor"),
            ("/verify", "code verify candidate"),
            ("/verify scope:full", "code verify candidate scope:full"),
            ("/verify live", "code verify start"),
            ("/verify candidate dependencies:bun", "code verify candidate dependencies:bun"),
            ("/review approve run_1", "code review approve run_1"),
            ("/checks", "code artifacts kind verification"),
            ("/history", "code task"),
            ("/continue", "code resume last"),
            ("/usage", "code cost"),
            ("/memory", "pool project list"),
            ("/memory save use tabs", "pool project add use tabs"),
            ("/memory recall tabs", "pool project recall tabs"),
            ("/help diff", "code help diff"),
            ("/world who", "who"),
            ("/resume", "code list"),
            ("/resume 2", "code resume 2"),
            ("/resume ada", "code agents resume ada"),
            ("/permissions allow git push", "code allow git push"),
            ("/fast now", "code do -- /fast now"),
            ("/stop", "code stop"),
        ] {
            assert_eq!(interpret(typed, View::Coding), command(meant.to_owned()), "{typed}");
            assert!(Line::call(meant, &Dialect::default()).is_ok(), "{meant}");
        }
    }

    #[test]
    fn a_line_means_what_its_view_makes_of_it() {
        assert_eq!(
            interpret("/usr/bin/env fails", View::Coding),
            Ok(Input::Coding("/usr/bin/env fails".into()))
        );
        assert_eq!(interpret("exit", View::Coding), Ok(Input::Coding("exit".into())));
        assert_eq!(interpret("exit", View::World), Ok(Input::Quit));
        assert_eq!(interpret("/task claim 1", View::World), command("/task claim 1".into()));
    }

    #[test]
    fn a_slip_is_answered_with_the_usage() {
        let problem = |line| interpret(line, View::Coding).unwrap_err();
        assert_eq!(problem("/task"), "Say what you want. Usage: /task <request>");
        assert_eq!(
            problem("/review approve"),
            "Name the attempt: /review approve <attempt>. /review shows its id."
        );
        assert_eq!(problem("/stauts"), "There is no /stauts. Did you mean /status?");
        assert_eq!(problem("/quit now"), "It takes nothing after it. Usage: /quit");
    }
}
