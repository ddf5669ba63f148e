//! Verifying a Rust project again after a small edit.

use crate::measure::{Run, medians};
use crate::report::{Figure, Must, Report};
use crate::support::project::{BROKEN, BUG, CURE, Project};

const FUNCTIONS_PER_MODULE: usize = 10;

pub(crate) fn second(report: &mut Report) {
    compare(report, "Another candidate verification after a one-line edit", report.size(1, 50));
    compare(report, "The same in the demo project, of 24 lines", 0);
}

/// The demo project, with so many more modules that each have their own tests.
fn compare(report: &Report, work: &str, modules: usize) {
    let (project, mut library) = (Project::discount(), BROKEN.replace(BUG, CURE));
    for module in 0..modules {
        library += &format!("pub mod module{module};\n");
        project.write(
            &format!("src/module{module}.rs"),
            (0..FUNCTIONS_PER_MODULE).map(function).collect::<String>(),
        );
    }
    project.commit();
    let (mut marina, mut cargo) = (project.program(env!("CARGO_BIN_EXE_marina")), project.program("cargo"));
    marina.args(["-c", "code verify candidate"]);
    cargo.arg("test");
    let mut edits = 0;
    let mut round = || {
        edits += 1;
        project.write("src/lib.rs", format!("{library}pub const EDITS: usize = {edits};\n"));
        [&marina, &cargo].map(|command| Figure::Time(Run::of(command, 0).cost().time))
    };
    round();
    let [ours, cargos] = medians(report.size(1, 9), round);
    report.compare(work, ours, ("`cargo test` in the live folder", cargos), Must::AtMost(1.5));
}

fn function(number: usize) -> String {
    format!(
        "pub fn label{number}(count: usize) -> String {{
    format!(\"{{}} items\", count + {number})
}}

#[test]
fn label{number}_counts() {{
    assert_eq!(label{number}(0), \"{number} items\");
}}

"
    )
}
