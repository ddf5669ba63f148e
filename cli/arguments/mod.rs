//! The command line, as its help, completions and man page show it.

mod flags;
mod mode;
mod task;

use std::path::PathBuf;

use marina_engine::agents::native::Runtime;
use marina_engine::agents::transcript::Effort;
use marina_engine::project::options::choice;
use marina_engine::project::rules::Rule;
use marina_engine::session::{self, Driver};
use marina_engine::verb::Rigour;
use marina_engine::world::approval::ExecMode;
use marina_engine::world::dialect::Profile;

pub(crate) use self::flags::{command, parse};
pub(crate) use self::mode::Mode;
use crate::commands::{attest, check, init, journal, kit, manual, one_shot, remote_checker, serve, shot};

/// A coding agent whose "verified" is a recorded fact about exact bytes.
///
/// With no -p or -c, opens a conversation about the folder: describe a task, or type /help.
#[derive(clap::Parser)]
#[command(
    name = "marina",
    version,
    override_usage = "marina [OPTIONS] [FOLDER]\n       marina -p [TASK] [FOLDER]\n       marina -c <COMMAND>... [FOLDER]\n       marina check [FOLDER]\n       marina init\n       marina serve [FOLDER]\n       marina worker\n       marina connect [NAME]\n       marina attach [URL]\n       marina journal <COMMAND>\n       marina gc\n       marina attest <COMMAND>\n       marina kit <COMMAND>\n       marina secret <COMMAND>\n       marina route [NAME] [MESSAGE]\n       marina shot <FILE|URL>...\n       marina mcp [FOLDER]\n       marina acp\n       marina demo\n       marina completions <SHELL>\n       marina man",
    after_help = "Exit codes of -p and check: 0 verified or answered, 3 finished but not verified, 1 failed, 2 timed out."
)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    program: Option<Program>,

    /// The project folder [default: the current one]
    #[arg(value_name = "FOLDER", num_args = 0..=2)]
    words: Vec<PathBuf>,

    /// Do one task, check it, print the change and exit; piped text is attached to TASK, or without one is the task
    #[arg(short, long, value_name = "TASK", conflicts_with = "commands")]
    print: Option<Option<String>>,

    /// Run a command such as "code verify" and exit; may be repeated
    #[arg(short, long = "command", value_name = "COMMAND")]
    commands: Vec<String>,

    /// With -p or -c, print results as JSON lines and everything else on stderr
    #[arg(long)]
    json: bool,

    /// With -p: text, json (as --json) or stream-json (an event a line, and last the result)
    #[arg(long, value_name = "FORMAT", requires = "print", conflicts_with = "json", ignore_case = true)]
    output_format: Option<one_shot::Format>,

    /// With -p, exit 0 for a finished task that was not verified
    #[arg(long, requires = "print")]
    allow_unverified: bool,

    /// With -p, what must pass: checks, candidate or delivery [default: MARINA_CODE_VERIFICATION, or checks; with --agent, nothing]
    #[arg(long, value_name = "MODE", requires = "print", value_parser = choice::<session::Mode>)]
    verification: Option<session::Mode>,

    /// With -p, a shell line that checks the project, in place of the detected checks; may be repeated
    #[arg(long = "check", value_name = "LINE", requires = "print")]
    checks: Vec<String>,

    /// With -p, answer a question and change nothing; stdout is the answer alone
    #[arg(long, requires = "print")]
    #[arg(conflicts_with_all = ["verification", "checks", "allow_test_changes", "allow_known_failures", "allow_unverified", "allow_untested", "proof"])]
    ask: bool,

    /// With -p, go on with the folder's last conversation, and not a new one
    #[arg(long = "continue", requires = "print", conflicts_with = "fresh")]
    continues: bool,

    /// With -p, let tests go on failing that failed before the task too
    #[arg(long, requires = "print")]
    allow_known_failures: bool,

    /// With -p, accept a change that weakens or removes tests; the proof still says so
    #[arg(long, requires = "print")]
    allow_test_changes: bool,

    /// With -p, accept a new function that no test runs
    #[arg(long, requires = "print")]
    allow_untested: bool,

    /// With -p, how much must be shown: default, or strict (a test fails without the change, and tests catch small faults in it)
    #[arg(long, value_name = "LEVEL", requires = "print", value_parser = choice::<Rigour>)]
    proof: Option<Rigour>,

    /// The coder's model [default: MARINA_DEFAULT_MODEL, or by the provider key that is set]
    #[arg(long, value_name = "PROVIDER/ID", global = true)]
    model: Option<String>,

    /// How hard the model reasons: low, medium, high, or where it has them none, minimal, xhigh or max
    #[arg(long, value_name = "LEVEL", global = true, value_parser = choice::<Effort>)]
    effort: Option<Effort>,

    /// Who does the tasks: marina, claude, codex, pi, opencode or "acp:<command>"
    #[arg(long, value_name = "RUNTIME")]
    agent: Option<Runtime>,

    /// Start with a saved harness, or with one in a JSON file
    #[arg(long, value_name = "NAME|FILE")]
    harness: Option<String>,

    /// Let native agents edit the project's own files without asking
    #[arg(long)]
    allow_edits: bool,

    /// Open the fullscreen workspace
    #[arg(long, global = true)]
    tui: bool,

    /// Also show where the folder, its journal and its server are
    #[arg(long, global = true)]
    verbose: bool,

    /// Use a throwaway journal, deleted at exit [env: MARINA_CODE_FRESH=1]
    #[arg(long)]
    fresh: bool,
    /// Show what would be run, written and asked of a model, and do none of it
    #[arg(long, conflicts_with = "fresh")]
    dry_run: bool,

    /// Whose names for the verbs to understand too: marina, claude, codex or pi
    #[arg(long, value_name = "PROFILE", global = true, value_parser = choice::<Profile>)]
    profile: Option<Profile>,

    /// Who works on a task: single (one coder) or crew
    #[arg(long, value_name = "DRIVER", global = true, value_parser = choice::<Driver>)]
    driver: Option<Driver>,

    /// What becomes of shell commands: fenced (a folder's default), ask (each needs your approval), auto or off
    #[arg(long, value_name = "MODE", global = true, value_parser = choice::<ExecMode>)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "ask")]
    allow_exec: Option<ExecMode>,

    /// Let commands that start with these words leave the fence unasked; may be repeated
    #[arg(long, value_name = "PREFIX", global = true, value_parser = Rule::outside)]
    allow: Vec<Rule>,

    /// Let commands and checks reach this host; may be repeated
    #[arg(long, value_name = "HOST", global = true, value_parser = Rule::host)]
    allow_host: Vec<Rule>,

    /// Attach to a session on this server; `marina attach` finds what these three name [env: MARINA_URL]
    #[arg(long)]
    url: Option<String>,

    /// As this resident
    #[arg(long)]
    name: Option<String>,

    /// To this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

#[derive(clap::Subcommand)]
enum Program {
    /// Give the verdict on the uncommitted changes or on a branch, whoever made them; needs no model
    Check(Box<check::Options>),
    /// Choose a model provider, check its key and store it
    Init(init::Options),
    /// Watch Marina fix and check a small broken project; needs no key
    Demo,
    /// Run the shared world, or a folder's, for other terminals and programs
    Serve(serve::Options),
    /// Run the checks that other machines send through Temporal
    Worker(remote_checker::Options),
    /// Enter a running world as a resident
    Connect {
        /// A new name, or one of yours [default: your only one there]
        name: Option<String>,
        /// The server [default: MARINA_URL, or the only one that you have visited, or ws://127.0.0.1:3300]
        #[arg(long)]
        url: Option<String>,
        /// Run a command and exit; may be repeated
        #[arg(short, long = "command", value_name = "COMMAND")]
        commands: Vec<String>,
        /// With -c, print results as JSON lines
        #[arg(long, requires = "commands")]
        json: bool,
    },
    /// Follow and steer one of your coding sessions in a running world
    Attach {
        /// The server [default: MARINA_URL, or the only one that you have visited]
        url: Option<String>,
        /// The resident [default: your only one there]
        #[arg(long)]
        name: Option<String>,
        /// The session [default: your only open one]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// List a folder's workers and other participants, replay one's output, or send one a message
    Route {
        /// The participant
        name: Option<String>,
        /// What to tell them
        message: Option<String>,
        /// The project folder [default: the current one]
        #[arg(long, value_name = "FOLDER")]
        dir: Option<PathBuf>,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Take pictures of web pages in a headless Chromium, and keep them as evidence
    Shot(shot::Options),
    /// Serve a folder's commands as MCP tools, over stdio
    Mcp {
        /// The project folder [default: the current one]
        folder: Option<PathBuf>,
        /// The agent that the client is in the folder's world
        #[arg(long, default_value = "mcp")]
        name: String,
        /// Marina passes this for the ACP workers that it starts
        #[arg(long, hide = true)]
        worker: bool,
        /// List about a dozen tools, or one for every command
        #[arg(long, default_value = "usual", ignore_case = true)]
        tools: crate::commands::bridge::mcp::Listing,
    },
    /// Be the coding agent of an editor that speaks the Agent Client Protocol, over stdio
    Acp,
    /// Read, check, export or repair a folder's journal
    Journal(Box<journal::Arguments>),
    /// Free expired checkpoints, and the caches of folders that are gone
    Gc {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Sign what an attempt's checks showed, or check such a signature
    #[command(subcommand)]
    Attest(attest::Action),
    #[command(flatten)]
    Kit(kit::Program),
    #[command(flatten)]
    Manual(manual::Page),
}
