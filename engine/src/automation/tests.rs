use chrono::{FixedOffset, Utc};

use super::*;
use crate::automation_file::parse;

const NIGHTLY: &str = r#"
[[automation]]
name = "Nightly"
key = "checks"
on = { cron = "0 3 * * *" }
steps = [{ run = "code verify", retries = 1 }, { pause = "10m" }]
recover = ["code do fix it", { ask = "Keep it?" }]

[[automation]]
name = "page"
key = "checks"
on = { http = "https://example.org/version", every = "5m" }

[[automation.steps]]
run = """
code write a.txt
text"""
"#;

fn label(name: &str) -> Label {
    Label(name.to_owned())
}

fn home() -> Home {
    Home { machine: "here".to_owned(), root: "/project".to_owned() }
}

fn apply(all: &mut Automations, by: &str, command: Command) -> Result<(), Refusal> {
    let stamp = Stamp { by: Name(by.to_owned()), at: Timestamp(0) };
    let (before, events) = (all.open_work(), all.decide(command, &stamp)?);
    events.iter().for_each(|event| all.evolve(event, &stamp));
    assert_eq!(before.checked_add_signed(events.iter().map(Fact::opens).sum()), Some(all.open_work()));
    Ok(())
}

fn add(text: &str) -> Command {
    Command::Add(home(), parse("a.toml", text).unwrap())
}

fn begin(name: &str) -> Command {
    Command::Begin { name: label(name), cause: String::new(), session: SessionId::default(), is_tick: true }
}

fn end(outcome: StepOutcome) -> Command {
    Command::EndStep { name: label("nightly"), outcome, output: String::new() }
}

fn answer(ticket: u64, is_yes: bool) -> Command {
    Command::Answer { name: label("nightly"), ticket, is_yes, note: String::new() }
}

fn running() -> Automations {
    let mut all = Automations::default();
    [add(NIGHTLY), begin("nightly")].into_iter().for_each(|command| apply(&mut all, "ada", command).unwrap());
    all
}

#[test]
fn a_file_reads_the_same_with_a_byte_order_mark_and_crlf() {
    let command = |line: &str, retries| Step::Command { line: line.to_owned(), retries };
    let expected = vec![
        Definition {
            name: label("nightly"),
            key: label("checks"),
            trigger: Trigger::Cron("0 3 * * *".to_owned()),
            steps: vec![command("code verify", 1), Step::Pause { ms: 600_000 }],
            recover: vec![command("code do fix it", 0), Step::Question("Keep it?".to_owned())],
        },
        Definition {
            name: label("page"),
            key: label("checks"),
            trigger: Trigger::Http { url: "https://example.org/version".to_owned(), every_ms: 300_000 },
            steps: vec![command("code write a.txt\ntext", 0)],
            recover: Vec::new(),
        },
    ];
    let saved_on_windows = format!("\u{feff}{}", NIGHTLY.trim().replace('\n', "\r\n"));
    assert_eq!([parse("", NIGHTLY), parse("", &saved_on_windows)], [Ok(expected.clone()), Ok(expected)]);
}

#[test]
fn what_is_wrong_in_a_file_is_named_with_its_line() {
    let on = |on: &str| format!("[[automation]]\nname = 'a'\non = {on}\nsteps = ['look']");
    let step = |step: &str| format!("[[automation]]\nname = 'a'\nsteps = [\n  'look',\n  {step},\n]");
    for (text, expected_line, part) in [
        (step("'code review approve'"), 5, "put an `ask` before"),
        (step("'comment new a -- @marina go'"), 5, "use `code do`"),
        (on("{ files = '.git/HEAD' }"), 3, ".git is never watched"),
        (on("{ files = '!*.py' }"), 3, "takes no `!`"),
        (String::new(), 1, "no [[automation]] table"),
        ("\n[automation]\nname = 'a'".to_owned(), 2, "Expected [[automation]] tables"),
        ("\n[[automation]]\nname = 'a'".to_owned(), 2, "has no `steps`"),
        ("[[automation]]\nname = 'a b'".to_owned(), 2, "cannot be a name"),
        ("[[automation]]\nname = 'a'\nstep = []".to_owned(), 3, "Unknown key `step`"),
        ("[[automation]]\nname = 'a'\nsteps = []".to_owned(), 3, "1 to 32 steps"),
        (format!("{0}\n{0}", on("{ every = '1h' }")), 5, "used twice"),
        (on("{ every = 1h }"), 3, "not TOML"),
        (on("'daily'"), 3, "Expected a table"),
        (on("{ cron = '61 * * * *' }"), 3, "not a schedule"),
        (on("{ cron = '* * * * * *' }"), 3, "not a schedule"),
        (on("{ cron = '0 0 30 2 *' }"), 3, "not a schedule"),
        (on("{ every = 'often' }"), 3, "`often` is not a time"),
        (on("{ every = '5ms' }"), 3, "at least 1s"),
        (on("{ files = 'src/[a' }"), 3, "not a glob"),
        (on("{ files = '../*.py' }"), 3, "must lead down"),
        (on("{ files = '/etc/*' }"), 3, "must lead down"),
        (on("{ files = '*', every = '1h' }"), 3, "takes one of"),
        (on("{ http = 'example.org' }"), 3, "not a URL"),
        (on("{ http = 'file:///a' }"), 3, "must start with http"),
        (on("{ http = 'https://me:pass@example.org' }"), 3, "This is not a URL to watch: the journal"),
        (step("'code verfy'"), 5, "Did you mean `code verify`?"),
        (step("'tell'"), 5, "Usage: tell"),
        (step("'auto run a'"), 5, "`auto run` cannot be a step"),
        (step("'dashboard'"), 5, "handles credentials"),
        (step("'code start'"), 5, "a session of its own"),
        (step("7"), 5, "not this integer"),
        (step("{ ask = ' ' }"), 5, "empty"),
        (step("{ ask = 'Sure?', retries = 1 }"), 5, "one of run, ask and pause"),
        (step("{ run = 'look', retries = 6 }"), 5, "from 0 to 5"),
    ] {
        let Err(AutomationFault::BadFile { line, problem, .. }) = parse("a.toml", &text) else {
            panic!("{text}")
        };
        assert!(line == expected_line && problem.contains(part), "{text}\nline {line}: {problem}");
    }
}

#[test]
fn a_schedule_goes_by_the_clocks_of_its_zone_and_gives_no_tick_twice() {
    let (hour, at_three) = (3_600_000, Schedule::parse("0 3 * * *").unwrap());
    let east = FixedOffset::east_opt(2 * 3600).unwrap();
    assert_eq!(
        [
            at_three.next_after(Timestamp(1), &Utc),
            at_three.next_after(Timestamp(1), &east),
            at_three.next_after(Timestamp(3 * hour + 1), &Utc)
        ],
        [3, 1, 27].map(|hours| Some(Timestamp(hours * hour)))
    );
}

#[test]
fn a_run_takes_the_steps_that_its_outcomes_call_for() {
    use StepOutcome::{Done, Failed, Refused};
    let (wake, cancel) = (|| Command::Wake(label("nightly"), 1), || Command::Cancel(label("nightly")));
    for (commands, steps, status) in [
        (vec![end(Done)], vec![0, 1], "parked"),
        (vec![end(Done), Command::Recover, wake(), wake()], vec![0, 1], "succeeded"),
        (vec![end(Failed), end(Done), answer(1, true)], vec![0, 0, 1], "succeeded"),
        (vec![end(Refused), end(Refused)], vec![0, 0], "failed"),
        (vec![end(Failed), end(Failed), end(Failed)], vec![0, 0, 2], "failed"),
        (vec![end(Failed), end(Failed), end(Done), answer(1, true)], vec![0, 0, 2, 3], "succeeded"),
        (vec![end(Failed), end(Failed), end(Done), answer(1, false)], vec![0, 0, 2, 3], "cancelled"),
        (vec![cancel(), cancel()], vec![0], "running"),
        (vec![cancel(), end(Failed)], vec![0], "cancelled"),
        (vec![end(Done), cancel(), wake()], vec![0, 1], "cancelled"),
        (vec![Command::Recover], vec![0], "orphaned"),
    ] {
        let (mut all, case) = (running(), format!("{commands:?}"));
        commands.into_iter().for_each(|command| apply(&mut all, "ada", command).unwrap());
        let run = &all.get(&label("nightly")).unwrap().runs[0];
        let taken: Vec<usize> = run.tries.iter().map(|own| own.step).collect();
        assert_eq!((taken, run.status()), (steps, status), "{case}");
    }
}

#[test]
fn an_open_run_keeps_its_key_its_definition_and_its_question() {
    let (mut all, nightly) = (running(), label("nightly"));
    apply(&mut all, "ada", end(StepOutcome::Done)).unwrap();
    let (before, busy) = (all.clone(), Err(AutomationFault::Busy(nightly.clone()).into()));
    assert_eq!(
        [
            apply(&mut all, "ada", begin("nightly")),
            apply(&mut all, "ada", begin("page")),
            apply(&mut all, "ada", add(&NIGHTLY.replace("10m", "20m"))),
            apply(&mut all, "ada", add(NIGHTLY)),
            apply(&mut all, "bob", add(NIGHTLY)),
            apply(&mut all, "ada", answer(2, true)),
        ],
        [
            busy.clone(),
            busy.clone(),
            busy,
            Ok(()),
            Err(AutomationFault::Taken(nightly.clone()).into()),
            Err(AutomationFault::NotAsked(nightly).into())
        ]
    );
    assert_eq!(all, before);
}
