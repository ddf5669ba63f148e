//! The dashboard's longest pages, in a real browser.

use std::time::Duration;

use marina_scripted_model::Step;
use serde_json::json;

use crate::report::{Figure, Report};
use crate::support::project::{summary, write};
use crate::support::wire::Daemon;
use crate::{browser, journal};

pub(crate) fn paging(report: &mut Report) {
    let (mut project, _) = journal::filled(report.size(10, 166), report.size(1500, 100_000));
    let lines: String =
        (0..5000).map(|number| format!("pub const VALUE_{number}: usize = {number};\n")).collect();
    let _model = project.script(vec![Step::text("Writing.").and(write("values.rs", &lines)), summary()]);
    project.ok("code do Write it");
    let daemon = Daemon::folder(&project, &[]);
    let given = json!({"link": browser::link(&mut daemon.owner())});
    let Some(printed) =
        browser::drive(&project, include_str!("../../tests/server/dashboard/speed.mjs"), given)
    else {
        return;
    };
    let times: [[f64; 2]; 2] = serde_json::from_str(&printed).unwrap();
    for (label, times) in ["A diff of 5,000 lines", "A timeline of 100,000 events"].into_iter().zip(times) {
        report.row(label, &times.map(|ms| Figure::Time(Duration::from_secs_f64(ms / 1e3)).to_string()));
    }
}
