//! The rows of `docs/internals/performance.md`. A row is found there by its first cell.

use std::fmt::{self, Display};
use std::fs;
use std::process::Command;
use std::time::Duration;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/internals/performance.md");

pub(crate) struct Report {
    is_full_size: bool,
    writes_page: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Figure {
    Time(Duration),
    Bytes(u64),
    PerSecond(f64),
}

/// A bound on Marina's figure divided by its peer's.
#[derive(Clone, Copy)]
pub(crate) enum Must {
    AtMost(f64),
    AtLeast(f64),
}

/// What a job took at one size.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) time: Duration,
    pub(crate) peak_bytes: u64,
}

impl Report {
    pub(crate) fn new(is_full_size: bool, writes_page: bool) -> Self {
        let report = Self { is_full_size, writes_page };
        let field = |file: &str, name: &str| {
            let text = fs::read_to_string(file).unwrap();
            let value = text.lines().find_map(|line| line.strip_prefix(name)?.split_once(':'));
            value.map_or("unknown".to_owned(), |(_, value)| value.trim().to_owned())
        };
        let cores = std::thread::available_parallelism().unwrap();
        report.row("Processor", &[format!("{cores} cores, {}", field("/proc/cpuinfo", "model name"))]);
        report.row("Memory", &[field("/proc/meminfo", "MemTotal")]);
        let says = |script: &str| {
            let output = Command::new("sh").args(["-c", script]).output().unwrap();
            [String::from_utf8(output.stdout).unwrap().trim().to_owned()]
        };
        report.row(
            "System",
            &says(
                r#"echo "$(uname -s) $(uname -r | cut -d- -f1), $(findmnt -no FSTYPE -T "${TMPDIR:-/tmp}")""#,
            ),
        );
        report.row("Tools", &says(r"for tool in git rg cargo; do $tool --version | head -1 | sed 's/ (.*//; s/ version//'; done | paste -sd, | sed 's/,/, /g'"));
        report
    }

    pub(crate) fn size<T>(&self, tiny: T, full: T) -> T {
        if self.is_full_size { full } else { tiny }
    }

    pub(crate) fn compare(&self, work: &str, ours: Figure, (peer, theirs): (&str, Figure), must: Must) {
        let ratio = ours.value() / theirs.value();
        let (bound, holds) = match must {
            Must::AtMost(bound) => (format!("≤ {bound}"), ratio <= bound),
            Must::AtLeast(bound) => (format!("≥ {bound}"), ratio >= bound),
        };
        let verdict = if holds { "yes" } else { "**no**" };
        let cells = [ours.to_string(), format!("{peer}: {theirs}"), format!("{ratio:.2}"), bound];
        self.row(work, &[&cells[..], &[verdict.to_owned()]].concat());
    }

    /// Runs `job` at the usual size and at ten times that.
    pub(crate) fn growth(&self, what: &str, usual: usize, job: impl FnMut(usize) -> Cost) {
        let [small, large] = [usual, usual * 10].map(job);
        let step = |figure: fn(Cost) -> Figure| {
            let (small, large) = (figure(small), figure(large));
            format!("{small} → {large} (× {:.1})", large.value() / small.value())
        };
        let sizes = format!("{usual} → {}", usual * 10);
        self.row(
            what,
            &[sizes, step(|cost| Figure::Time(cost.time)), step(|cost| Figure::Bytes(cost.peak_bytes))],
        );
    }

    pub(crate) fn row(&self, label: &str, cells: &[String]) {
        let start = format!("| {label} |");
        let row = format!("{start} {} |", cells.join(" | "));
        println!("{row}");
        if self.writes_page {
            let page = fs::read_to_string(PAGE).unwrap();
            let old = page.lines().find(|line| line.starts_with(&start)).expect("the page has this row");
            fs::write(PAGE, page.replacen(old, &row, 1)).unwrap();
        }
    }
}

impl Figure {
    pub(crate) fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(bytes) => bytes as f64,
            Self::PerSecond(rate) => rate,
        }
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self, self.value()) {
            (Self::Time(_), seconds @ 1.0..) => write!(f, "{seconds:.2} s"),
            (Self::Time(_), seconds @ 0.01..) => write!(f, "{:.0} ms", seconds * 1e3),
            (Self::Time(_), seconds) => write!(f, "{:.2} ms", seconds * 1e3),
            (Self::Bytes(4_194_304..), bytes) => write!(f, "{:.0} MiB", bytes / 1024.0 / 1024.0),
            (Self::Bytes(_), bytes) => write!(f, "{:.0} KiB", bytes / 1024.0),
            (Self::PerSecond(_), rate) => write!(f, "{rate:.0}/s"),
        }
    }
}
