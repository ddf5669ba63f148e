//! Keeping a panic that is handled off the terminal.

/// sled meets some damage with a panic, which the journal turns into an error worth more than a backtrace.
pub(crate) fn quietly<T>(use_sled: impl FnOnce() -> T) -> T {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let result = use_sled();
    std::panic::set_hook(hook);
    result
}
