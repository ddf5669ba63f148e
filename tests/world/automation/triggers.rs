//! What starts a run, and what must not.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, mpsc};

use marina_actors::runtime::seams::{Ids, Seams};
use marina_actors::{Config, Marina, Preferences};
use marina_engine::verb::Surface;
use serde_json::{Value, json};

use super::{added, job, plain, reached};
use crate::support::in_process::real_seams;
use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

fn listed(wire: &mut Wire) -> Value {
    std::thread::sleep(std::time::Duration::from_millis(40));
    wire.details("auto list")["automations"][0].take()
}

#[test]
fn a_change_of_files_starts_one_run_and_its_own_edits_none() {
    let project =
        Project::committed(&[(".gitignore", "*.log\n"), ("src/a.txt", "a\n"), ("src/own.txt", "!")]);
    let project = added(project, "on = { files = 'src' }\nsteps = ['code edit src/own.txt ! +!']");
    project.write("src/a.txt", "changed while Marina was down\n");
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    project.write("src/new/deep/b.txt", "b\n");
    assert_eq!(reached(&mut owner, "job", 1, "succeeded")["cause"], "src/new/deep/b.txt changed");

    // Whatever else counted would be in the cause of the next run, or in a run before it.
    project.write("src/ignored.log", "log\n");
    project.write("elsewhere.txt", "text\n");
    std::fs::remove_file(project.root.join("src/new/deep/b.txt")).unwrap();
    assert_eq!(reached(&mut owner, "job", 2, "succeeded")["cause"], "src/new/deep/b.txt changed");
    assert_eq!(owner.details("auto pause job")["automations"][0]["status"], "paused");
    project.write("src/while-paused.txt", "text\n");
    assert_eq!(owner.details("auto resume job")["automations"][0]["status"], "armed");
    project.write("src/a.txt", "again\n");
    assert_eq!(reached(&mut owner, "job", 3, "succeeded")["cause"], "src/a.txt changed");
    assert_eq!(project.read("src/own.txt"), "+++!");
}

#[test]
fn saves_during_a_run_start_one_more_and_a_command_that_writes_cannot_loop() {
    let project = Project::committed(&[("src/a.txt", "a\n")]);
    let step = "code shell touch begun; until [ -e go ]; do sleep 0.1; done; echo line >>src/log.txt";
    let project = added(project, &format!("on = {{ files = 'src' }}\nsteps = ['{step}']"));
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    project.write("src/a.txt", "first\n");
    wait_until("the step runs", || project.has("begun"));
    project.write("src/a.txt", "second\n");
    project.write("src/b.txt", "new\n");
    project.write("go", "");
    assert_eq!(
        reached(&mut owner, "job", 2, "succeeded")["cause"],
        "src/a.txt, src/b.txt, src/log.txt changed"
    );
    wait_until("the log's change is skipped", || {
        owner.details("auto list")["automations"][0]["skipped"] == 1
    });
    reached(&mut owner, "job", 6, "succeeded");
    // Had the log started a seventh run, that run would have it as its cause.
    project.write("src/c.txt", "last\n");
    assert_eq!(reached(&mut owner, "job", 7, "succeeded")["cause"], "src/c.txt changed");
}

#[test]
fn a_save_of_the_very_file_that_the_coder_edits_starts_one_more_run() {
    let mut project = added(
        Project::committed(&[("src/a.txt", "one\n\n\n\n")]),
        "on = { files = 'src' }\nsteps = ['code do Fix it']",
    );
    let file = project.root.join("src/a.txt");
    let save = move || std::fs::write(&file, "two\n\n\n\nmine\n").unwrap();
    let done = || marina_scripted_model::Step::text("Done.");
    let _model = project.script(vec![edit("src/a.txt", "one", "two"), done().before(save), done()]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    project.write("src/b.txt", "new\n");
    assert_eq!(reached(&mut owner, "job", 2, "succeeded")["cause"], "src/a.txt changed");
}

#[test]
fn an_open_terminal_ticks_and_skips_ticks_while_a_run_is_open() {
    let project = added(plain(), "on = { every = '1s' }\nsteps = [{ ask = 'Again?' }]");
    let listed = || project.reply("auto list")["data"]["automations"][0].take();
    assert_eq!(fields(&listed(), &["status", "latest"]), json!(["unarmed", null]));
    let mut terminal = project.start(&[]);
    let mut output = BufReader::new(terminal.stdout.take().unwrap()).lines();
    assert!(output.any(|line| line.unwrap().contains("Again?")));
    wait_until("a tick is skipped", || listed()["skipped"].as_u64() > Some(0));
    assert_eq!(fields(&listed()["latest"], &["number", "cause"]), json!([1, "every 1s"]));
    drop(terminal.stdin.take());
    assert!(terminal.wait().unwrap().success());
    assert_eq!(listed()["latest"]["status"], "parked");
}

#[test]
fn a_schedule_goes_by_the_machines_time_zone() {
    let mut project = added(plain(), "on = { cron = '0 3 * * *' }\nsteps = ['look']");
    project.set("TZ", "EAST-2");
    let daemon = Daemon::folder(&project, &[]);
    let (mut owner, mut next) = (daemon.owner(), None);
    wait_until("it has a next tick", || {
        next = listed(&mut owner)["nextAt"].as_i64();
        next.is_some()
    });
    assert_eq!(next.unwrap() % 86_400_000, 3_600_000);
}

#[test]
fn a_url_starts_a_run_when_its_answer_changes_and_not_when_it_has_none() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let on = format!("on = {{ http = 'http://{}/version', every = '1s' }}", listener.local_addr().unwrap());
    let (answers, to_give) = mpsc::sync_channel::<Option<&str>>(0);
    std::thread::spawn(move || {
        for (mut stream, answer) in listener.incoming().map(Result::unwrap).zip(to_give) {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            if let Some(body) = answer {
                write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 1\r\n\r\n{body}")
                    .unwrap();
            }
        }
    });
    let project = added(plain(), &format!("{on}\nsteps = ['look']"));
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    [Some("1"), None].into_iter().for_each(|answer| answers.send(answer).unwrap());
    wait_until("the trouble shows", || listed(&mut owner)["trouble"].is_string());
    [Some("1"), Some("1")].into_iter().for_each(|answer| answers.send(answer).unwrap());
    assert_eq!(fields(&listed(&mut owner), &["trouble", "latest"]), json!([null, null]));
    answers.send(Some("2")).unwrap();
    assert_eq!(reached(&mut owner, "job", 1, "succeeded")["cause"], "the URL changed, with status 200");
}

#[test]
fn a_journal_from_another_folder_arms_nothing() {
    let origin = added(plain(), "on = { files = '*.txt' }\nsteps = [{ ask = 'Go?' }, 'look']");
    origin.ok("auto run job");
    let auditor = plain();
    auditor.write("../world.jsonl", origin.marina(&["journal", "export"]).stdout);
    assert_eq!(auditor.marina(&["journal", "import", "../world.jsonl"]).code, 0);
    let daemon = Daemon::folder(&auditor, &[]);
    let mut owner = daemon.owner();
    assert_eq!(listed(&mut owner)["status"], "foreign");
    assert_has(&owner.not_ok("auto answer job yes"), "does not run here");
    owner.ok("auto remove job");
    auditor.write("auto.toml", job("on = { files = '*.txt' }\nsteps = ['look']"));
    assert_eq!(owner.details("auto add auto.toml")["automations"][0]["status"], "armed");
}

struct Elsewhere(Arc<dyn Ids>);

impl Ids for Elsewhere {
    fn token(&self) -> String {
        self.0.token()
    }

    fn secret(&self) -> String {
        self.0.secret()
    }

    fn machine(&self) -> String {
        "another".to_owned()
    }
}

#[test]
fn a_journal_from_another_machine_arms_nothing_even_at_the_same_path() {
    let project = plain();
    project.write("auto.toml", job("on = { every = '1s' }\nsteps = [{ ask = 'Go?' }]"));
    let (seams, config) = (real_seams(&project), Config::folder(project.root.to_str().unwrap().to_owned()));
    let elsewhere = Seams { ids: Arc::new(Elsewhere(seams.ids.clone())), ..seams.clone() };
    let life = |seams, lines: &[&str]| {
        actix::System::new().block_on(async {
            let marina = Marina::start(seams, config.clone()).await.unwrap();
            marina.arm_automations(None).await;
            let preferences = Preferences {
                surface: Surface::Program,
                model: None,
                effort: None,
                profile: None,
                listens: false,
            };
            let (owner, mut texts) = (marina.connect_owner(preferences).await.unwrap(), String::new());
            for line in lines {
                let reply = owner.send(line).await;
                texts += &reply.map_or_else(|why| why.to_string(), |reply| reply.text().to_string());
            }
            texts
        })
    };
    assert_has(&life(elsewhere, &["auto add auto.toml"]), "job  armed");
    let here = life(seams, &["auto list", "auto run job"]);
    assert_has(&here, "job  foreign  every 1s\n");
    assert_has(&here, "added on another machine");
}
