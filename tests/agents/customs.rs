//! Instructions, skills and custom commands, as people have them for other agents.

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;

fn give_up() -> Step {
    Step::call(json!({"action": "blocked", "kind": "impossible", "text": "No."}))
}

/// What the model heard, and what the user was told.
fn run(project: &mut Project, arguments: &[&str], mut steps: Vec<Step>) -> (String, String) {
    steps.push(give_up());
    let model = project.script(steps);
    let stderr = project.marina(&[&["-p"], arguments].concat()).stderr;
    (model.requests().pop().unwrap_or_default().to_string(), stderr)
}

#[test]
fn instructions_come_from_the_user_and_from_the_repositorys_root_down_with_their_imports() {
    let mut project = Project::committed(&[
        (
            "Claude.md",
            "\u{feff}ROOT, see @docs/a.md.\r\n@../secret.md @.env @types/node `@docs/quoted.md`\r\n",
        ),
        ("docs/a.md", "IMPORTED @b.md"),
        ("docs/b.md", "DEEPER @a.md"),
        ("docs/quoted.md", "CANARY"),
        ("docs/app.md", "LINKED"),
        (".claude/rules/api/style.md", "RULED"),
        (".env", "CANARY"),
        ("../secret.md", "CANARY"),
        ("../home/.claude/CLAUDE.md", "USERS"),
        ("../home/.codex/AGENTS.md", "CANARY"),
        ("app/a.txt", "a"),
    ]);
    std::os::unix::fs::symlink("../docs/app.md", project.root.join("app/AGENTS.md")).unwrap();
    std::os::unix::fs::symlink("../../secret.md", project.root.join("app/CLAUDE.md")).unwrap();
    let (heard, told) = run(&mut project, &[TASK, "app"], vec![read("a.txt")]);
    let places =
        ["USERS", "ROOT", "IMPORTED", "DEEPER", "RULED", "LINKED"].map(|word| heard.find(word).expect(word));
    assert!(places.is_sorted() && !heard.contains("CANARY"), "{heard}");
    let left_out: Vec<_> = told.lines().filter(|line| line.starts_with("Left out")).collect();
    assert_eq!(
        left_out,
        [
            "Left out @a.md in ../docs/b.md: the imports go round in a loop.",
            "Left out @../secret.md in ../Claude.md: it leaves the repository.",
            "Left out @.env in ../Claude.md: it is named like a file of credentials.",
            "Left out CLAUDE.md: it leaves the repository.",
        ]
    );
}

#[test]
fn a_skill_is_loaded_on_demand_and_a_malformed_one_is_named_once() {
    let mut project = Project::committed(&[
        (
            ".claude/skills/cut/skill.md",
            "\u{feff}---\r\nname: cut\r\ndescription: Use when: releasing\r\n---\r\nBODY\r\n",
        ),
        (".agents/skills/bad/SKILL.md", "---\nname: bad\ndescription: \"one\" two\n---\n"),
        (
            ".agents/skills/manual/SKILL.md",
            "---\ndescription: HIDDEN\ndisable-model-invocation: true\n---\nBY HAND",
        ),
        ("../home/.claude/skills/mine/SKILL.md", "---\ndescription: My own\n---\nSee notes.txt"),
        ("../home/.claude/skills/mine/notes.txt", "NOTES"),
        ("../home/.claude/.credentials.json", "CANARY"),
    ]);
    let (heard, told) = run(&mut project, &[TASK], vec![]);
    assert_eq!(
        ["cut: Use when: releasing", "mine: My own", "BODY", "HIDDEN"].map(|part| heard.contains(part)),
        [true, true, false, false]
    );
    assert_eq!(told.matches("Left out .agents/skills/bad/SKILL.md: line 3: ").count(), 1, "{told}");

    let skill = |name| Step::call(json!({"action": "skill", "name": name}));
    let steps =
        vec![skill("cut"), skill("manual"), sh("cat ~/.claude/skills/mine/notes.txt ~/.claude/.cred*")];
    let (heard, _) = run(&mut project, &[TASK, "--allow-exec=auto"], steps);
    assert_eq!(
        ["BODY", "NOTES", "BY HAND", "CANARY"].map(|part| heard.contains(part)),
        [true, true, false, false]
    );
    assert_has(&run(&mut project, &["/manual"], vec![]).0, "BY HAND");
    assert_has(&project.ok("code skills"), "/mine  My own (skill in ~/.claude/skills/mine/SKILL.md)");
}

#[test]
fn a_custom_command_is_expanded_and_may_take_a_shortcuts_place() {
    let mut project = Project::committed(&[
        (".claude/commands/git/Commit.md", "unused"),
        (".claude/commands/commit.md", "---\nargument-hint: [a] [b]\n---\nDescribe $ARGUMENTS in @a.txt"),
        (".claude/commands/open.md", "---\nname: open\n"),
        ("../home/.marina/commands/mine.md", "MINE $1"),
        ("a.txt", "CONTENT"),
    ]);
    assert_has(&run(&mut project, &["/mine one two"], vec![]).0, "MINE one");
    assert_has(&run(&mut project, &["/init"], vec![]).0, "Draft an AGENTS.md");
    assert_has(&run(&mut project, &["/open"], vec![]).1, "open.md: line 1: no `---` closes the head");
    assert_has(&run(&mut project, &["/nowhere"], vec![]).1, "There is no command, skill or folder /nowhere");
    let model = project.script(vec![give_up()]);
    project.piped(&[], "/commit all\n");
    ["Describe all in @a.txt", "CONTENT"].iter().for_each(|part| assert_has(&model.heard(), part));
}

#[test]
fn files_images_and_piped_text_go_with_a_task() {
    let mut project = Project::committed(&[("src/a b.txt", "CONTENT"), (".env", "KEY=CANARY")]);
    project.write("../my shot.png", include_bytes!("../../docs/terminal.png"));
    let task = format!(
        "See @\"src/a b.txt\", @src, @.env, @nobody and '{}'",
        project.root.with_file_name("my shot.png").display()
    );
    let model =
        project.script(vec![Step::status(400, json!({"error": {"message": "no vision"}})), give_up()]);
    let exited = project.piped(&["-p", &task], "PIPED @.env");
    let [first, second] =
        model.requests().iter().map(ToString::to_string).collect::<Vec<_>>().try_into().unwrap();
    let parts = ["CONTENT", "The user attached src:", "PIPED", "data:image/png;base64,", "CANARY"];
    assert_eq!(parts.map(|part| first.contains(part)), [true, true, true, true, false], "{exited:?}");
    assert!(!second.contains("base64"));
    [".env is not attached", "Asking again without the images"]
        .iter()
        .for_each(|part| assert_has(&exited.stderr, part));
}

#[test]
fn instructions_arrive_whole_up_to_their_limit_and_the_user_hears_of_the_rest() {
    let rules = |lines: usize| "Keep every line short.\n".repeat(lines) + "THE LAST RULE";
    for (lines, is_whole) in [(2_800, true), (3_000, false)] {
        let (heard, told) = run(&mut Project::committed(&[("CLAUDE.md", &rules(lines))]), &[TASK], vec![]);
        assert_eq!(
            (heard.contains("THE LAST RULE"), told.contains("CLAUDE.md")),
            (is_whole, !is_whole),
            "{told}"
        );
    }
}
