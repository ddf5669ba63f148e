use super::*;
use crate::base::aggregate::Timestamp;

fn apply(threads: &mut Threads, command: Command) -> Vec<&'static str> {
    let stamp = Stamp { by: Name("owner".into()), at: Timestamp(0) };
    let events = threads.decide(command, &stamp).unwrap();
    events.iter().for_each(|event| threads.evolve(event, &stamp));
    events.iter().map(Fact::kind).collect()
}

fn open(path: &str, voice: Voice, machine: &str) -> Command {
    let anchor = Anchor { root: "/p".into(), spot: Spot::File { path: path.into(), line: None } };
    let order = JobOrder { agent: Runtime::Marina, model: None, runner: None, machine: machine.into() };
    Command::Open(anchor, Post { text: "@marina go".into(), voice, ..Post::default() }, Some(order))
}

fn start(threads: &mut Threads, job: u64) -> bool {
    !apply(threads, Command::Start { job: JobId(job), concurrency: 2 }).is_empty()
}

#[test]
fn only_a_plain_tag_counts() {
    let tags = [
        "@marina",
        "Do it, @Marina.",
        "(@marina) go",
        "it`s odd, @marina",
        "`a` @marina",
        "> a\n@marina",
        "```\na\n```\r\n@marina",
    ];
    let others = [
        "marina",
        "me@marina.example",
        "@marinas",
        "@marina/sdk",
        "  > @marina",
        "say `@marina`",
        "``@marina``",
        "```\n@marina",
        "````\n```\n@marina\n````",
        "~~~\n```\n@marina",
    ];
    assert_eq!((tags.map(has_tag), others.map(has_tag)), ([true; 7], [false; 10]));
}

#[test]
fn a_file_has_one_job_at_a_time_and_the_world_only_so_many() {
    let mut threads = Threads::default();
    for path in ["a", "a", "b", "c"] {
        apply(&mut threads, open(path, Voice::Comment, "here"));
    }
    assert_eq!([2, 1, 2, 3, 4].map(|job| start(&mut threads, job)), [false, true, false, true, false]);
    apply(&mut threads, Command::Finish(JobId(1), Post::failure("no")));
    assert_eq!([2, 4].map(|job| start(&mut threads, job)), [true, false]);
    assert_eq!(
        apply(&mut threads, Command::Resolve { thread: ThreadId(4), may_drop_jobs: true }),
        ["MentionEnded", "ThreadResolved"]
    );
    assert_eq!(apply(&mut threads, open("d", Voice::Note, "here")), ["ThreadOpened", "Commented"]);
}

#[test]
fn recovery_keeps_only_jobs_that_wait_on_this_machine() {
    let mut threads = Threads::default();
    for (path, machine) in [("a", "here"), ("b", "here"), ("c", "there")] {
        apply(&mut threads, open(path, Voice::Comment, machine));
    }
    start(&mut threads, 1);
    assert_eq!(
        apply(&mut threads, Command::Recover { machine: "here".into() }),
        ["Commented", "MentionInterrupted", "Commented", "MentionEnded"]
    );
    assert_eq!(threads.jobs().keys().collect::<Vec<_>>(), [&JobId(2)]);
}

#[test]
fn words_are_pinned_only_where_they_stand() {
    let locate = |line, words: Option<&str>, nth| {
        let pin = Pin { line, words: words.map(str::to_owned), nth, ..Pin::default() };
        let found = pin.locate("a".into(), "\u{feff}one two\r\ntwo\r\n");
        found.map_or_else(|fault| fault.to_string(), |spot| spot.to_string())
    };
    assert_eq!(
        [
            locate(None, Some("one"), None),
            locate(None, Some("two"), Some(2)),
            locate(Some(2), Some("two"), None),
            locate(None, Some("two"), None),
            locate(Some(2), Some("one"), None),
            locate(Some(3), None, None),
        ],
        [
            "a:1",
            "a:2",
            "a:2",
            "\"two\" stands 2 times in a, on the lines 1, 2. Choose with --nth, from 1 to 2.",
            "a:2 does not hold \"one\". It reads: two",
            "a has 2 lines, so there is no line 3.",
        ]
    );
}
