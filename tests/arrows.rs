//! Which crate may know which, as the architecture's page has it.

use serde_json::Value;

/// Any other of Marina's crates is an effect.
fn may_use(user: &str, used: &str) -> bool {
    match user {
        "engine" | "journal" | "process" | "scripted-model" => false,
        "cli" => used != "journal",
        "actors" => used != "cli",
        "container" => ["engine", "process"].contains(&used),
        _ => ["engine", "process", "container"].contains(&used),
    }
}

#[test]
fn dependencies_point_one_way_and_the_engine_reaches_nothing_outside() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo
        .args(["metadata", "--no-deps", "--offline", "--format-version", "1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let metadata: Value = serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    let mut wrong = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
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
