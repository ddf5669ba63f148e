//! Which crate and which module may know which, as the architecture's page has it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

fn packages() -> Vec<Value> {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo
        .args(["metadata", "--no-deps", "--offline", "--format-version", "1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let metadata: Value = serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    metadata["packages"].as_array().unwrap().clone()
}

/// Any other of Marina's crates is an effect.
fn may_use(user: &str, used: &str) -> bool {
    match user {
        "engine" | "journal" | "process" | "scripted-model" => false,
        "cli" => used != "journal",
        "actors" => used != "cli",
        "http" => used == "engine",
        "container" => ["engine", "process"].contains(&used),
        _ => ["engine", "process", "container", "http"].contains(&used),
    }
}

#[test]
fn dependencies_point_one_way_and_the_engine_reaches_nothing_outside() {
    let mut wrong = Vec::new();
    for package in packages() {
        let user = package["name"].as_str().unwrap().trim_start_matches("marina-");
        let dependencies =
            package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"].is_null());
        for used in dependencies.map(|used| used["name"].as_str().unwrap()) {
            let is_allowed = match used.strip_prefix("marina-") {
                Some(used) => may_use(user, used),
                None if used == "sled" => user == "journal",
                None if used == "actix" => ["actors", "cli"].contains(&user),
                None => {
                    user != "engine" || !["tokio", "rustix", "tempfile", "uuid", "getrandom"].contains(&used)
                }
            };
            wrong.extend((!is_allowed).then(|| format!("{user} → {used}")));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

type Module = Vec<String>;

/// Each module's code, without its comments and tests.
fn read_modules(folder: &Path, module: &[String], found: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let child = [module, std::slice::from_ref(&name)].concat();
        if path.is_dir() {
            read_modules(&path, &child, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") && name != "tests" {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code =
                lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
            found
                .insert(if ["mod", "lib", "main"].contains(&&*name) { module.to_vec() } else { child }, code);
        }
    }
}

/// The paths that the start of `text` names, such as those in `a::{b, c::d}`, and the rest of it.
fn paths(text: &str) -> (Vec<Module>, &str) {
    if let Some(mut rest) = text.strip_prefix('{') {
        let mut all = Vec::new();
        loop {
            let (found, after) = paths(rest.trim_start());
            all.extend(found);
            let (between, after) = after.split_at(after.find([',', '}']).unwrap() + 1);
            rest = after;
            if between.ends_with('}') {
                return (all, rest);
            }
        }
    }
    let (word, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    let (tails, rest) = rest.strip_prefix("::").map_or((vec![vec![]], rest), paths);
    (tails.into_iter().map(|tail| [vec![word.to_owned()], tail].concat()).collect(), rest)
}

/// What `code` names after `start`, from the crate's root.
fn named(module: &[String], code: &str, start: &str) -> Vec<Module> {
    let from_root = |path: Module| {
        let mut whole = module.to_vec();
        for word in path {
            match word.as_str() {
                "crate" => whole.clear(),
                "super" => drop(whole.pop()),
                "self" => {}
                _ => whole.push(word),
            }
        }
        whole
    };
    let places = code.match_indices(start).map(|(at, _)| code.split_at(at));
    let places = places.filter(|(before, _)| !before.ends_with(['$', ':']));
    places.flat_map(|(_, text)| paths(text).0).map(from_root).collect()
}

/// The modules that can be reached from themselves through their siblings. A parent's re-exports are seen through.
fn in_cycles(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let mut homes = BTreeMap::new();
    for (module, code) in modules {
        for item in named(module, code, "self::") {
            homes.insert([module.as_slice(), item.last_chunk::<1>().unwrap()].concat(), item);
        }
    }
    let mut arrows: BTreeMap<Module, BTreeSet<Module>> = BTreeMap::new();
    for (module, code) in modules {
        for path in [named(module, code, "crate::"), named(module, code, "super::")].concat() {
            let path = (1..=path.len()).find_map(|end| homes.get(&path[..end])).unwrap_or(&path);
            let depth = module.iter().zip(path).take_while(|(own, other)| own == other).count();
            if let (Some(from), Some(to)) = (module.get(..=depth), path.get(..=depth)) {
                arrows.entry(from.to_vec()).or_default().insert(to.to_vec());
            }
        }
    }
    let leads_back = |start: &&Module| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![*start]);
        while let Some(module) = next.pop() {
            next.extend(arrows.get(module).into_iter().flatten().filter(|to| seen.insert(*to)));
        }
        seen.contains(start)
    };
    arrows.keys().filter(leads_back).map(|module| module.join("::")).collect()
}

#[test]
fn a_cycle_is_found_through_groups_and_re_exports() {
    let modules = [
        ("", "pub use self::a::A;"),
        ("a", "use crate::{b::{self, B}, d};"),
        ("b::inner", "fn f() { super::super::c::g() }"),
        ("c", "use crate::A;"),
        ("d", "use crate::Root;"),
    ];
    let module = |path: &str| path.split_terminator("::").map(str::to_owned).collect();
    assert_eq!(
        in_cycles(&modules.map(|(path, code)| (module(path), code.to_owned())).into()),
        ["a", "b", "c"]
    );
}

#[test]
fn no_module_depends_on_one_that_depends_on_it() {
    let mut wrong = Vec::new();
    for package in packages() {
        let (root, mut modules) = (package["targets"][0]["src_path"].as_str().unwrap(), BTreeMap::new());
        read_modules(Path::new(root).parent().unwrap(), &[], &mut modules);
        assert!(modules.contains_key(&vec![]), "{root}");
        wrong.extend(in_cycles(&modules).iter().map(|module| format!("{}: {module}", package["name"])));
    }
    assert_eq!(wrong, [""; 0]);
}
