//! Skills, workspaces and profiles.

use std::path::Path;
use std::sync::Arc;

use marina_engine::base::ids::Label;
use marina_engine::base::refusal::{PoolFault, Refusal, ResidentFault};
use marina_engine::verb::{Alias, MemoryReply, PoolAction, Reply, SetupReply, SetupVerb};
use marina_engine::world::dialect::Profile;
use marina_engine::world::pool::{Kind, Memory};
use marina_engine::world::resident::Command;

use crate::commands::verbs::world::memories;
use crate::context::Caller;

/// A skill was written to be followed, so it ranks above a passing note.
const SKILL_IMPORTANCE: u8 = 8;
const LISTED_PROJECTS: usize = 200;

pub(crate) async fn handle(caller: &Arc<Caller>, verb: SetupVerb) -> Result<Reply, Refusal> {
    let (shared, name) = (&caller.shared, &caller.name);
    let workspaces =
        || SetupReply::Workspaces { roots: shared.config.roots.clone(), chosen: caller.chosen_root() };
    match verb {
        SetupVerb::Skills => Ok(MemoryReply::listing(&skills(caller, None).await?, 0).into()),
        SetupVerb::AddSkill { name, text } => {
            let pool = memories::project_pool(caller).await?;
            Ok(memories::remember(caller, &pool, Kind::Skill(name), text, SKILL_IMPORTANCE).await?.into())
        }
        SetupVerb::DeleteSkill { name: skill } => {
            let id = skills(caller, Some(&skill)).await?.pop().ok_or(PoolFault::UnknownSkill(skill))?.id;
            let pool = memories::project_pool(caller).await?;
            Ok(memories::act(caller, &pool, PoolAction::Forget(id)).await?.into())
        }
        SetupVerb::Workspaces => Ok(workspaces().into()),
        SetupVerb::Discover => {
            let (effects, roots) = (shared.effects.clone(), shared.config.roots.clone());
            let found =
                move || roots.iter().flat_map(|root| effects.discover(root)).take(LISTED_PROJECTS).collect();
            Ok(SetupReply::Discovered { projects: shared.services.blocking(found).await? }.into())
        }
        SetupVerb::UseWorkspace { path: given } => {
            caller.resident.execute(name, Command::ChooseRoot(locate(caller, given).await?)).await?;
            Ok(workspaces().into())
        }
        SetupVerb::Profile { profile: asked } => Ok(profile(caller, asked).into()),
        SetupVerb::UseProfile { profile: chosen } => {
            caller.resident.execute(name, Command::ChooseProfile(chosen)).await?;
            caller.view.lock().profile = None;
            Ok(profile(caller, None).into())
        }
        SetupVerb::Alias { name: Alias(word), verb } => {
            let verb = verb.map(|verb| verb.0.to_owned());
            caller.resident.execute(name, Command::Alias { word, verb }).await?;
            Ok(profile(caller, None).into())
        }
    }
}

async fn skills(caller: &Caller, named: Option<&Label>) -> Result<Vec<Memory>, Refusal> {
    let is_wanted =
        |memory: &&Memory| matches!(&memory.kind, Kind::Skill(own) if named.is_none_or(|name| name == own));
    let pool = memories::project_pool(caller).await?;
    Ok(pool.read(|pool| pool.memories().iter().filter(is_wanted).cloned().collect()))
}

/// Outside the roots every path gets one answer, so that nobody learns what exists there.
async fn locate(caller: &Caller, given: String) -> Result<String, Refusal> {
    let (config, effects) = (&caller.shared.config, caller.shared.effects.clone());
    let path = Path::new(&config.default_root).join(&given).to_string_lossy().into_owned();
    let is_plainly_inside =
        config.require_within_roots(&path).is_ok() && !path.split('/').any(|part| part == "..");
    match caller.shared.services.blocking(move || effects.locate(&path)).await? {
        Ok(real) if config.require_within_roots(&real).is_ok() => Ok(real),
        Err(why) if is_plainly_inside => Err(why),
        _ => Err(ResidentFault::OutsideRoots(given).into()),
    }
}

fn profile(caller: &Caller, asked: Option<Profile>) -> SetupReply {
    let dialect = caller.dialect();
    let profile = asked.unwrap_or(dialect.profile);
    let given = profile.aliases().iter().map(|&(word, verb)| (word.to_owned(), verb.to_owned()));
    let aliases = given.chain(dialect.aliases).collect();
    SetupReply::Profile { profile, is_in_use: profile == dialect.profile, aliases }
}
