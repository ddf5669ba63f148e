use marina_engine::project::check::Installation;
use marina_engine::project::options::Dependencies;
use serde_json::{Value, json};

use super::*;

const ADDRESS: &str = "https://registry.npmjs.org/a/-/a-1.0.0.tgz";
const INTEGRITY: &str = "sha512-AAAA";
const NEEDS_A: &str = r#"{"scripts": {"test": "t"}, "dependencies": {"a": "1.0.0"}}"#;

fn install(folder: &Folder, dependencies: Dependencies) -> Result<Option<Installation>, String> {
    folder.runner().install(dependencies, &Cancel::default()).map_err(|reason| reason.0)
}

fn npm_lock(root: &Value, package: Value) -> String {
    json!({"lockfileVersion": 3, "packages": {"": root, "node_modules/a": package}}).to_string()
}

/// A package for another system is never downloaded: npm leaves it out if it may, and else fails.
fn foreign_package(is_optional: bool) -> (Folder, PathBuf) {
    let list = if is_optional { "optionalDependencies" } else { "dependencies" };
    let manifest = json!({"scripts": {"test": "t", "postinstall": "touch ran"}, list: {"a": "1.0.0"}});
    let package = json!({
        "version": "1.0.0", "resolved": ADDRESS, "integrity": INTEGRITY, "os": ["aix"], "optional": is_optional
    });
    let mut folder = Folder::with(&[]);
    let files =
        [("package.json", &*manifest.to_string()), ("package-lock.json", &npm_lock(&manifest, package))];
    let copy = folder.copy(Purpose::Delivery, &files);
    (folder, copy)
}

#[test]
fn npm_installs_without_scripts_or_inherited_settings_and_a_failure_is_a_result() {
    // With this setting, npm would accept a package for another system.
    if lacks("npm --version") || ran_again_with(&[("npm_config_os", "aix"), ("npm_config_offline", "true")]) {
        return;
    }
    let (folder, copy) = foreign_package(true);
    let installed = install(&folder, Dependencies::Auto).unwrap().unwrap();
    assert_eq!(installed.exit, Exit::Code(0), "{}", installed.output);
    assert_eq!(installed.argv.to_string(), "npm ci --ignore-scripts --no-audit --no-fund");
    assert_eq!((&*installed.lockfile, installed.lockfile_sha256.len()), ("package-lock.json", 64));
    assert!(copy.join("node_modules").is_dir() && !copy.join("ran").exists());

    let failed = install(&foreign_package(false).0, Dependencies::Npm).unwrap().unwrap();
    assert_eq!(failed.exit, Exit::Code(1));
    assert!(failed.output.contains("EBADPLATFORM"), "{}", failed.output);
}

#[test]
fn bun_links_captured_workspaces_without_scripts() {
    if lacks("bun --version") {
        return;
    }
    let lock = r#"{"lockfileVersion": 1, "workspaces": {"": {"name": "top",}, "own": {"name": "own",},},
        "packages": {"own": ["own@workspace:own"],}}"#;
    let mut folder = Folder::with(&[]);
    let manifest = r#"{"name": "top", "workspaces": ["own"], "scripts": {"postinstall": "touch ran"}}"#;
    let files = [("package.json", manifest), ("own/package.json", r#"{"name": "own"}"#), ("bun.lock", lock)];
    let copy = folder.copy(Purpose::Candidate, &files);
    let installed = install(&folder, Dependencies::Auto).unwrap().unwrap();
    assert_eq!((installed.exit, &*installed.lockfile), (Exit::Code(0), "bun.lock"), "{}", installed.output);
    assert!(copy.join("node_modules/own/package.json").is_file() && !copy.join("ran").exists());
}

#[test]
fn what_cannot_be_installed_in_isolation_is_refused_with_its_cause() {
    let npm = |package| ("package-lock.json", npm_lock(&json!({}), package));
    let locked = || npm(json!({"resolved": ADDRESS, "integrity": INTEGRITY}));
    let file = |name, text: &str| (name, text.to_owned());
    let bun = |lock: Value| ("bun.lock", lock.to_string());
    let unlocked = "`a` is not an integrity-locked package";
    for (files, cause) in [
        (vec![], "has no package-lock.json"),
        (vec![file("package-lock.json", "{")], "package-lock.json is malformed"),
        (vec![file("package-lock.json", r#"{"lockfileVersion": 2, "packages": {}}"#)], "not of version 3"),
        (vec![npm(json!({"resolved": ADDRESS}))], unlocked),
        (vec![npm(json!({"resolved": "https://registry.example/a.tgz", "integrity": INTEGRITY}))], unlocked),
        (vec![npm(json!({"resolved": "../a", "link": true}))], unlocked),
        (vec![npm(json!({"hasShrinkwrap": true}))], "shrinkwrap"),
        (vec![locked(), file("npm-shrinkwrap.json", "")], "shrinkwrap"),
        (vec![locked(), file(".npmrc", "")], ".npmrc"),
        (vec![locked(), file("deep/node_modules/a", "")], "already holds a node_modules"),
        (vec![locked(), file("package.json", r#"{"workspaces": ["b"]}"#)], "npm workspaces"),
        (vec![locked(), file("package.json", r#"{"dependencies": {"a": "file:../a"}}"#)], unlocked),
        (vec![file("yarn.lock", "")], "not yarn's"),
        (vec![file("bun.lockb", "")], "has no bun.lock"),
        (vec![bun(json!({"packages": {"a": ["a@file:../a", {}]}}))], unlocked),
        (
            vec![bun(json!({"packages": {"a": ["a@1.0.0", "https://registry.example/", {}, INTEGRITY]}}))],
            unlocked,
        ),
        (vec![bun(json!({"workspaces": {"b": {}}}))], "the workspace `b` is not in it"),
        (vec![bun(json!({"patchedDependencies": {"a": "../a.patch"}}))], "the patch `../a.patch`"),
        (vec![bun(json!({})), file("bunfig.toml", "[install]\nregistry = 'x'")], "a registry of its own"),
    ] {
        let mut folder = Folder::with(&[]);
        let files = files.iter().map(|(name, text)| (*name, text.as_str()));
        let copy = folder.copy(
            Purpose::Candidate,
            &[("package.json", NEEDS_A)].into_iter().chain(files).collect::<Vec<_>>(),
        );
        // What Git does not track in a copy is borrowed.
        assert!(folder.by_hand(&format!("git -C '{}' add --force .", copy.display())));
        let reason = install(&folder, Dependencies::Auto).unwrap_err();
        assert!(reason.contains(cause), "{cause}: {reason}");
    }
}

#[test]
fn nothing_is_installed_unasked_in_the_live_folder_or_for_another_language() {
    use Dependencies::{Auto, Check, Npm, Pip};
    let javascript: &[_] = &[("package.json", NEEDS_A)];
    let python: &[_] = &[("package.json", r#"{"devDependencies": {"a": "1"}}"#), ("test_a.py", "")];
    for (files, purpose, dependencies, refusal) in [
        (javascript, None, Auto, Some("Nothing is installed into the live folder")),
        (&[javascript[0], ("node_modules/a/index.js", "")], None, Auto, None),
        (javascript, Some(Purpose::Candidate), Check, None),
        (&[javascript[0], ("node_modules/a/index.js", "")], Some(Purpose::Proof), Npm, None),
        (javascript, Some(Purpose::Proof), Pip, Some("`dependencies:pip` cannot install in isolation")),
        (&[("package.json", "{}")], Some(Purpose::Candidate), Npm, None),
        (python, Some(Purpose::Candidate), Auto, None),
        (python, Some(Purpose::Candidate), Npm, Some("`dependencies:npm` is for JavaScript")),
        (python, Some(Purpose::Candidate), Pip, Some("`dependencies:pip` cannot install in isolation")),
    ] {
        let mut folder = Folder::with(files);
        if let Some(purpose) = purpose {
            folder.copy(purpose, files);
        }
        match refusal {
            Some(start) => assert!(install(&folder, dependencies).unwrap_err().starts_with(start), "{start}"),
            None => assert_eq!(install(&folder, dependencies), Ok(None)),
        }
    }
}
