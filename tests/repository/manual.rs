//! The README's examples run, and the manual's links lead somewhere.

use std::path::Path;

use pulldown_cmark::{Event, Parser, Tag};

use crate::support::project::*;
use crate::support::wire::Daemon;

fn shell(project: &mut Project, script: &str) -> std::process::Output {
    let bin = Path::new(env!("CARGO_BIN_EXE_marina")).parent().unwrap();
    project.set("PATH", &format!("{}:{}", bin.display(), project.env["PATH"]));
    project.program("sh").args(["-ec", script]).output().unwrap()
}

/// The README's one example that starts so, without its comment.
pub(crate) fn readme_example(start: &str) -> &'static str {
    let line = include_str!("../../README.md").lines().find(|line| line.starts_with(start)).unwrap();
    line.split(" #").next().unwrap().trim_end()
}

/// Runs a script from the home, where the project is `code/acme`.
pub(crate) fn as_in_the_readme(project: &mut Project, script: &str) -> std::process::Output {
    std::fs::create_dir(project.home().join("code")).unwrap();
    std::os::unix::fs::symlink(&project.root, project.home().join("code/acme")).unwrap();
    shell(project, &format!("cd; {script}"))
}

#[test]
fn the_readmes_demo_works_as_written() {
    let example = readme_example("cargo run ").replace("cargo run --", "marina");
    let output = shell(&mut Project::loose(&[]), &example);
    assert_eq!(output.status.code(), Some(0), "{output:?}");
    assert_has(&String::from_utf8_lossy(&output.stdout), "Verification passed");
}

#[test]
fn the_readmes_shared_world_starts() {
    assert_eq!(readme_example("marina serve"), "marina serve");
    // On a free port, in place of the usual one.
    let project = Project::loose(&[]);
    assert_has(&Daemon::shared(&project, &[]).login("Ada").ok("look"), "Ada");
}

#[test]
fn the_readmes_ways_to_give_a_task_work_as_written() {
    for (start, typed) in [("marina -p ", ""), ("marina ~/", "echo 'fix the failing test' | ")] {
        let mut project = Project::discount();
        let _model = project.script(vec![fix(), verify(), summary()]);

        let output = as_in_the_readme(&mut project, &format!("{typed}{}", readme_example(start)));

        assert_eq!(output.status.code(), Some(0), "{output:?}");
        assert_eq!(project.reply("code status")["data"]["verification"], "passed", "{output:?}");
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading_and_the_readme_lists_every_page() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let text = |path: &Path| std::fs::read_to_string(path).unwrap();
    let slug = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    };
    let (readme, mut faults) = (root.join("README.md"), Vec::new());
    let pages = files_under(&root.join("docs")).into_iter().filter(|path| path.extension().unwrap() == "md");
    for page in pages.chain([readme.clone()]) {
        let name = page.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
        if page != readme && !text(&readme).contains(&format!("({name})")) {
            faults.push(format!("the README lacks {name}"));
        }
        for event in Parser::new(&text(&page)) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event
            else {
                continue;
            };
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading =
                || text(&target).lines().any(|line| line.starts_with('#') && slug(line) == heading);
            if !(link.contains("://") || target.exists() && (heading.is_empty() || has_heading())) {
                faults.push(format!("{name}: {link}"));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

/// `cargo install --git` looks in every folder that is not hidden, and needs a name if it finds two.
#[test]
fn only_one_package_that_an_install_can_find_has_a_binary() {
    fn search(folder: &Path, found: &mut Vec<std::path::PathBuf>) {
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml"));
        if manifest.is_ok_and(|text| text.contains("[[bin]]") || folder.join("src/main.rs").exists()) {
            found.push(folder.to_owned());
        }
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.file_type().unwrap().is_dir() && !name.starts_with('.') && name != "target" {
                search(&entry.path(), found);
            }
        }
    }
    let (root, mut found) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    search(root, &mut found);
    assert_eq!(found, [root]);
}
