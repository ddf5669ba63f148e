//! Why a container cannot be used.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("The operator requires a container, so commands cannot run on this host or a worker's.")]
    Required,
    #[error("The operator has chosen the container. A session may change only cpus:, memory: and timeout:.")]
    Fixed,
    #[error("No container image is chosen. Use `code workspace runner container image:<ref>`.")]
    NoImage,
}
