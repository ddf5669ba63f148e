//! A queue of waiting checks, on one worker and on two.

use crate::measure::{medians, timed};
use crate::report::{Figure, Must, Report};
use crate::support::project::{Exited, Project, wait_until};
use crate::support::temporal::Temporal;

pub(crate) fn queue(report: &mut Report) {
    let (waiting, seconds) = report.size((2, 0), (8, 3));
    let test = format!(
        "import time, unittest\nclass Slow(unittest.TestCase):\n    def test_slow(self):\n        time.sleep({seconds})\n"
    );
    let finish = |names: &[&str]| {
        let temporal = Temporal::start().expect("Temporal is installed");
        let mut projects: Vec<Project> =
            (0..waiting).map(|_| Project::committed(&[("test_slow.py", &test)])).collect();
        projects.iter_mut().for_each(|project| temporal.serve(project));
        let senders: Vec<_> =
            projects.iter().map(|project| project.start(&["-c", "code verify candidate"])).collect();
        let all = format!("Total: {waiting}\n");
        wait_until("all wait", || temporal.ask(&["workflow", "count"]).is_some_and(|count| count == all));
        let (time, _workers) = timed(|| {
            let workers: Vec<_> = names.iter().map(|name| temporal.worker(name)).collect();
            senders.into_iter().map(Exited::of).for_each(|exited| assert_eq!(exited.code, 0, "{exited:?}"));
            workers
        });
        Figure::Time(time)
    };
    let [two, one] = medians(report.size(1, 3), || [finish(&["one", "two"]), finish(&["one"])]);
    report.compare("Eight waiting checks on two workers", two, ("one worker", one), Must::AtMost(0.6));
}
