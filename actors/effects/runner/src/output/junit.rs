//! JUnit's XML, as any runner writes it.

use std::collections::BTreeSet;

use marina_engine::project::check::CaseOutcome;
use roxmltree::{Document, Node, ParsingOptions};

use super::account::Account;
use super::ids::TestIds;
use super::{failed, passed};

/// Where a class's file lies in its module, with `*` for its name as a path.
const CLASS_FILES: [&str; 5] = [
    "src/test/java/*.java",
    "src/test/kotlin/*.kt",
    "src/test/groovy/*.groovy",
    "src/test/scala/*.scala",
    "*.py",
];
/// What stands for a test's name when its class could not be set up.
const CLASS_FAILURES: [&str; 3] = ["", "initializationError", "classMethod"];

/// Adds a report's tests, or says what is wrong with it. `module` is empty or ends in a slash. With `may_retry`, a
/// failure that a pass of the same test follows is a try that does not count.
pub(super) fn read(text: &str, module: &str, may_retry: bool, account: &mut Account) -> Result<(), String> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text.trim_end(), options).map_err(|error| {
        let is_at_end =
            matches!(error, roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream);
        let line = if is_at_end { text.trim_end().lines().count() } else { error.pos().row as usize };
        format!("{} at line {line}", pattern!(" at [0-9]+:[0-9]+").replace(&error.to_string(), ""))
    })?;
    let top = document.root_element();
    if !is(top, "testsuites") && !is(top, "testsuite") {
        let line = document.text_pos_at(top.range().start).row;
        return Err(format!(
            "JUnit's XML starts with <testsuite> or <testsuites>, and not as at line {line}"
        ));
    }
    let (warnings, tests): (Vec<_>, Vec<_>) =
        top.descendants().filter(|node| is(*node, "testcase")).partition(|node| is_only_a_warning(*node));
    account.overcounted = account.overcounted + passed(warnings.len() as u64);
    let mut cases: Vec<_> = tests.into_iter().map(|node| case(node, module, &account.ids)).collect();
    if may_retry {
        let (mut passing, before) = (BTreeSet::new(), cases.len());
        cases.reverse();
        cases.retain(|(id, outcome)| {
            passing.extend((*outcome == CaseOutcome::Passed).then(|| id.clone()));
            *outcome != CaseOutcome::Failed || !passing.contains(id)
        });
        cases.reverse();
        account.overcounted = account.overcounted + failed((before - cases.len()) as u64);
    }
    for (id, outcome) in cases {
        let record = if outcome == CaseOutcome::Unloadable { TestIds::merge } else { TestIds::number };
        record(&mut account.ids, &id, outcome);
    }
    Ok(())
}

/// PHPUnit 9 counts a warning of its own as a test, such as that a class has no tests.
fn is_only_a_warning(node: Node<'_, '_>) -> bool {
    attribute(node, "name") == "Warning" && node.children().any(|child| is(child, "warning"))
}

fn case(node: Node<'_, '_>, module: &str, ids: &TestIds) -> (String, CaseOutcome) {
    // PHPUnit passes a test that it calls risky, and reports it as an error.
    let counts = |child: &Node<'_, '_>| !attribute(*child, "type").contains("Risky");
    let has = |tag| node.children().filter(counts).any(|child| is(child, tag));
    let [class, name] = ["classname", "name"].map(|key| attribute(node, key));
    let owner = owner(node, class, module, ids);
    let outcome = match (has("failure") || has("error"), has("skipped")) {
        (true, _) if !class.is_empty() && (CLASS_FAILURES.contains(&name) || name == class) => {
            return (owner, CaseOutcome::Unloadable);
        }
        (true, _) => CaseOutcome::Failed,
        (_, true) => CaseOutcome::Skipped,
        _ => CaseOutcome::Passed,
    };
    let name = pattern!(r#"(?s) with data set "?(.*?)"?$"#).replace(name.trim_end_matches("()"), "[$1]");
    (if owner.is_empty() { name.into_owned() } else { format!("{owner}::{name}") }, outcome)
}

/// The test's file and its class, as far as either is known.
fn owner(node: Node<'_, '_>, class: &str, module: &str, ids: &TestIds) -> String {
    let is_file = |path: &str| !path.starts_with('/') && ids.root().join(path).is_file();
    let given = node.ancestors().map(|node| attribute(node, "file")).find(|file| !file.is_empty());
    let given = given.into_iter().chain([class]).map(|path| ids.relative(path).trim_start_matches("./"));
    let path = class.split('$').next().unwrap_or(class).replace('.', "/");
    let stems = [path.as_str(), crate::project::files::folder_of(&path)];
    let guessed = stems
        .into_iter()
        .flat_map(|stem| CLASS_FILES.map(|form| format!("{module}{}", form.replace('*', stem))));
    let Some(file) = given.map(str::to_owned).chain(guessed).find(|path| is_file(path)) else {
        return format!("{module}{class}");
    };
    let simple = class.rsplit(['.', '\\']).next().unwrap_or(class);
    let is_module = class.is_empty() || class.ends_with(&file) || file == format!("{module}{path}.py");
    if is_module { file } else { format!("{file}::{simple}") }
}

fn is(node: Node<'_, '_>, tag: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(tag)
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    node.attributes().find(|it| it.name().eq_ignore_ascii_case(name)).map_or("", |it| it.value())
}
