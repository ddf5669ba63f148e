//! Which toolchain a program belongs to.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Toolchain {
    Python,
    Cargo,
    Go,
    Node,
    Java,
    Other,
}

impl Toolchain {
    pub(crate) fn of(program: &str) -> Self {
        match program {
            "python" | "python3" | "pytest" | "mypy" | "pyright" | "ruff" => Self::Python,
            "cargo" => Self::Cargo,
            "go" => Self::Go,
            "npm" | "pnpm" | "yarn" | "bun" | "node" | "tsc" => Self::Node,
            "mvn" | "gradle" => Self::Java,
            _ => Self::Other,
        }
    }
}
