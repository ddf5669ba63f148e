use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Asks commands to end, from any thread. Clones share one flag, which is never lowered.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Release);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}
