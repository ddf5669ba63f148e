//! The `code` verbs for working on a project.

use super::world::number;
use super::{EXEC, OPEN, TEXT, optional, required, verb};
use crate::evidence::order::Target;
use crate::project::check::Step;
use crate::session::{Kind, NoteKind};
use crate::verb::arguments::{Arguments, Form, Param};
use crate::verb::readers::{self, reference};
use crate::verb::request::{ModelChoice, Request};
use crate::verb::{Fault, Reach, Verb, mcp};

const PATH: Param = required("path", "path", Form::Line);
const ANY_PATH: Param = optional("path", "path", Form::Line);
const TITLE: Param = optional("title", "title", Form::Line);
const PATCH: Param = optional("artifactId", "id|title|last patch", Form::Line);
const SERVER: Param = required("server", "server", Form::Word);
const RECIPE: Param = required("title", "name", Form::Word);
const ATTEMPT: Param = optional("attempt", "attempt", Form::Word);
const SCOPE: Param = optional("scope", "auto|changed|full|changed+full", Form::Option("scope"));
const BUDGET: Param = optional("budget", "<time>", Form::Option("budget"));
const TYPECHECK: Param = optional("typecheck", "off", Form::Option("typecheck"));
const DEPENDENCIES: Param = optional("dependencies", "check|none|auto", Form::Option("dependencies"));

/// What a bare `code` means. It has no name to type.
pub(in crate::verb) static ENTER: Verb =
    verb("", OPEN, Reach::Records, &[], |_| Ok(Request::Enter), "Enter Code Mode");

pub(in crate::verb) const TASK: &[Param] = &[
    optional("verification", "checks|candidate|delivery", Form::Option("verification")),
    optional("tests", "may-change", Form::Option("tests")),
    optional("failures", "known", Form::Option("failures")),
    optional("owner", "unattended", Form::Option("owner")),
    BUDGET,
    optional("mode", "plan|ask", Form::Option("mode")),
    optional("driver", "single|crew", Form::Option("driver")),
    required("text", "task", Form::Text),
];

#[rustfmt::skip]
pub(super) static ROWS: &[Verb] = {
    use Reach::{Acts, Reads, Records};
    &[
        verb("do", EXEC, Acts, TASK, |a| readers::dispatch(a, None),
            "Give the coder a task; `--` ends the options").targetable(),
        verb("steer", EXEC, Records, &[TEXT], |a| Ok(Request::Steer { text: a.text()? }),
            "Tell the working coder something").immediate().free_text(),
        verb("stop", OPEN, Records, &[], |_| Ok(Request::Stop),
            "End the active attempt, the crew and any running command; changes stay").immediate(),
        verb("status", OPEN, Reads, &[], |_| Ok(Request::Status),
            "Show the session, its latest attempt and whether its checks still hold").immediate().targetable(),

        verb("review", OPEN, Reads, &[ATTEMPT], |a| Ok(Request::Review { attempt: a.optional("attempt") }),
            "Show an attempt's summary, changes, evidence and proof").targetable(),
        verb("review diff", OPEN, Reads, &[ATTEMPT, optional("page", "<n>", Form::Option("page"))],
            |a| Ok(Request::ReviewDiff { attempt: a.optional("attempt"), page: a.optional("page").map_or(Ok(1), |page| number(&page))? }),
            "Show what an attempt changed, a page at a time").targetable(),
        verb("review approve", OPEN, Records, &[ATTEMPT], |a| Ok(Request::Approve { attempt: a.optional("attempt") }),
            "Accept a submission whose checks still hold; nothing is committed").targetable(),
        verb("review reject", OPEN, Records, &[ATTEMPT], |a| Ok(Request::RejectAttempt { attempt: a.optional("attempt") }),
            "Turn an ended attempt down and reopen its task; its changes stay").targetable(),
        verb("review accept-unverified", OPEN, Records,
            &[required("attempt", "attempt", Form::Word), required("text", "reason", Form::Text)],
            |a| Ok(Request::AcceptUnverified { attempt: a.string("attempt"), reason: a.text()? }),
            "Accept a worker's summary at your own risk, on the record").targetable(),

        verb("files", OPEN, Reads, &[ANY_PATH], |a| Ok(Request::Files { path: a.optional("path") }),
            "List files").aliases(&["ls"]).tool().targetable(),
        verb("read", OPEN, Reads, &[PATH, optional("lines", "first-last", Form::Range)], |a| Ok(Request::Read { path: a.string("path"), range: readers::lines(a)? }),
            "Read a file, or some of its lines").aliases(&["cat"]).tool().targetable(),
        verb("search", OPEN, Reads,
            &[required("query", "query", Form::Line), optional("path", "<path>", Form::Option("path"))],
            |a| Ok(Request::Search { query: a.string("query"), path: a.optional("path") }),
            "Find text or a regular expression").tool().targetable(),
        verb("diff", OPEN, Reads, &[ANY_PATH], |a| Ok(Request::Diff { path: a.optional("path") }),
            "Show uncommitted changes, staged and untracked ones too").tool().targetable(),

        verb("edit", EXEC, Acts,
            &[required("path", "path", Form::Word), optional("oldText", "\"old\"", Form::Word),
              optional("newText", "\"new\"", Form::Word), optional("all", "all", Form::Flag),
              optional("block", "<<<<<<< OLD … ======= … >>>>>>> NEW", Form::Body)],
            readers::edit,
            "Replace exact text that occurs once, or everywhere with `all`").tool().targetable(),
        verb("write", EXEC, Acts, &[required("path", "path", Form::Word), required("content", "content", Form::Body)],
            |a| Ok(Request::Write { path: a.string("path"), content: a.string("content") }),
            "Create a file or replace it whole").tool().targetable(),
        verb("patch", OPEN, Records, &[TITLE, required("diff", "diff", Form::Body)],
            |a| Ok(Request::Propose { title: a.title("Untitled"), diff: a.string("diff") }),
            "Propose a unified diff, without applying it").aliases(&["propose"]).tool().targetable(),
        verb("patches", OPEN, Reads, &[], |_| Ok(Request::Artifacts { kind: Some(Kind::Patch) }),
            "List proposed patches").targetable(),
        verb("apply", EXEC, Acts, &[PATCH], |a| Ok(Request::Apply(reference(a))),
            "Apply a proposed patch, whole or not at all").tool().targetable(),
        verb("reject", OPEN, Records, &[PATCH], |a| Ok(Request::Reject(reference(a))),
            "Turn a proposed patch down").targetable(),
        verb("checkpoint", EXEC, Records, &[TITLE], |a| Ok(Request::Checkpoint { title: a.title("Untitled") }),
            "Save the state of the files").targetable(),
        verb("revert", EXEC, Acts, &[required("artifactId", "id|title|last", Form::Line)],
            |a| Ok(Request::Revert(reference(a))),
            "Restore a checkpoint, after taking one of the present state").targetable(),

        verb("undo", EXEC, Acts, &[optional("spare", "<path,…>", Form::Option("spare"))], |a| Ok(Request::Undo { spare: a.optional("spare") }),
            "Take back the last attempt's own changes, and keep everyone else's").targetable(),
    verb("see", EXEC, Records, &[required("source", "image", Form::Word), optional("question", "question", Form::Text)], readers::see,
        "Ask the model about a PNG, JPEG, GIF or WebP file, and keep its answer").for_agents().targetable(),
    verb("run", EXEC, Acts, &[required("command", "command", Form::Text)],
            readers::run,
            "Run test, lint, typecheck, build, a test runner or read-only git; no shell").tool().targetable(),
        verb("test", EXEC, Acts, &[optional("command", "selectors", Form::Text)], readers::test,
            "Run the project's tests").targetable(),
        verb("lint", EXEC, Acts, &[], |_| Ok(Request::Run(Step::Lint)),
            "Run the project's linter").targetable(),
        verb("typecheck", EXEC, Acts, &[], |_| Ok(Request::Run(Step::Typecheck)),
            "Run the project's type checker").targetable(),
        verb("build", EXEC, Acts, &[], |_| Ok(Request::Run(Step::Build)),
            "Build the project").targetable(),
        verb("dashboard:build", EXEC, Acts, &[], |_| Ok(Request::Run(Step::DashboardBuild)),
            "Run the package script of that name").targetable(),
        verb("verify", EXEC, Acts,
            &[optional("verificationMode", "live|candidate|delivery", Form::Field),
              optional("path", "manifest", Form::Field), SCOPE, BUDGET, TYPECHECK, DEPENDENCIES],
            readers::verify,
            "Run the project's checks and record the verdict").aliases(&["verify live"]).tool().targetable(),
        verb("verify start", EXEC, Acts, &[SCOPE, BUDGET, TYPECHECK, DEPENDENCIES],
            |a| readers::order(a, Target::Live, true),
            "Do the same in the background").targetable(),
        verb("verify candidate", EXEC, Acts, &[SCOPE, BUDGET, TYPECHECK, DEPENDENCIES],
            |a| readers::order(a, Target::Candidate, true),
            "Capture the source as a Git tree and check that, in the background").targetable(),
        verb("verify delivery", EXEC, Acts, &[required("path", "<path>", Form::Option("manifest")), DEPENDENCIES],
            readers::verify_delivery,
            "Check a manifest's files alone in a clean directory, in the background").targetable(),
        verb("recipe", OPEN, Reads, &[], |_| Ok(Request::Recipes),
            "List the saved recipes").aliases(&["recipe list", "recipes"]).targetable(),
        verb("recipe save", EXEC, Records, &[RECIPE, required("command", "step then step…", Form::Text)],
            readers::save_recipe,
            "Save a chain of checks; `verify` runs the one named default").tool().targetable(),
        verb("recipe run", EXEC, Acts, &[RECIPE, SCOPE, BUDGET, TYPECHECK, DEPENDENCIES],
            |a| readers::order(a, Target::Live, false),
            "Run a saved recipe, or the one named detected").targetable(),
        verb("recipe delete", EXEC, Records, &[RECIPE], |a| Ok(Request::DeleteRecipe { name: readers::recipe_name(a) }),
            "Forget a recipe").targetable(),

        verb("baseline", OPEN, Reads, &[], |_| Ok(Request::Baseline),
            "List the tests that failed before the last task too, and those whose failure you have accepted").targetable(),
        verb("baseline accept", EXEC, Records, &[], |_| Ok(Request::AcceptFailures),
            "Let the tests that failed before the last task go on failing, without withholding a verdict").targetable(),
        verb("baseline clear", EXEC, Records, &[], |_| Ok(Request::ClearBaseline),
            "Take those acceptances back, and forget what the checks showed at earlier starts").targetable(),

        verb("mcp", OPEN, Reads, &[], |_| Ok(Request::McpServers),
            "List the MCP servers in your configuration"),
        verb("mcp tools", EXEC, Acts, &[SERVER, optional("tool", "tool", Form::Word)], mcp::describe,
            "Start an MCP server and list its tools, or show one's input schema").free_text().targetable(),
        verb("mcp call", EXEC, Acts,
            &[SERVER, required("tool", "tool", Form::Word), optional("arguments", "json", Form::Text)], mcp::call,
            "Call an MCP server's tool; it is approved like a command outside the allowlist").free_text().targetable(),

        verb("artifacts", OPEN, Reads, &[optional("flag", "kind", Form::Flag), optional("kind", "name", Form::Word)],
            |a| Ok(Request::Artifacts { kind: a.choice("kind")? }),
            "List what the session has recorded").targetable(),
        verb("show", OPEN, Reads, &[required("artifactId", "id|title|last [kind]", Form::Line), optional("lines", "<first-last>", Form::Option("lines"))], |a| Ok(Request::Show(reference(a), readers::lines(a)?)),
        "Show an artifact in full, or some of its lines").tool().targetable(),
        verb("thread", OPEN, Reads, &[], |_| Ok(Request::Thread),
            "Read the session's notes, steering and summaries in order").targetable(),
        verb("history", OPEN, Reads, &[], |_| Ok(Request::History),
            "Show what happened in the session").targetable(),
        verb("plan", OPEN, Records, &[TEXT], |a| note(NoteKind::Plan, a),
            "Record a plan").free_text().tool().targetable(),
        verb("decision", OPEN, Records, &[TEXT], |a| note(NoteKind::Decision, a),
            "Record a decision").free_text().tool().targetable(),
        verb("observe", OPEN, Records, &[TEXT], |a| note(NoteKind::Observation, a),
            "Record an observation").free_text().tool().targetable(),
        verb("summary", OPEN, Records, &[optional("submit", "crew", Form::Option("submit")), TEXT], readers::summary,
            "Record a summary; from the coder, it submits the task").free_text().tool().targetable(),
        verb("blocked", OPEN, Records,
            &[optional("kind", "decision|impossible", Form::Option("kind")), required("text", "reason", Form::Text)],
            |a| Ok(Request::Blocked { kind: a.choice("kind")?.unwrap_or_default(), reason: a.text()? }),
            "For the coder: end the attempt because it cannot go on").free_text().tool().targetable(),
        verb("assume", OPEN, Records, &[TEXT], |a| Ok(Request::Assume(a.message()?)),
        "For the coder: record an interpretation made where nobody could be asked").free_text().tool().targetable(),
            verb("declare", OPEN, Records, &[required("text", "reason", Form::Text)], |a| Ok(Request::Declare(a.message()?)),
            "For the coder: say why the task needs tests to be changed or removed, for the owner to review").free_text().tool().targetable(),
        verb("model", OPEN, Records, &[optional("model", "provider/id|cheapest|default", Form::Word)], readers::model,
        "List the models, or choose one for the session's next tasks"),
    verb("fast", OPEN, Records, &[], |_| Ok(Request::Model(Some(ModelChoice::Cheapest))),
        "Choose the cheapest model that you have a key for"),
    verb("cost", OPEN, Reads, &[], |_| Ok(Request::Cost),
        "Show today's model spend against its cap, and the last attempt's").aliases(&["usage"]).immediate(),
    verb("compact", EXEC, Records, &[], |_| Ok(Request::Compact),
        "Summarise the older part of the coder's conversation, after archiving it"),
    verb("task", OPEN, Records, &[TITLE], |a| Ok(Request::Task { title: a.title("") }),
            "Note a task for later, or list the session's tasks").free_text(),

        verb("start", OPEN, Records, &[TITLE], |a| Ok(Request::Start { title: a.title("") }),
            "Start a session").aliases(&["new"]).free_text(),
        verb("resume", OPEN, Records, &[required("session", "id or last", Form::Word)],
            |a| Ok(Request::Resume { session: a.string("session") }),
            "Go back to a session, or to your newest in this workspace").aliases(&["use"]),
        verb("list", OPEN, Reads, &[], |_| Ok(Request::List),
            "List your sessions").aliases(&["sessions"]),
        verb("done", OPEN, Records, &[optional("text", "summary", Form::Text)],
            |a| Ok(Request::Done { summary: a.text()? }),
            "Close the session").free_text(),
        verb("exit", OPEN, Reads, &[], |_| Ok(Request::Exit),
            "Leave Code Mode; the session stays open").immediate().anywhere(),
        verb("doctor", OPEN, Reads, &[], |_| Ok(Request::Doctor),
            "Check that the workspace is ready"),
        verb("onboard", OPEN, Reads, &[], |_| Ok(Request::Onboard),
            "Describe the project and suggest first steps"),
        verb("help", OPEN, Reads, &[optional("verb", "verb", Form::Line)], readers::help,
            "List the verbs, or explain one").immediate().anywhere(),
    ]
};

fn note(kind: NoteKind, arguments: &Arguments) -> Result<Request, Fault> {
    Ok(Request::Note { kind, text: arguments.text()? })
}
