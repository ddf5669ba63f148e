//! The command reference is made from the verb table, so it cannot drift from it.

use marina_engine::verb::Verb;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/commands.md");
const TABLE_HEAD: &str = "| Verb | What it does | Gate |\n|---|---|---|\n";

#[test]
fn the_reference_lists_every_verb() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (prose, table) = page.split_once(TABLE_HEAD).unwrap();
    let row = |verb: &marina_engine::verb::Verb| {
        let gate = verb.gate.map(|gate| format!("`{gate}`")).unwrap_or_default();
        format!("| `{}` | {} | {gate} |\n", verb.usage().replace('|', "\\|"), verb.help)
    };
    let expected: String = Verb::all().map(row).collect();
    if std::env::var_os("MARINA_UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, format!("{prose}{TABLE_HEAD}{expected}")).unwrap();
    } else {
        assert_eq!(table, expected, "run the tests with MARINA_UPDATE_DOCS=1");
    }
}
