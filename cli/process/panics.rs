//! Keeping a panic that is handled off the terminal.

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

/// sled meets some damage with a panic, which the journal turns into an error worth more than a backtrace.
pub(crate) fn quietly<T>(use_sled: impl FnOnce() -> T) -> T {
    static HOOKED: Once = Once::new();
    static QUIET_CALLS: AtomicUsize = AtomicUsize::new(0);
    HOOKED.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if QUIET_CALLS.load(Ordering::SeqCst) == 0 {
                usual(panic);
            }
        }));
    });
    QUIET_CALLS.fetch_add(1, Ordering::SeqCst);
    let result = use_sled();
    QUIET_CALLS.fetch_sub(1, Ordering::SeqCst);
    result
}
