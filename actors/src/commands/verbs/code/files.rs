//! Looking at the files. That records nothing, so it waits for no sync.

use crate::context::Scope;
use crate::evidence::changes::{remember, seen_file};
use crate::runtime::seams::Folder;
use marina_engine::agents::conversation::SeenFile;
use marina_engine::base::refusal::{ChangeFault, Refusal};
use marina_engine::project::source::{LineRange, Search};
use marina_engine::session::Body;
use marina_engine::verb::{FileReply, FileVerb, Reply};

pub(crate) async fn handle(scope: &Scope, verb: FileVerb) -> Result<Reply, Refusal> {
    match verb {
        FileVerb::Files { path, glob } => {
            let listing =
                scope.in_folder(move |folder| folder.files().list(path.as_deref(), glob.as_deref())).await?;
            Ok(FileReply::Files(listing).into())
        }
        FileVerb::Read { path, lines } => read(scope, path, lines).await,
        FileVerb::Search { search: sought } => search(scope, sought).await,
        FileVerb::Diff { path } => diff(scope, path).await,
    }
}

async fn read(scope: &Scope, path: String, range: Option<LineRange>) -> Result<Reply, Refusal> {
    let mut excerpt = scope.in_folder(move |folder| folder.files().read(&path, range)).await?;
    // Rewriting a file from part of it, or from a copy with its key masked, would lose the rest.
    let is_whole = excerpt.is_whole()
        && !excerpt.lines.iter().any(|line| scope.shared().services.codec.holds_secret(line));
    let seen = SeenFile::after_read(seen_file(scope, &excerpt.path), excerpt.hash.clone(), is_whole);
    remember(scope, [(excerpt.path.clone(), seen)]);
    scope.screen(&mut excerpt.lines);
    Ok(FileReply::Excerpt(excerpt).into())
}

async fn search(scope: &Scope, sought: Search) -> Result<Reply, Refusal> {
    let mut matches = scope.in_folder(move |folder| folder.files().search(&sought)).await?;
    scope.screen(matches.hits.iter_mut().map(|hit| &mut hit.text));
    Ok(FileReply::Matches(matches).into())
}

/// Without Git, the session's first checkpoint stands in for HEAD.
async fn diff(scope: &Scope, path: Option<String>) -> Result<Reply, Refusal> {
    let first = scope.read(|session| {
        session.artifacts().iter().find_map(|artifact| match &artifact.body {
            Body::Checkpoint { tree, .. } => Some((artifact.id.clone(), tree.clone())),
            _ => None,
        })
    });
    let compare = move |folder: &dyn Folder| match (folder.files().diff(path.as_deref()), first, &path) {
        (Err(Refusal::Change(ChangeFault::NoBaseline)), Some((id, tree)), _) => {
            let now = folder.trees().snapshot()?.tree;
            Ok((folder.trees().compare(&tree, &now, path.as_deref())?, Some(id)))
        }
        (Ok(diff), _, Some(path)) if diff.files.is_empty() && !folder.files().exists(path) => {
            Err(Refusal::Declined(format!("`{path}` does not exist. `code files` lists what does.")))
        }
        (diff, ..) => Ok((diff?, None)),
    };
    let (mut diff, since) = scope.in_folder(compare).await?;
    scope.screen(diff.texts_mut());
    let latest = scope.read(|session| {
        let attempt = session.attempts().last().filter(|_| scope.caller.view.lock().is_terminal)?;
        Some((attempt.end.clone()?, attempt.reached()?.not_run.clone()))
            .filter(|(_, lines)| !lines.is_empty())
    });
    // The numbers hold only for the bytes that were checked.
    if let Some((end, not_run)) = latest
        && scope.snapshot().await? == end
    {
        diff.mark(&not_run);
    }
    Ok(FileReply::Diff { diff, since }.into())
}
