//! The `marina` binary. It reads arguments, sends commands to a world and shows the replies; it holds no rules.

mod arguments;
mod commands;
mod config;
mod gateway;
mod launch;
mod link;
mod process;
mod remote;
mod repl;
mod screen;
mod wire;

use std::io;
use std::process::ExitCode;

use marina_engine::verb::wording::Tone;

use self::arguments::{Arguments, Mode};
use self::commands::talk::Talk;
use self::commands::{
    attest, bridge, check, demo, gc, init, journal, kit, manual, one_shot, remote_checker, serve,
};
use self::process::error::Error;
use self::screen::Screen;

/// Also for usage errors, since 2 means a timeout.
const EXIT_FAILED: u8 = 1;

fn main() -> ExitCode {
    if let Some(code) = marina_kit::inside() {
        return ExitCode::from(code);
    }
    process::memory::limit_arenas();
    let (arguments, are_taken) = match arguments::parse() {
        Ok(parsed) => parsed,
        Err(usage) => {
            drop(usage.print());
            return ExitCode::from(if usage.use_stderr() { EXIT_FAILED } else { 0 });
        }
    };
    let result = are_taken
        .and_then(|()| run(&arguments))
        .and_then(|code| screen::require_results_written().map(|()| code));
    let code = result.unwrap_or_else(|error| {
        Screen::stderr().say(Tone::Bad, format!("marina: {error}"));
        if arguments.wants_json() {
            let result = if arguments.ends_with_result() {
                arguments.format().of_result(&one_shot::failure(&error))
            } else {
                serde_json::json!({"ok": false, "text": error.to_string(), "data": {}})
            };
            Screen::stdout().json(&result);
        }
        one_shot::failure(&error).exit_code
    });
    ExitCode::from(code)
}

fn run(arguments: &Arguments) -> Result<u8, Error> {
    arguments.require_sound_dry_run()?;
    if let Some(page) = arguments.manual() {
        return manual::print(page, arguments::command()).map(|()| 0);
    }
    if let Some(audit) = arguments.journal() {
        return journal::run(audit, arguments.wants_json()).map(|()| 0);
    }
    if arguments.is_gc() {
        return gc::run(arguments.wants_json());
    }
    if let Some(action) = arguments.attest() {
        return attest::run(action).map(|()| 0);
    }
    config::load()?;
    if let Some((options, model)) = arguments.init() {
        return init::run(options, model).map(|()| 0);
    }
    if let Some(program) = arguments.kit() {
        return kit::run(program);
    }
    let (mode, launch) = arguments.interpret(io::stdin())?;
    let system = actix::System::new();
    let code = system.block_on(async {
        match mode {
            Mode::Demo => demo::run(launch).await,
            Mode::Mcp { is_for_worker, listing } => bridge::mcp::run(launch, is_for_worker, listing).await,
            Mode::Check(options) => check::run(*options, launch).await,
            Mode::Acp => bridge::acp::run(launch).await,
            Mode::RemoteChecker(options) => remote_checker::run(options).await,
            Mode::Serve(options) => serve::run(options, launch).await,
            Mode::OneShot(task) => launch.run(async |client| one_shot::run(&client, &task).await).await,
            Mode::Folder(talk @ Talk::Commands { .. }, opening) => {
                launch.share(async |link| talk.run(link, opening).await).await
            }
            Mode::Folder(talk, opening) => launch.link(async |link| talk.run(link, opening).await).await,
            Mode::Remote(destination, talk, opening) => {
                talk.run(remote::reach(destination, &launch.preferences).await?, opening).await
            }
        }
    });
    // Dropping the runtime would wait for an effect that outlasted the shutdown's patience.
    std::mem::forget(system);
    code
}
