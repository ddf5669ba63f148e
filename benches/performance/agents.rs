//! One scripted task, done by Marina's coder, by other makers' agents alone, and by those under Marina.

use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use marina_scripted_model::{Agent, ScriptedModel, Step};

use crate::measure::{Run, median, medians};
use crate::report::{Cost, Figure, Must, Report};
use crate::support::project::{self, Project};

const PEERS: [Agent; 3] = [Agent::Claude, Agent::Codex, Agent::Pi];
const TASK: &str = "Raise the limit in each module.";
const LINES_PER_FILE: usize = 40;
/// How long the paced model takes over each answer.
const PACE: Duration = Duration::from_millis(100);
/// The project has no tests, so Marina finds nothing to vouch for.
const UNVERIFIED: i32 = 3;

#[derive(Clone, Copy)]
enum Worker {
    Coder,
    Alone(Agent),
    UnderMarina(Agent),
}

#[derive(Clone, Copy)]
struct Outcome {
    to_first_request: Duration,
    cost: Cost,
    sent_bytes: u64,
}

pub(crate) fn task(report: &mut Report) {
    let workers = [&[Worker::Coder][..], &PEERS.map(Worker::Alone)].concat();
    let round = |_| workers.iter().map(|worker| worker.edit(report.size(1, 10), Duration::ZERO)).collect();
    let rounds: Vec<Vec<Outcome>> = (0..report.size(1, 9)).map(round).collect();
    let row = |work: &str, figure: fn(Outcome) -> Figure, bound: f64| {
        let of = |worker: usize| median(rounds.iter().map(|round| figure(round[worker])));
        let peers = PEERS.iter().zip(1..).map(|(peer, worker)| (peer.program(), of(worker)));
        let best = peers.min_by(|a, b| a.1.value().total_cmp(&b.1.value())).unwrap();
        report.compare(work, of(0), best, Must::AtMost(bound));
    };
    row("Launch to the first model request", |outcome| Figure::Time(outcome.to_first_request), 0.2);
    row("A task of 10 reads and 10 edits", |outcome| Figure::Time(outcome.cost.time), 0.2);
    row("Peak memory of that task", |outcome| Figure::Bytes(outcome.cost.peak_bytes), 0.2);
    row("Bytes sent to the model in that task", |outcome| Figure::Bytes(outcome.sent_bytes), 1.5);
}

pub(crate) fn native(report: &mut Report) {
    let models = [(Duration::ZERO, ""), (PACE, ", at 0.1 s an answer")];
    for ((pace, model), agent) in models.into_iter().flat_map(|model| PEERS.map(|agent| (model, agent))) {
        let time = |worker: Worker| Figure::Time(worker.edit(report.size(1, 10), pace).cost.time);
        let round = || [Worker::UnderMarina(agent), Worker::Alone(agent)].map(time);
        let [under, alone] = medians(report.size(1, 9), round);
        let work = format!("That task by {} under Marina{model}", agent.program());
        report.compare(&work, under, ("alone", alone), Must::AtMost(1.1));
    }
}

pub(crate) fn turns(report: &mut Report) {
    report.growth("Turns in a conversation", report.size(2, 20), |turns| {
        median_cost(report.size(1, 5), || Worker::Coder.edit(turns / 2, Duration::ZERO).cost)
    });
}

pub(crate) fn median_cost(rounds: usize, run: impl FnMut() -> Cost) -> Cost {
    let costs: Vec<Cost> = std::iter::repeat_with(run).take(rounds).collect();
    Cost {
        time: median(costs.iter().map(|cost| cost.time)),
        peak_bytes: median(costs.iter().map(|cost| cost.peak_bytes)),
    }
}

impl Worker {
    /// Reads each of so many files and changes a line in it, in a new repository and a new home.
    fn edit(self, files: usize, pace: Duration) -> Outcome {
        let mut project = Project::committed(&[]);
        let (old, new) = ("pub const LIMIT: usize = 10;", "pub const LIMIT: usize = 20;");
        let names: Vec<String> = (0..files).map(|file| format!("src/module{file}.rs")).collect();
        let mut steps = Vec::new();
        for name in &names {
            let lines = (1..LINES_PER_FILE).map(|line| format!("pub const VALUE_{line}: usize = {line};\n"));
            project.write(name, format!("{old}\n{}", lines.collect::<String>()));
            steps.extend(match self {
                Self::Coder => [project::read(name), project::edit(name, old, new)],
                Self::Alone(agent) | Self::UnderMarina(agent) => {
                    let path = project.root.join(name);
                    [agent.read(&path), agent.edit(&path, old, new)]
                }
            });
        }
        project.commit();
        let first_request = Arc::new(OnceLock::new());
        let noted = Arc::clone(&first_request);
        steps.push(Step::text("Every limit is now 20."));
        let think = move || {
            _ = noted.set(SystemTime::now());
            std::thread::sleep(pace);
        };
        let model = ScriptedModel::start(steps.into_iter().map(|step| step.before(think.clone())).collect());
        let (command, code) = self.command(&mut project, &model);
        let run = Run::of(&command, code);
        assert!(names.iter().all(|name| project.read(name).starts_with(new)), "an edit is missing");
        Outcome {
            to_first_request: first_request.get().unwrap().duration_since(run.started).unwrap(),
            cost: run.cost(),
            sent_bytes: model.heard().len() as u64,
        }
    }

    /// With the exit code that it should have.
    fn command(self, project: &mut Project, model: &ScriptedModel) -> (Command, i32) {
        let marina = env!("CARGO_BIN_EXE_marina");
        let (Self::Alone(agent) | Self::UnderMarina(agent)) = self else {
            project.env.extend(model.env("openai"));
            let mut command = project.program(marina);
            command.args(["-p", TASK]);
            return (command, UNVERIFIED);
        };
        project.env.extend(agent.set_up(model, project.home()));
        let (program, flags, code) = match (self, agent) {
            (Self::UnderMarina(_), _) => {
                (marina, format!("--allow-edits --agent {} -p", agent.program()), UNVERIFIED)
            }
            (_, Agent::Claude) => {
                ("claude", "--output-format stream-json --verbose --permission-mode acceptEdits -p".into(), 0)
            }
            (_, Agent::Codex) => ("codex", "exec --json -s workspace-write".into(), 0),
            _ => (agent.program(), "--mode json -p".into(), 0),
        };
        let mut command = project.program(program);
        command.args(agent.model().into_iter().flat_map(|model| ["--model", model]));
        command.args(flags.split(' ')).arg(TASK);
        (command, code)
    }
}
