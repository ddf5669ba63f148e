//! A journal that is opened for one record of a Kit job. No world starts, so the folder is held only for a moment.

use std::path::Path;
use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::kit::job::Command;

use super::{Disk, JournalError, WallClock};
use crate::runtime::host::HostServices;
use crate::runtime::jobs;
use crate::runtime::registry::Registry;
use crate::runtime::seams::Store;

pub struct JobLog(Arc<Disk>);

impl JobLog {
    pub fn open(journal_dir: &Path) -> Result<Self, JournalError> {
        Disk::open(journal_dir).map(Arc::new).map(Self)
    }

    /// Call it inside an actix system. The caller has kept secrets out of `command`.
    pub async fn record(self, id: &str, command: Command) -> Result<(), Refusal> {
        let services = HostServices::new(self.0.clone(), Arc::new(WallClock), Vec::new());
        jobs::record(&Registry::new(services), id, command).await.and(self.0.close())
    }
}
