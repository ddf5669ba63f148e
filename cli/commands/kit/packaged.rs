//! The sources in `cli/kits`, as part of the program.

use marina_kit::Packaged;

macro_rules! kit {
    ($name:literal: $($file:literal),+) => {
        Packaged { name: $name, files: &[$(($file, include_str!(concat!("../../kits/", $name, "/", $file)))),+] }
    };
}

pub(super) const KITS: &[Packaged] = &[
    kit!("claude": "claude.yaml", "claude.dockerfile", "entrypoint"),
    kit!("codex": "codex.yaml", "codex.dockerfile", "entrypoint"),
    kit!("pi": "pi.yaml", "pi.dockerfile", "entrypoint"),
    kit!("shell": "shell.yaml", "shell.dockerfile"),
];
