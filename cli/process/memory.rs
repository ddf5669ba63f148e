//! Keeping the allocator small.

/// glibc gives each new thread an arena of its own, up to eight for each core. Most of Marina's threads only wait for
/// a process or the disk, so those arenas cost time and memory for nothing. Call this before any thread starts.
pub(crate) fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Ok(Ok(cores)) = std::thread::available_parallelism().map(|cores| cores.get().try_into()) {
        // SAFETY: it only sets a number in the allocator.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, cores) };
    }
}
