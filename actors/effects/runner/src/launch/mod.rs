//! Turns a command as typed into a process that checks the source as it is now. Each language that takes
//! part says what it needs through a [`Launch`].

mod builds;
mod fence;
mod git;
mod stamps;

use std::any::Any;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use marina_process::{Cancel, Command, Fence, Finished, Watch};
use regex::Regex;

pub(crate) use self::builds::Builds;
pub use self::fence::FenceSettings;
pub(crate) use self::fence::{
    Cache, denial_of_live_folder, distrust, stand_in, variables as fence_variables,
};
pub(crate) use self::git::has_commit;
pub(crate) use self::stamps::Stamps;
use crate::narrowing::Narrowing;
use crate::output::BUILD_FAILED;
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::scratch::Scratch;
use crate::unstarted::{PROBE_TIME_LIMIT, Unstarted, answer, unwritable};
use crate::{Runner, container};

const MAX_OUTPUT_BYTES: usize = 64 * 1024;
/// The file in which injected code finds the tests that a run is for.
const WANTED: &str = "wanted";

/// A build server's variables: no progress bars, watch modes or update checks. The terminal is an ordinary one and
/// colour is not forbidden, since tests of line editing and of colour would fail.
const UNATTENDED: [(&str, &str); 8] = [
    ("CI", "1"),
    ("TERM", "xterm"),
    ("PY_COLORS", "0"),
    ("CARGO_TERM_COLOR", "never"),
    ("CARGO_TERM_PROGRESS_WHEN", "never"),
    ("CARGO_TERM_QUIET", "false"),
    ("CARGO_TERM_VERBOSE", "false"),
    ("npm_config_update_notifier", "false"),
];
/// The third makes `node --test` report to a parent runner in a binary format. Ours are set when
/// Marina itself runs within a check.
const NOT_INHERITED: [&str; 8] = [
    "FORCE_COLOR",
    "CLICOLOR_FORCE",
    "NODE_TEST_CONTEXT",
    "MARINA_COPY",
    "MARINA_KEEP_GOING",
    "MARINA_PARTIAL",
    "MARINA_RUNNER",
    "MARINA_SHADOWED",
];

/// One command in the making.
pub(crate) struct Launch<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) invocation: &'a Invocation,
    pub(crate) cancel: &'a Cancel,
    /// What will be started. The language of the program may rewrite them.
    pub(crate) words: Vec<String>,
    pub(crate) narrowing: Option<&'a Narrowing>,
    /// Lines that Marina needed and that the user asked not to see.
    pub(crate) noise: Option<&'static Regex>,
    pub(crate) scratch: &'a Scratch,
    /// A stand-in for the temporary folder, when that holds the live folder and is therefore shut to a copy.
    temporary: Option<marina_process::Scratch>,
    variables: Vec<(String, Option<OsString>)>,
    program_folders: Vec<PathBuf>,
    builds: Vec<String>,
    read_only: Vec<PathBuf>,
    held: Vec<Box<dyn Any>>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(
        runner: &'a Runner,
        invocation: &'a Invocation,
        narrowing: Option<&'a Narrowing>,
        scratch: &'a Scratch,
        cancel: &'a Cancel,
    ) -> Result<Self, Unstarted> {
        let mut launch = Self {
            runner,
            invocation,
            cancel,
            words: invocation.words.clone(),
            narrowing,
            noise: None,
            scratch,
            temporary: private_temporary(runner, scratch)?,
            variables: Vec::new(),
            program_folders: Vec::new(),
            builds: Vec::new(),
            read_only: Vec::new(),
            held: Vec::new(),
        };
        if let Some(folder) = launch.temporary().map(Path::to_owned) {
            launch.set("TMPDIR", folder);
        }
        // What follows is for the code that is injected into test runners.
        launch.set("MARINA_ROOT", runner.seen(&runner.workspace));
        // Runs are compared test by test, so none may stop at its first failure.
        if invocation.is_test {
            launch.set("MARINA_KEEP_GOING", "1");
        }
        if invocation.is_partial {
            launch.set("MARINA_PARTIAL", "1");
        }
        if let Some(lines) = narrowing.and_then(|narrowing| narrowing.lines(runner)) {
            launch.inject(&[(WANTED, &lines)])?;
        }
        Ok(launch)
    }

    /// The wanted tests in files with these extensions, or `None` if every test must run. With none, nothing starts.
    pub(crate) fn selection(&self, extensions: &[&str]) -> Result<Option<Narrowing>, Unstarted> {
        match self.narrowing.and_then(|narrowing| narrowing.of_kind(extensions)) {
            Some(selection) if selection.paths().is_empty() => Err(Unstarted::NO_TESTS),
            selection => Ok(selection),
        }
    }

    /// Takes back the narrowing.
    pub(crate) fn run_every_test(&mut self) -> Result<(), Unstarted> {
        self.narrowing = None;
        self.unset("MARINA_PARTIAL");
        let list = self.scratch.path().join(WANTED);
        if list.exists() { fs::remove_file(&list).map_err(unwritable(&list)) } else { Ok(()) }
    }

    pub(crate) fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.push((name.to_owned(), Some(value.as_ref().to_owned())));
    }

    pub(crate) fn unset(&mut self, name: &str) {
        self.variables.push((name.to_owned(), None));
    }

    /// Adds options to a variable, after those that it has.
    pub(crate) fn add_options(&mut self, name: &str, options: &str) {
        self.set(name, format!("{} {options}", self.options(name)).trim_start());
    }

    fn options(&self, name: &str) -> String {
        let own = self.variables.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.clone());
        own.unwrap_or_else(|| self.runner.inherited(name)).unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Puts folders before those that Marina inherited in a search path.
    pub(crate) fn add_folders(&mut self, name: &str, folders: Vec<PathBuf>) {
        self.set(name, prepended(self.runner, name, folders));
    }

    /// Lets the command and its children find the programs in a folder before the machine's.
    pub(crate) fn add_programs(&mut self, folder: &Path) {
        self.program_folders.push(self.runner.seen(folder));
    }

    pub(crate) fn add_words(&mut self, words: impl IntoIterator<Item = impl Into<String>>) {
        self.words.extend(words.into_iter().map(Into::into));
    }

    /// Whether a word is this flag, alone or with its value.
    pub(crate) fn has_flag(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word.split('=').next() == Some(flag))
    }

    /// Adds shell text that must succeed before the command starts. Its failure is a build's.
    pub(crate) fn build_first(&mut self, text: String) {
        self.builds.push(text);
    }

    pub(crate) fn protect(&mut self, folder: &Path) {
        self.read_only.push(files::real(folder));
    }

    /// Keeps a lock or a loan until the command has ended.
    pub(crate) fn hold(&mut self, guard: impl Any) {
        self.held.push(Box::new(guard));
    }

    /// Writes files that the command finds at [`Self::shared`].
    pub(crate) fn inject(&self, files: &[(&str, &str)]) -> Result<(), Unstarted> {
        let written = files.iter().try_for_each(|(name, text)| self.scratch.write(name, text).map(drop));
        written.map_err(unwritable(self.scratch.path()))
    }

    /// Where the command finds a file of the folder that Marina shares with it.
    pub(crate) fn shared(&self, name: &str) -> String {
        self.runner.seen_scratch(self.scratch).join(name).to_string_lossy().into_owned()
    }

    pub(crate) fn temporary(&self) -> Option<&Path> {
        self.temporary.as_ref().map(marina_process::Scratch::path)
    }

    /// `program` is where the first word was found. The output ends in what the fence has to say, and with it come
    /// the hosts that the fence denied.
    pub(crate) fn run(
        mut self,
        program: &Path,
        mut fence: Option<Fence>,
        time_limit: Duration,
        on_output: impl FnMut(&[u8]),
    ) -> Result<(Finished, Vec<String>), Unstarted> {
        let runner = self.runner;
        if let Some(fence) = &mut fence {
            fence.read_only.extend_from_slice(&self.read_only);
            let variables = fence::variables().into_iter().map(|(name, value)| (name, value.map(Into::into)));
            self.variables.splice(0..0, variables);
            if !Fence::is_whole() {
                let (folder, node) = (self.scratch.path(), self.options("NODE_OPTIONS"));
                let variables =
                    fence::hide_tokens(fence, runner, folder, &node).map_err(unwritable(folder))?;
                variables.into_iter().for_each(|(name, value)| self.set(name, value));
            }
        }
        let is_guarded = fence.is_some() || runner.mounted().is_some();
        let watch = is_guarded.then(|| runner.guarded().watch(runner.is_contained() || Fence::is_whole()));
        let command =
            self.command(program, fence.clone())?.time_limit(time_limit).output_limit(MAX_OUTPUT_BYTES);
        let finished = match runner.is_contained() {
            true => container::run(runner, command, time_limit, self.scratch, on_output),
            false => command.run(on_output).map_err(Unstarted::from),
        };
        let mut remarks = watch.map(Watch::put_back).unwrap_or_default();
        let mut finished = finished?;
        if let Some(noise) = self.noise {
            finished.output = noise.replace_all(&finished.output, "").into_owned();
        }
        // A shell line goes on after a command of its has failed.
        if let Some(fence) = fence.as_ref().filter(|_| !finished.ending.success() || runner.shell.is_some()) {
            remarks.extend(fence::explain(runner, fence, &finished.output));
        }
        finished.output.extend(remarks.iter().map(|remark| format!("\n[marina: {remark}]\n")));
        Ok((finished, fence.map(|fence| fence.hosts.denied()).unwrap_or_default()))
    }

    fn command(&self, program: &Path, fence: Option<Fence>) -> Result<Command, Unstarted> {
        let runner = self.runner;
        let mut command = base(runner, program, self.cancel);
        if !self.builds.is_empty() {
            let builds = self.builds.join(" && ");
            let script =
                format!("{builds} || {{ code=$?; echo; echo '{BUILD_FAILED}'; exit $code; }}; exec \"$@\"");
            command = base(runner, "sh".as_ref(), self.cancel).args(["-c", &script, "sh"]).arg(program);
        }
        if !self.program_folders.is_empty() {
            command = command.env("PATH", prepended(runner, "PATH", self.program_folders.clone()));
        }
        let passed = runner.passed_variables.iter().filter_map(|name| Some((name, runner.inherited(name)?)));
        command = match &runner.shell {
            Some(_) if fence.is_none() && !runner.is_contained() => command.ending_descendants(),
            Some(_) => command.fenced(fence),
            None => command.envs(passed).fenced(fence),
        };
        if let Some(input) = runner.shell.as_ref().and_then(|terms| terms.hook_input.clone()) {
            command = command.stdin(input);
        }
        for (name, value) in &self.variables {
            command = match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }

        Ok(match self.words.as_slice() {
            [program, verb, rest @ ..] if program == "git" && runner.shell.is_none() => {
                git::prepare(self, command, verb, rest)?
            }
            words => command.args(words.iter().skip(1)),
        })
    }
}

fn private_temporary(
    runner: &Runner,
    scratch: &Scratch,
) -> Result<Option<marina_process::Scratch>, Unstarted> {
    let usual = files::real(&env::temp_dir());
    let is_shut = runner.replica.as_ref().is_some_and(|replica| replica.live_top.starts_with(&usual));
    if !is_shut || runner.fence.is_none() || runner.is_contained() {
        return Ok(None);
    }
    // Not in our own scratch folder, whose path is too long for a socket.
    let path = usual.join(format!("marina{}", scratch.path().file_name().unwrap_or_default().display()));
    marina_process::Scratch::create(path).map(Some).map_err(unwritable(&usual))
}

/// A program in the project's folder, not yet fenced.
pub(crate) fn base(runner: &Runner, program: &Path, cancel: &Cancel) -> Command {
    let command = Command::new(program).cwd(&runner.root).env("PWD", runner.seen(&runner.root));
    NOT_INHERITED.iter().fold(command.cancel(cancel).envs(UNATTENDED), Command::env_remove)
}

/// The standard output of a question that must be answered.
pub(crate) fn ask(runner: &Runner, command: Command) -> Result<Vec<u8>, Unstarted> {
    if !runner.is_contained() {
        return answer(command);
    }
    match container::run(runner, command, PROBE_TIME_LIMIT, &runner.scratch()?, |_| {})? {
        Finished { ending, output } if ending.success() => Ok(output.into_bytes()),
        Finished { ending, output } => Err(Unstarted::Rejected { ending, output }),
    }
}

/// A search path with `folders` before the inherited ones. A name with a colon cannot be in one.
fn prepended(runner: &Runner, variable: &str, folders: Vec<PathBuf>) -> OsString {
    let inherited = runner.inherited(variable);
    let own = folders.into_iter().filter(|folder| env::join_paths([folder]).is_ok());
    env::join_paths(own.chain(inherited.iter().flat_map(env::split_paths))).unwrap_or_default()
}
