//! The `MARINA_KIT_*` settings.

use marina_engine::isolation::kit::Limits;

use crate::config::settings::{duration, positive, read};
use crate::process::error::Error;

pub(super) fn limits() -> Result<Limits, Error> {
    let usual = Limits::default();
    let cpus = |value: &str| {
        let cpus = value.parse::<f64>().ok();
        cpus.filter(|cpus| cpus.is_finite() && *cpus >= 0.01).ok_or("0.01 or more".to_owned())
    };
    Ok(Limits {
        cpus: read("KIT_CPUS", usual.cpus, cpus)?,
        memory_mb: read("KIT_MEMORY", usual.memory_mb, positive)?,
        processes: read("KIT_PROCESSES", usual.processes, positive)?,
        writable_mb: read("KIT_WRITABLE", usual.writable_mb, positive)?,
        output_bytes: read("KIT_OUTPUT_BYTES", usual.output_bytes, positive)?,
        time: read("KIT_TIMEOUT_MS", usual.time, duration)?,
    })
}
