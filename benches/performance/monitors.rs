//! A world that waits, with many file monitors armed.

use std::fs;
use std::time::Duration;

use crate::measure::timed;
use crate::report::{Figure, Report};
use crate::support::wire::Daemon;
use crate::tree::project_of;

pub(crate) fn idle(report: &mut Report) {
    let (project, monitors) = (project_of(report.size(60, 20_000)), report.size(4, 100));
    // Half watch one folder, and half a name anywhere in the tree.
    let automation = |number: usize| {
        let glob =
            if number % 2 == 1 { format!("**/{number}.rs") } else { format!("module{}/*.rs", number + 2) };
        format!("[[automation]]\nname = 'm{number}'\non = {{ files = '{glob}' }}\nsteps = ['look']\n")
    };
    project.write("automations.toml", (0..monitors).map(automation).collect::<String>());
    project.commit();
    project.ok("auto add automations.toml");
    let (start, daemon) = timed(|| Daemon::folder(&project, &[]));
    let mut owner = daemon.owner();
    assert_eq!(owner.ok("auto list").matches("  armed  ").count(), monitors);

    let before = processor_time(daemon.child.id());
    let (waited, ()) = timed(|| std::thread::sleep(Duration::from_millis(report.size(100, 30_000))));
    let share = (processor_time(daemon.child.id()) - before).div_duration_f64(waited) * 100.0;

    let (reaction, ()) = timed(|| {
        project.write("module0/1.rs", "changed\n");
        while !owner.ok("auto runs m1").contains("succeeded") {
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    let verdict = if share < 1.0 { "yes" } else { "**no**" };
    let [start, reaction] = [start, reaction].map(|time| Figure::Time(time).to_string());
    report.row(
        "100 file monitors on 20,000 files",
        &[format!("{share:.2}%"), "< 1%".to_owned(), verdict.to_owned(), start, reaction],
    );
}

/// In user and kernel mode, of all its threads.
fn processor_time(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name = stat.rsplit_once(") ").unwrap().1.split(' ');
    let ticks: u64 = after_name.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum();
    // Linux reports a hundred ticks a second, whatever its own rate.
    Duration::from_millis(ticks * 10)
}
