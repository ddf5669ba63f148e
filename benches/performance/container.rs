//! One command in a container, with and without Marina around it.

use crate::measure::{Run, medians};
use crate::report::{Figure, Must, Report};
use crate::support::podman::{IMAGE, Podman};
use crate::support::project::Project;

pub(crate) fn command(report: &mut Report) {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _podman = Podman::set_up(&mut project, &[]).expect("Podman and BusyBox are installed");
    project.ok(&format!("code workspace runner container image:{IMAGE}"));
    let (mut marina, mut podman) = (project.program(env!("CARGO_BIN_EXE_marina")), project.program("podman"));
    marina.args(["--allow-exec", "-c", "code run true"]);
    podman.args(["run", "--rm", "--network=none", IMAGE, "true"]);
    let round = || [&marina, &podman].map(|command| Figure::Time(Run::of(command, 0).cost().time));
    let [ours, bare] = medians(report.size(1, 21), round);
    report.compare("A command in a container", ours, ("a bare `podman run`", bare), Must::AtMost(1.2));
}
