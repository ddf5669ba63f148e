//! The bounds that the rules enforce.

/// One command, with its diff or file content.
pub const COMMAND_BYTES: usize = 4 << 20;
/// A task, a note, a summary or a piece of steering.
pub const TEXT_BYTES: usize = 256 << 10;
pub const TITLE_CHARS: usize = 200;
/// A longer text is stored as a blob.
pub const INLINE_TEXT_BYTES: usize = 1024;
pub(crate) const ARTIFACTS_PER_SESSION: usize = 50_000;
/// Rows in a listing of history, artifacts, tasks or sessions.
pub const LISTED_ROWS: usize = 50;
pub(crate) const RECIPES_PER_WORKSPACE: usize = 64;
pub(crate) const RULES_PER_WORKSPACE: usize = 256;
pub const SHELL_TIME_MS: u64 = 2 * 60_000;
/// Also the time that a background job gets.
pub const LONGEST_SHELL_TIME_MS: u64 = 60 * 60_000;
/// A line is one argument of a shell, and Linux takes none of over 128 KiB.
pub(crate) const SHELL_LINE_BYTES: usize = 120 << 10;
/// Those of one session that run.
pub const JOBS: usize = 8;
pub const HELPER_REQUESTS: usize = 40;
pub(crate) const CONTEXT_LINES: usize = 20;
pub(crate) const STEPS_PER_RECIPE: usize = 8;
pub const WORDS_PER_COMMAND: usize = 64;
pub(crate) const BY_PRODUCTS_PER_WORKSPACE: usize = 10_000;
/// Steering that the coder has not read yet.
pub(crate) const UNREAD_MESSAGES: usize = 64;
pub(crate) const MODEL_REQUESTS_PER_ATTEMPT: u32 = 500;
/// After this many refused summaries, the next one is submitted as unverified.
pub(crate) const REFUSED_SUBMISSIONS: usize = 3;
/// A run that wants more tests than these runs them all.
pub(crate) const TESTS_PER_NARROWED_RUN: usize = 1_000;
/// With more failures than these in one check, none is taken for flaky.
pub(crate) const RETRIED_TESTS: usize = 20;
/// Failures of one verification that can be known, and those that a folder's owner can accept.
pub(crate) const KNOWN_FAILURES: usize = 1_000;
/// Changed source files whose lines are measured.
pub const INSPECTED_FILES: usize = 500;
/// Findings that a proof keeps.
pub const FINDINGS: usize = 200;
/// The time for trying small faults, unless a `budget:` gives another.
pub const MUTANTS_TIME_MS: u64 = 5 * 60_000;
pub(crate) const KEPT_BASELINES: usize = 8;
/// Past this, a test that is gone is matched only with those of its own name.
pub(crate) const COMPARED_PAIRS_OF_TESTS: usize = 250_000;
/// The earlier bytes of files that a folder's uncleared attempts changed.
pub(crate) const UNCLEARED_BYTES: usize = 32 << 20;
pub(crate) const BACKGROUND_VERIFICATIONS: usize = 4;
/// Beyond these, the oldest candidate that no submission cites is retired.
pub(crate) const RETAINED_CANDIDATES: usize = 64;
/// Runs that look for the ignored files which a candidate needs.
pub(crate) const BORROWING_SEARCH_RUNS: usize = 8;
pub(crate) const DELIVERY_FILES: usize = 128;
pub(crate) const DELIVERY_REQUIREMENTS: usize = 128;
pub const MANIFEST_BYTES: u64 = 256 << 10;
/// A longer line of a file is cut, and with its mark is still longer than this.
pub const READ_LINE_BYTES: usize = 2000;

pub const RESIDENTS: usize = 100_000;
/// Of channels, of pools and of active crews, each.
pub(crate) const LABELS: usize = 1000;
/// A tell, a line of chat, a note, a skill, or the text of a task on the board.
pub const MESSAGE_BYTES: usize = 8 << 10;
/// What an inbox keeps of delivered messages, and a channel of its history.
pub const KEPT_MESSAGES: usize = 200;
pub(crate) const UNDELIVERED_PER_SENDER: usize = 100;
pub const UNDELIVERED_PER_INBOX: usize = 1000;
/// What the residents without `code.exec` may store in a day.
pub(crate) const QUOTA_MIB_EACH: usize = 16;
pub(crate) const QUOTA_MIB_IN_ALL: usize = 128;
pub(crate) const OPEN_TASKS: usize = 5000;
pub(crate) const OPEN_TASKS_PER_RESIDENT: usize = 500;
pub(crate) const KEPT_ENDED_TASKS: usize = 1000;
pub(crate) const CLAIMS_PER_TASK: usize = 16;
pub(crate) const MEMORIES_PER_POOL: usize = 5000;
pub(crate) const RECALLED_MEMORIES: usize = 10;
/// The notes and skills in an attempt's first message.
pub const BRIEFED_MEMORY_BYTES: usize = 4 << 10;
pub const CREW_MEMBERS: usize = 8;
pub const AGENTS_PER_OWNER: usize = 100;
/// Then an agent rests until a person speaks to it, so that agents cannot keep each other spending.
pub(crate) const MODEL_REQUESTS_WITHOUT_A_PERSON: u32 = 100;
pub(crate) const PENDING_APPROVALS: usize = 1000;
pub(crate) const PENDING_APPROVALS_PER_RESIDENT: usize = 20;
pub(crate) const KEPT_DECIDED_APPROVALS: usize = 200;
pub(crate) const ALIASES: usize = 64;

/// Of one person, with the links that have not been opened.
pub(crate) const DASHBOARD_VIEWS: usize = 16;
pub(crate) const DASHBOARD_LINK_MS: i64 = 10 * 60_000;
pub(crate) const DASHBOARD_VIEW_MS: i64 = 7 * 24 * 3_600_000;
pub(crate) const DASHBOARD_LAYOUTS: usize = 16;
pub(crate) const AUTOMATIONS: usize = 256;
pub const AUTOMATION_FILE_BYTES: u64 = 256 << 10;
/// In `steps`, and again in `recover`.
pub(crate) const AUTOMATION_STEPS: usize = 32;
pub(crate) const STEP_RETRIES: u8 = 5;
/// What a run keeps of a step's reply. Its session has the whole.
pub(crate) const STEP_OUTPUT_BYTES: usize = 1024;
pub(crate) const KEPT_RUNS: usize = 20;
pub(crate) const SHORTEST_INTERVAL_MS: u64 = 1000;
pub(crate) const CANVASES: usize = 100;
pub(crate) const DESKS_PER_CANVAS: usize = 64;
pub(crate) const DIFF_PAGE_ROWS: usize = 500;
pub const TIMELINE_PAGE_ROWS: usize = 200;
/// The ledger keeps the totals of this many days on which something was spent.
pub(crate) const COSTED_DAYS: usize = 90;

/// Of all the files for one path, and of those that a compaction carries over.
pub const INSTRUCTION_BYTES: usize = 64 << 10;
/// Imports within imports.
pub const IMPORT_LEVELS: usize = 5;
/// The names and descriptions that the coder is told.
pub const SKILL_LIST_BYTES: usize = 16 << 10;
/// Skills and commands in one folder.
pub const TEMPLATES: usize = 500;
/// Output is shown this long after it was printed, so a quick command shows none before its result.
pub const STREAM_DELAY_MS: u64 = 1000;
pub const HOOK_TIME_MS: u64 = 60_000;
/// How often the hooks at a task's end can send the coder back.
pub const HOOK_REFUSALS: usize = 3;
/// Files and images that go with one message.
pub const ATTACHMENTS: usize = 20;
/// Of the files that go with one message, and of the output of one `!` command.
pub const ATTACHED_BYTES: usize = 64 << 10;
/// The `!` commands that the next task is told of.
pub(crate) const ASIDES: usize = 5;
/// How many compactions a rewind can go back through.
pub(crate) const REWOUND_COMPACTIONS: usize = 3;
pub const COMPLETED_PATHS: usize = 100_000;
/// The failing tests that a check's result names.
pub const NAMED_FAILURES: usize = 20;
pub const INSTRUCTION_LEVELS: usize = 32;
pub const IMAGE_BYTES: u64 = 5 << 20;
/// Questions of an unattended attempt that Marina answers itself.
pub(crate) const AUTOMATIC_ANSWERS: usize = 2;
/// The ledger keeps the totals of this many attempts.
pub(crate) const COSTED_ATTEMPTS: usize = 1000;
pub(crate) const MCP_ARGUMENT_BYTES: usize = 256 << 10;
pub(crate) const THREADS: usize = 2000;
pub(crate) const WAITING_MENTIONS: usize = 200;
pub(crate) const PAGES_PER_SHOT: usize = 32;
pub const RUNNING_WORKERS: usize = 32;
pub(crate) const RACERS: usize = 8;
/// Then a native agent's messages wait for its next task, so that agents cannot keep each other spending.
pub const TURNS_WITHOUT_A_PERSON: u32 = 20;

pub(crate) const SANDBOX_PROJECTS: usize = 64;
pub(crate) const SANDBOX_SERVICES: usize = 32;
pub(crate) const KEPT_PROBES: usize = 50;
/// A project's archive, compressed.
pub const ARCHIVE_BYTES: u64 = 32 << 20;
