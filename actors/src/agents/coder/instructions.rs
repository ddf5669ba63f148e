//! Giving an assignee the instructions that apply where it works, and telling the user what was left out of them.

use marina_engine::base::refusal::Refusal;
use marina_engine::project::instructions::Instruction;
use marina_engine::session::{Command, Event};
use marina_engine::verb::{ChangeVerb, FileVerb, Notice, Request};

use crate::context::Scope;

/// The file or folder that a call is about.
pub(crate) fn place_of(request: &Request) -> Option<String> {
    match request {
        Request::File(FileVerb::Files { path, .. }) => Some(path.clone().unwrap_or_default()),
        Request::File(FileVerb::Read { path, .. })
        | Request::Change(ChangeVerb::Edit { path, .. } | ChangeVerb::Write { path, .. }) => {
            Some(path.clone())
        }
        _ => None,
    }
}

/// Those for a path. With `None`, those for the whole project and the list of skills.
pub(crate) async fn find(scope: &Scope, path: Option<String>) -> Vec<Instruction> {
    let found = scope.in_folder(move |folder| {
        let skills = path.is_none().then(|| folder.files().templates().briefing());
        Ok([folder.files().instructions(&path.unwrap_or_default()), skills.unwrap_or_default()].concat())
    });
    let mut found = found.await.unwrap_or_default();
    // As the journal will have them, or they would never seem known.
    for excerpt in found.iter_mut().filter_map(|instruction| instruction.excerpt.as_mut().ok()) {
        excerpt.text = scope.shared().services.codec.masked(&excerpt.text);
    }
    found
}

/// Returns those that were new to the assignee.
pub(crate) async fn give(scope: &Scope, found: Vec<Instruction>) -> Result<Vec<Instruction>, Refusal> {
    let Some(Event::InstructionsGiven(given)) = scope.execute(Command::Instruct(found)).await?.pop() else {
        return Ok(Vec::new());
    };
    given.iter().filter_map(Instruction::shortfall).for_each(|text| scope.announce(Notice::LeftOut(text)));
    Ok(given)
}
