//! Manifests, in which only the settings for checks are exchanged.

use std::collections::BTreeMap;

use marina_engine::base::text::without_bom;
use serde_json::value::RawValue;
use toml::{Table, Value};

use super::scripts::CHECK_SCRIPTS;
use super::{Parted, Version};
use crate::project::package::Package;

const PACKAGE_KEYS: [&str; 14] = [
    // It decides how the old configuration files and tests are loaded.
    "type",
    "jest",
    "vitest",
    "mocha",
    "ava",
    "tap",
    "c8",
    "nyc",
    "eslintConfig",
    "eslintIgnore",
    "xo",
    "standard",
    "config",
    "workspaces",
];
const PYPROJECT_KEYS: &[&str] = &[
    "tool.pytest",
    "tool.mypy",
    "tool.pyright",
    "tool.basedpyright",
    "tool.ruff",
    "tool.coverage",
    "tool.tox",
    "project.entry-points.pytest11",
];
const CARGO_KEYS: &[&str] = &[
    "test",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "package.autotests",
    "package.autolib",
    "package.autobins",
    "features.default",
    "workspace.members",
    "workspace.default-members",
    "workspace.exclude",
    "profile.test",
    "profile.dev.debug-assertions",
    "profile.dev.overflow-checks",
    "lints",
    "workspace.lints",
];
const TARGET_KEYS: [&str; 3] = ["test", "harness", "required-features"];

#[derive(Clone, Copy)]
pub(super) enum Manifest {
    Package,
    Pyproject,
    SetupCfg,
    Cargo,
}

/// One file with the settings of another.
enum Grafted {
    Same,
    Changed(String),
    Malformed,
}

impl Manifest {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "package.json" => Some(Self::Package),
            "pyproject.toml" => Some(Self::Pyproject),
            "setup.cfg" => Some(Self::SetupCfg),
            "Cargo.toml" => Some(Self::Cargo),
            _ => None,
        }
    }

    pub(super) fn part(self, old: &[u8], new: &[u8]) -> Option<Parted> {
        match (self.graft(new, old), self.graft(old, new)) {
            (Grafted::Same, _) => None,
            (Grafted::Changed(kept), early) => Some(Parted {
                is_configuration: true,
                kept: Version::Mixed(kept.into_bytes()),
                early: match early {
                    Grafted::Changed(early) => Version::Mixed(early.into_bytes()),
                    _ => Version::Old,
                },
            }),
            (Grafted::Malformed, _) => Some(Parted::whole(true)),
        }
    }

    /// Only Python's tools take their settings from a manifest that nothing refers to.
    pub(super) fn part_added(self, new: &[u8]) -> Option<Parted> {
        let parted = self.part(b"", new).filter(|_| matches!(self, Self::Pyproject | Self::SetupCfg))?;
        Some(Parted { early: Version::New, ..parted })
    }

    fn graft(self, base: &[u8], donor: &[u8]) -> Grafted {
        let [base, donor] = [base, donor].map(String::from_utf8_lossy);
        let [base, donor] = [&base, &donor].map(|text| without_bom(text));
        match self {
            Self::Package => graft_package(base, donor),
            Self::Pyproject => graft_toml(base, donor, PYPROJECT_KEYS),
            Self::Cargo => graft_toml(base, donor, CARGO_KEYS),
            Self::SetupCfg => Some(graft_ini(base, donor)),
        }
        .unwrap_or(Grafted::Malformed)
    }
}

/// Values stay as they were written, since the order within `exports` has a meaning.
fn graft_package(base: &str, donor: &str) -> Option<Grafted> {
    let fields = |text| serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok();
    let (mut fields, given) = (fields(base)?, fields(donor)?);
    let value = |raw: Option<&&RawValue>| serde_json::from_str::<serde_json::Value>(raw?.get()).ok();
    let packages = [Package::parse(base).ok()?, Package::parse(donor).ok()?];
    let is_same = PACKAGE_KEYS.iter().all(|&key| value(fields.get(key)) == value(given.get(key)))
        && CHECK_SCRIPTS
            .iter()
            .chain(&["build"])
            .all(|name| packages[0].scripts_reached_from(name) == packages[1].scripts_reached_from(name));
    if is_same {
        return Some(Grafted::Same);
    }
    let is_exchanged = |key: &String| key == "scripts" || PACKAGE_KEYS.contains(&key.as_str());
    fields.retain(|key, _| !is_exchanged(key));
    fields.extend(given.into_iter().filter(|(key, _)| is_exchanged(key)));
    serde_json::to_string_pretty(&fields).ok().map(|text| Grafted::Changed(text + "\n"))
}

fn graft_toml(base: &str, donor: &str, keys: &[&str]) -> Option<Grafted> {
    let (base, donor): (Table, Table) = (base.parse().ok()?, donor.parse().ok()?);
    let mut grafted = base.clone();
    for key in keys {
        let path: Vec<&str> = key.split('.').collect();
        let (own, given) = (lookup(&base, &path), lookup(&donor, &path));
        // A member that was added only brings more tests.
        let has_all = |own: &Vec<Value>, given: &Vec<Value>| given.iter().all(|member| own.contains(member));
        let lists = own.and_then(Value::as_array).zip(given.and_then(Value::as_array));
        if own != given
            && !(*key == "workspace.members" && lists.is_some_and(|(own, given)| has_all(own, given)))
        {
            assign(&mut grafted, &path, given);
        }
    }
    for kind in ["bin", "example", "bench"] {
        let targets = grafted.get_mut(kind).and_then(Value::as_array_mut).into_iter().flatten();
        for target in targets.filter_map(Value::as_table_mut) {
            let mut given = donor.get(kind).and_then(Value::as_array).into_iter().flatten();
            let given = given.find(|other| other.get("name") == target.get("name"));
            // A target that is new may still be one that Cargo used to find, and test, by itself.
            let keys = if given.is_some() { &TARGET_KEYS[..] } else { &TARGET_KEYS[..1] };
            for key in keys {
                assign(target, &[key], given.and_then(|given| given.get(key)));
            }
        }
    }
    if grafted == base { Some(Grafted::Same) } else { toml::to_string(&grafted).ok().map(Grafted::Changed) }
}

fn lookup<'a>(table: &'a Table, path: &[&str]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(table.get(*first)?, |value, key| value.get(key))
}

fn assign(table: &mut Table, path: &[&str], value: Option<&Value>) {
    match (path, value) {
        ([], _) => {}
        ([key], Some(value)) => drop(table.insert((*key).to_owned(), value.clone())),
        ([key], None) => drop(table.remove(*key)),
        ([key, rest @ ..], _) => {
            if let Value::Table(inner) = table.entry(*key).or_insert_with(|| Table::new().into()) {
                assign(inner, rest, value);
            }
        }
    }
}

fn graft_ini(base: &str, donor: &str) -> Grafted {
    let ((own, rest), (given, _)) = (split_ini(base), split_ini(donor));
    let is_setting = |line: &&&str| !line.is_empty() && !line.trim_start().starts_with(['#', ';']);
    if own.iter().filter(is_setting).eq(given.iter().filter(is_setting)) {
        return Grafted::Same;
    }
    Grafted::Changed([rest, given].concat().join("\n") + "\n")
}

/// The lines of the sections for checks, and the other lines.
fn split_ini(text: &str) -> (Vec<&str>, Vec<&str>) {
    let mut is_for_checks = false;
    text.lines().map(str::trim_end).partition(|line| {
        if line.starts_with('[') {
            is_for_checks =
                pattern!(r"^\[(tool:pytest|pytest|mypy|flake8|coverage:|tox:|testenv)").is_match(line);
        }
        is_for_checks
    })
}
