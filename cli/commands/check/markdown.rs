//! A result as Markdown, for a pull request's summary.

use serde_json::Value;

const LISTED_FILES: usize = 50;

pub(super) fn of(result: &Value) -> String {
    let text = |pointer: &str| result.pointer(pointer).and_then(Value::as_str).map(escaped);
    let list = |pointer: &str| result.pointer(pointer).and_then(Value::as_array).cloned().unwrap_or_default();
    let title = match (result["status"].as_str(), result["verification"].as_str()) {
        (Some("verified"), _) => "verified",
        (_, Some("not_applicable")) => "nothing to check",
        _ => "not verified",
    };
    let regression = match result["proof"]["regression"].as_str() {
        Some("fails_before") => Some("a new or changed test fails without the change".to_owned()),
        Some("passes_before") => Some("the new or changed tests pass without the change too".to_owned()),
        _ => None,
    };
    let facts = [
        ("Judged", text("/summary")),
        ("Verdict", text("/verificationReason")),
        ("Reach", text("/reach/text")),
        ("Existing tests", text("/proof/existingTests")),
        ("Regression test", regression),
        ("Small faults", text("/proof/mutants/text")),
    ];
    let mut lines = vec![format!("### Marina: {title}\n")];
    lines.extend(facts.into_iter().filter_map(|(name, value)| Some(format!("- **{name}:** {}", value?))));
    lines.extend(
        list("/notices")
            .iter()
            .filter_map(Value::as_str)
            .map(|notice| format!("- **Note:** {}", escaped(notice))),
    );
    let files = list("/files");
    lines.extend(
        (!files.is_empty())
            .then(|| "\n| File | Added | Removed | Lines that no test ran |\n|---|--:|--:|---|".to_owned()),
    );
    for file in files.iter().take(LISTED_FILES) {
        let path = file["path"].as_str().unwrap_or_default();
        let not_run = result["reach"]["notRun"][path].as_array().into_iter().flatten();
        lines.push(format!(
            "| {} | {} | {} | {} |",
            escaped(path),
            file["added"],
            file["removed"],
            marina_engine::base::text::names(not_run)
        ));
    }
    lines.extend(files.len().checked_sub(LISTED_FILES + 1).map(|rest| format!("\nAnd {} more.", rest + 1)));
    lines.join("\n")
}

/// Names and messages come from the change under review, so they must not become markup, links or mentions.
fn escaped(text: &str) -> String {
    let safe = |c: char| match c {
        '\n' | '\r' => " ".to_owned(),
        '@' | '#' => format!("{c}&#8203;"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '!' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(safe).collect::<String>().replace("://", ":&#8203;//")
}
