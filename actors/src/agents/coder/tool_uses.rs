//! An agent's calls under the names and in the shapes of Claude Code's tools, which is what hooks are written for.

use std::path::Path;

use marina_engine::project::diff::FilePatch;
use marina_engine::project::mcp::Action;
use marina_engine::project::source::Change;
use marina_engine::session::{Kind, Reference};
use marina_engine::verb::{
    Call, ChangeVerb, CheckVerb, FileVerb, ModelVerb, RecordVerb, Replacement, Request, ShellVerb,
};
use serde_json::{Value, json};

use crate::context::Scope;

/// Each is a tool's name with its input. A patch is an edit of each of its files, and a report is no tool's use.
pub(super) async fn uses(scope: &Scope, call: &Call) -> Vec<(String, Value)> {
    let root = scope.root();
    let whole = |path: &str| Path::new(&root).join(path);
    let (tool, input) = match &call.request {
        Request::File(FileVerb::Read { path, .. }) => ("Read", json!({"file_path": whole(path)})),
        Request::Model(ModelVerb::See { source, .. }) => ("Read", json!({"file_path": whole(&source.0)})),
        Request::File(FileVerb::Files { path, glob }) => {
            ("Glob", json!({"pattern": glob.as_deref().unwrap_or("**"), "path": path}))
        }
        Request::File(FileVerb::Search { search }) => {
            ("Grep", json!({"pattern": search.query, "path": search.path, "glob": search.glob}))
        }
        Request::Change(ChangeVerb::Edit { path, edit: Replacement { old, new, all } }) => (
            "Edit",
            json!({"file_path": whole(path), "old_string": old, "new_string": new, "replace_all": all}),
        ),
        Request::Change(ChangeVerb::Write { path, content }) => {
            ("Write", json!({"file_path": whole(path), "content": content}))
        }
        Request::Change(ChangeVerb::Patch { diff }) => return edits(scope, diff.clone()).await,
        Request::Change(ChangeVerb::Apply { artifact_id }) => {
            let found = scope
                .find_artifact(artifact_id.as_ref().unwrap_or(&Reference::Last(None)), Some(Kind::Patch));
            let Ok(patch) = async { scope.open_artifact(&found?.id).await }.await else { return Vec::new() };
            return edits(scope, patch.texts.concat()).await;
        }
        Request::Shell(ShellVerb::Shell { shell }) => {
            ("Bash", json!({"command": shell.line(), "run_in_background": shell.is_job}))
        }
        Request::Check(CheckVerb::Run { .. }) => {
            ("Bash", json!({"command": call.raw().fields.get("command")}))
        }
        Request::Shell(ShellVerb::Fetch { url }) => ("WebFetch", json!({"url": url.as_str()})),
        Request::Model(ModelVerb::Delegate { text }) => ("Task", json!({"prompt": text})),
        Request::Record(RecordVerb::Todo { text }) => ("TodoWrite", json!({"todos": text})),
        Request::Tool(tool)
            if let Some(exchange) = tool.exchange()
                && let Action::Call { tool, arguments } = &exchange.action =>
        {
            return vec![(
                format!("mcp__{}__{tool}", exchange.server),
                serde_json::from_str(arguments).unwrap_or_default(),
            )];
        }
        _ => return Vec::new(),
    };
    vec![(tool.to_owned(), input)]
}

/// A patch that does not apply has none.
async fn edits(scope: &Scope, diff: String) -> Vec<(String, Value)> {
    let prepared =
        scope.in_folder(move |folder| folder.prepare(&Change::Patch { diff }).map(|own| own.diff)).await;
    let diff = prepared.unwrap_or_default();
    let side = |path: &String, sign: char| {
        let hunks = diff
            .patches
            .iter()
            .filter(|patch| patch.path == *path)
            .flat_map(|patch: &FilePatch| &patch.hunks);
        hunks
            .flat_map(|hunk| &hunk.lines)
            .filter(|line| line.0 == sign)
            .map(|line| format!("{}\n", line.1))
            .collect::<String>()
    };
    let edit = |path| json!({"file_path": Path::new(&scope.root()).join(path), "old_string": side(path, '-'), "new_string": side(path, '+')});
    diff.files.iter().map(|file| ("Edit".to_owned(), edit(&file.path))).collect()
}
