//! Where a session's commands run: what it chose, within what the operator allows.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::refusal::ContainerFault;
use crate::project::options::duration_ms;
use crate::project::source::DataRoots;

const WORKDIR: &str = "/workspace";
const MILLICPUS: u32 = 2000;
const MEMORY_MB: u32 = 2048;
const MAX_IMAGE_BYTES: usize = 255;
/// A mount at or under one of these would hide what the container needs.
const RESERVED_FOLDERS: [&str; 5] = ["dev", "proc", "sys", "tmp", "marina-task"];

/// A session's choice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Runner {
    Local,
    Container(Choices),
    /// A candidate's checks go to a task queue. Other commands run where they would without a choice.
    Temporal {
        queue: String,
    },
}

/// What is not chosen is the operator's, or else the usual.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    pub image: Option<String>,
    pub workdir: Option<String>,
    pub sync: Option<Sync>,
    pub shell: Option<Shell>,
    pub has_network: Option<bool>,
    pub millicpus: Option<u32>,
    pub memory_mb: Option<u32>,
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Sync {
    /// The container sees the folder itself.
    Mount,
    /// The image holds the project, and gets the uncommitted changes.
    Patch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Shell {
    Sh,
    Bash,
}

/// The operator's. Nothing in the world changes it.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub defaults: Choices,
    pub is_required: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    Host,
    Container(Container),
    /// A container is called for, and no image is known. Every command fails.
    Nowhere,
    /// In the sandbox of the session's creator, which has files of its own.
    Sandbox,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Container {
    pub image: String,
    pub workdir: String,
    pub sync: Sync,
    pub shell: Shell,
    pub has_network: bool,
    pub millicpus: u32,
    pub memory_mb: u32,
    pub timeout_ms: Option<u64>,
}

pub const UNENFORCED_LIMITS: &str = "The CPU, memory and process limits are not enforced: the engine has no control of cgroups, as when it is rootless.";

/// What Podman or Docker says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Engine {
    pub program: String,
    pub storage: String,
    pub is_storage_temporary: bool,
    pub enforces_limits: bool,
    pub has_image: bool,
    /// Why no command could start in the container's workdir.
    pub workdir_fault: Option<String>,
}

impl Choices {
    /// `given` looks an option up by its name. The error is that name, with what was expected.
    pub fn parse(given: impl Fn(&str) -> Option<String>) -> Result<Self, (&'static str, &'static str)> {
        fn read<T>(
            given: &impl Fn(&str) -> Option<String>,
            (name, expected): (&'static str, &'static str),
            parse: impl Fn(&str) -> Option<T>,
        ) -> Result<Option<T>, (&'static str, &'static str)> {
            given(name).map(|text| parse(&text).ok_or((name, expected))).transpose()
        }
        let cpus = |text: &str| text.parse().ok().filter(|cpus| (0.01..=1024.0).contains(cpus));
        let megabytes = |text: &str| text.parse().ok().filter(|megabytes| *megabytes >= 16);
        Ok(Self {
            image: read(&given, ("image", "an image such as python:3.12"), image)?,
            workdir: read(&given, ("workdir", "an absolute folder such as /work, outside /tmp"), workdir)?,
            sync: read(&given, ("sync", "mount or patch"), |text| text.parse().ok())?,
            shell: read(&given, ("shell", "sh or bash"), |text| text.parse().ok())?,
            has_network: read(&given, ("network", "on or off"), switch)?,
            millicpus: read(&given, ("cpus", "a number from 0.01 to 1024"), cpus)?
                .map(|cpus: f64| (cpus * 1000.0).round() as u32),
            memory_mb: read(&given, ("memory", "a number of megabytes, at least 16"), megabytes)?,
            timeout_ms: read(&given, ("timeout", "a time such as 90s, up to a day"), duration_ms)?,
        })
    }

    /// An image is any program at all, and the network lets data out.
    pub fn is_unrestricted(&self) -> bool {
        self.image.is_some() || self.has_network == Some(true)
    }

    fn only_limits(&self) -> Self {
        let Self { millicpus, memory_mb, timeout_ms, .. } = *self;
        Self { millicpus, memory_mb, timeout_ms, ..Self::default() }
    }
}

impl Policy {
    pub fn admit(&self, runner: &Runner) -> Result<(), ContainerFault> {
        match runner {
            Runner::Local | Runner::Temporal { .. } if self.is_required => Err(ContainerFault::Required),
            Runner::Container(choices) if self.is_fixed() && *choices != choices.only_limits() => {
                Err(ContainerFault::Fixed)
            }
            _ if self.place(Some(runner)) == Placement::Nowhere => Err(ContainerFault::NoImage),
            _ => Ok(()),
        }
    }

    /// Why it is judged anew: the policy may have changed since the choice was recorded.
    pub fn place(&self, chosen: Option<&Runner>) -> Placement {
        let usual = &self.defaults;
        let own = match chosen {
            Some(Runner::Container(choices)) if self.is_fixed() => choices.only_limits(),
            Some(Runner::Container(choices)) => choices.clone(),
            _ if self.is_required => Choices::default(),
            None | Some(Runner::Temporal { .. }) if usual.image.is_some() => Choices::default(),
            None | Some(Runner::Local | Runner::Temporal { .. }) => return Placement::Host,
        };
        let Some(image) = own.image.or(usual.image.clone()) else { return Placement::Nowhere };
        Placement::Container(Container {
            image,
            workdir: own.workdir.or(usual.workdir.clone()).unwrap_or(WORKDIR.to_owned()),
            sync: own.sync.or(usual.sync).unwrap_or(Sync::Mount),
            shell: own.shell.or(usual.shell).unwrap_or(Shell::Sh),
            has_network: own.has_network.or(usual.has_network).unwrap_or(false),
            millicpus: own.millicpus.or(usual.millicpus).unwrap_or(MILLICPUS),
            memory_mb: own.memory_mb.or(usual.memory_mb).unwrap_or(MEMORY_MB),
            timeout_ms: own.timeout_ms.or(usual.timeout_ms),
        })
    }

    /// The task queue that a candidate's checks go to, if any.
    pub fn queue<'a>(&self, chosen: Option<&'a Runner>) -> Option<&'a str> {
        if let Some(Runner::Temporal { queue }) = chosen.filter(|_| !self.is_required) {
            Some(queue)
        } else {
            None
        }
    }

    fn is_fixed(&self) -> bool {
        self.is_required && self.defaults.image.is_some()
    }
}

impl Placement {
    /// For each data root, a line that says where commands find it.
    pub fn data_lines(&self, roots: &DataRoots) -> Vec<String> {
        let mounts = data_mounts(roots)
            .filter(|_| matches!(self, Self::Container(Container { sync: Sync::Mount, .. })));
        mounts.map(|(host, guest, _)| format!("Commands see {host} as {guest}")).collect()
    }
}

/// Each root, its place in a container, and whether it may be written.
pub fn data_mounts(roots: &DataRoots) -> impl Iterator<Item = (&String, String, bool)> {
    [("inputs", &roots.inputs, false), ("outputs", &roots.outputs, true)].into_iter().flat_map(
        |(kind, roots, is_writable)| {
            roots
                .iter()
                .enumerate()
                .map(move |(number, root)| (root, format!("/marina-task/{kind}/{number}"), is_writable))
        },
    )
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let container = match self {
            Self::Host => return f.write_str("on the workspace's host"),
            Self::Nowhere => {
                return f.write_str("nowhere, since a container is called for and no image is chosen");
            }
            Self::Sandbox => {
                return f.write_str("in the sandbox, whose files are not the workspace's. The host's instruction files are not loaded");
            }
            Self::Container(container) => container,
        };
        let Container { image, workdir, sync, memory_mb, .. } = container;
        let (network, cpus) = (if container.has_network { "on" } else { "off" }, container.cpus());
        write!(
            f,
            "in a container of {image} (sync:{sync} workdir:{workdir} network:{network} cpus:{cpus} memory:{memory_mb}"
        )?;
        container.timeout_ms.iter().try_for_each(|&ms| write!(f, " timeout:{}s", ms as f64 / 1000.0))?;
        f.write_str(")")
    }
}

impl Container {
    pub fn cpus(&self) -> f64 {
        f64::from(self.millicpus) / 1000.0
    }
}

/// An image's name becomes an argument of the engine, so it must not look like a flag.
fn image(text: &str) -> Option<String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@".contains(c));
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
    (is_plain && starts_well && text.len() <= MAX_IMAGE_BYTES).then(|| text.to_owned())
}

fn workdir(text: &str) -> Option<String> {
    let names: Vec<&str> = text.strip_prefix('/')?.trim_end_matches('/').split('/').collect();
    let is_plain = |name: &&str| {
        !["", ".", ".."].contains(name) && !name.contains(|c: char| c.is_control() || ":,".contains(c))
    };
    (names.iter().all(is_plain) && !RESERVED_FOLDERS.contains(&names[0]))
        .then(|| format!("/{}", names.join("/")))
}

fn switch(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Some(true),
        "off" | "false" | "no" | "0" | "none" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choices(options: &str) -> Result<Choices, &'static str> {
        let given =
            |name: &str| options.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix(':'));
        Choices::parse(|name| given(name).map(str::to_owned)).map_err(|(name, _)| name)
    }

    #[test]
    fn what_could_become_a_flag_or_another_mount_is_refused() {
        for (option, name) in [
            ("image:--privileged", "image"),
            ("image:a;b", "image"),
            ("workdir:/", "workdir"),
            ("workdir:/a:/b", "workdir"),
            ("workdir:/a/../proc", "workdir"),
            ("workdir:work", "workdir"),
            ("cpus:NaN", "cpus"),
            ("memory:0", "memory"),
            ("timeout:soon", "timeout"),
        ] {
            assert_eq!(choices(option), Err(name));
        }
    }

    #[test]
    fn a_recorded_choice_yields_to_a_stricter_policy() {
        let own = Runner::Container(choices("image:mine network:ON memory:64").unwrap());
        let policy = |options, is_required| Policy { defaults: choices(options).unwrap(), is_required };
        let fixed = policy("image:theirs", true);
        assert_eq!(
            (fixed.admit(&own), fixed.admit(&Runner::Local)),
            (Err(ContainerFault::Fixed), Err(ContainerFault::Required))
        );
        assert_eq!(
            fixed.place(Some(&own)).to_string(),
            "in a container of theirs (sync:mount workdir:/workspace network:off cpus:2 memory:64)"
        );
        assert_eq!(fixed.place(Some(&Runner::Local)), fixed.place(None));
        assert_eq!(policy("image:theirs", false).place(Some(&Runner::Local)), Placement::Host);
        assert_eq!(policy("", true).place(Some(&Runner::Local)), Placement::Nowhere);
        // The operator's image is gone, and the session never chose the host.
        assert_eq!(policy("", false).place(Some(&Runner::Container(Choices::default()))), Placement::Nowhere);
    }
}
