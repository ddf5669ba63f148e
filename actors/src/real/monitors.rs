//! Monitors on this machine's files and network.

use std::path::Path;
use std::sync::Arc;

use marina_engine::automation::FileGlob;
use marina_engine::base::refusal::Refusal;
use marina_monitor::{Pages, Trees};

use super::outside;
use crate::runtime::seams::{Monitors, Pending, Watch};

pub(super) struct HostMonitors {
    trees: Trees,
    pages: Pages,
}

impl HostMonitors {
    /// A project may contain Marina's home, where every run writes.
    pub(super) fn new(marina_home: &Path) -> Self {
        Self { trees: Trees::new(marina_home.to_owned()), pages: Pages::default() }
    }
}

impl Monitors for HostMonitors {
    fn watch(&self, root: &str, glob: FileGlob) -> Result<Arc<dyn Watch>, Refusal> {
        Ok(Arc::new(self.trees.watch(root, glob).map_err(outside)?))
    }

    fn look<'a>(&'a self, url: &'a str) -> Pending<'a, Result<(u16, String), Refusal>> {
        Box::pin(async { self.pages.look(url).await.map_err(outside) })
    }
}

impl Watch for marina_monitor::Watch {
    fn changed(&self) -> Pending<'_, ()> {
        Box::pin(self.changed())
    }

    fn take(&self) -> Vec<String> {
        self.take()
    }

    fn catch_up(&self) {
        self.catch_up();
    }

    fn trouble(&self) -> Option<String> {
        self.trouble()
    }
}
