//! Getting in: new residents, and tokens that each login replaces. They are stored only as hashes.

use std::collections::BTreeSet;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::{Refusal, ResidentFault};
use marina_engine::world;
use marina_engine::world::dashboard::{self, Dashboard};
use marina_engine::world::resident::{Command, Principal, Resident, TokenHash};
use sha2::{Digest, Sha256};

use crate::context::Shared;
use crate::runtime::config::OWNER;

const PASS_MARK: &str = ".view.";

pub enum Entry {
    /// Whoever passes this vouches that it is the owner.
    Owner,
    /// Refused for any name that exists.
    New {
        name: String,
        is_person: bool,
    },
    /// A new agent, or one that has visited before. Whoever passes this vouches that the owner has sent it.
    Program(String),
    Token(String),
}

/// Who it is, and their next token.
pub(crate) async fn enter(shared: &Shared, entry: Entry) -> Result<(Name, String), Refusal> {
    match entry {
        Entry::Owner => {
            let name = owner(shared).await?;
            reissue(shared, &name, &name).await.map(|token| (name, token))
        }
        Entry::New { name, is_person } => {
            let principal = if is_person { Principal::Person } else { Principal::Visitor };
            welcome(shared, &Name::system(), name, principal, BTreeSet::new()).await
        }
        Entry::Program(given) => match shared.world().await?.read(|world| world.resolve(&given)) {
            Ok(name) if shared.resident(&name).await.is_ok_and(|own| own.read(is_visitor)) => {
                reissue(shared, &owner(shared).await?, &name).await.map(|token| (name, token))
            }
            _ => welcome(shared, &Name::system(), given, Principal::Visitor, BTreeSet::new()).await,
        },
        Entry::Token(spent) => {
            let given = spent.split_once('.').ok_or(ResidentFault::BadToken)?.0;
            let name = shared.world().await?.read(|world| world.resolve(given));
            let name = name.map_err(|_| ResidentFault::BadToken)?;
            if let Some(shown) = pass_of(&spent) {
                let next = mint_pass(shared, &name);
                let enter = dashboard::Command::Enter { shown, next: hash(&next) };
                let exchange = shared.actors.get::<Dashboard>(&name.0).await?.execute(&name, enter).await?;
                return Ok((name, if exchange.is_empty() { spent } else { next }));
            }
            let next = mint(shared, &name);
            let rotate = Command::RotateToken { spent: hash(&spent), next: hash(&next) };
            shared.resident(&name).await?.execute(&name, rotate).await?;
            Ok((name, next))
        }
    }
}

fn is_visitor(resident: &Resident) -> bool {
    resident.principal() == Some(&Principal::Visitor)
}

/// The owner arrives the first time that it is asked for.
pub(crate) async fn owner(shared: &Shared) -> Result<Name, Refusal> {
    let name = Name(OWNER.to_owned());
    let resident = shared.actors.get::<Resident>(OWNER).await?;
    if resident.read(|resident| resident.principal().is_none()) {
        match settle(shared, &Name::system(), &name, Principal::Person, [Gate::Operate].into(), None).await {
            Ok(()) | Err(Refusal::Resident(ResidentFault::NeedsToken(_))) => {}
            Err(why) => return Err(why),
        }
    }
    Ok(name)
}

/// Admits an agent of the owner's. A guest may read, change and check the project, and as an agent it approves
/// nothing. A person's name is refused.
pub(crate) async fn guest(shared: &Shared, given: &str) -> Result<Name, Refusal> {
    let name = claimable(shared, given.to_owned()).await?;
    let is_known = shared.world().await?.read(|world| world.resolve(given).is_ok());
    let principal =
        if is_known { shared.resident(&name).await?.read(|own| own.principal().cloned()) } else { None };
    match principal {
        None => {
            let (by, gates) = (owner(shared).await?, [Gate::Read, Gate::Exec].into());
            settle(shared, &by, &name, Principal::Visitor, gates, None).await.map(|()| name)
        }
        Some(Principal::Visitor) => Ok(name),
        Some(_) if shared.processes.of(&name).is_ok() => Ok(name),
        Some(_) => Err(ResidentFault::NameTaken(name).into()),
    }
}

/// A new resident with no standing, and its first token.
pub(crate) async fn welcome(
    shared: &Shared,
    by: &Name,
    given: String,
    principal: Principal,
    gates: BTreeSet<Gate>,
) -> Result<(Name, String), Refusal> {
    let name = claimable(shared, given).await?;
    let token = mint(shared, &name);
    settle(shared, by, &name, principal, gates, Some(hash(&token))).await?;
    Ok((name, token))
}

/// The name in the letter case that it first had. The owner's is taken even before the owner has come.
pub(crate) async fn claimable(shared: &Shared, given: String) -> Result<Name, Refusal> {
    if given.eq_ignore_ascii_case(OWNER) {
        return Err(ResidentFault::NeedsToken(Name(OWNER.to_owned())).into());
    }
    Ok(shared.world().await?.read(|world| world.resolve(&given)).unwrap_or(Name(given)))
}

/// A crash between the steps leaves a name with nobody behind it, which the next arrival may have.
pub(crate) async fn settle(
    shared: &Shared,
    by: &Name,
    name: &Name,
    principal: Principal,
    gates: BTreeSet<Gate>,
    token: Option<TokenHash>,
) -> Result<(), Refusal> {
    let world = shared.world().await?;
    if let Err(why) = world.execute(by, world::Command::TakeName(name.clone())).await
        && !(matches!(why, Refusal::Resident(ResidentFault::NameTaken(_)))
            && world.read(|world| world.resolve(&name.0)).as_ref() == Ok(name))
    {
        return Err(why);
    }
    let arrive = Command::Arrive { name: name.clone(), principal, gates, token };
    shared.resident(name).await?.record(by, arrive).await
}

/// A new token, which ends the one before.
pub(crate) async fn reissue(shared: &Shared, by: &Name, name: &Name) -> Result<String, Refusal> {
    let token = mint(shared, name);
    shared.resident(name).await?.execute(by, Command::IssueToken(hash(&token))).await?;
    Ok(token)
}

/// The credential in a link to `name`'s dashboard.
pub(crate) async fn issue_link(shared: &Shared, name: &Name) -> Result<String, Refusal> {
    let pass = mint_pass(shared, name);
    let dashboard = shared.actors.get::<Dashboard>(&name.0).await?;
    dashboard.execute(name, dashboard::Command::IssueLink(hash(&pass))).await.map(|_| pass)
}

/// Revokes one view of `name`'s, or with `None` all, and says how many.
pub(crate) async fn close_views(
    shared: &Shared,
    by: &Name,
    name: &Name,
    which: Option<TokenHash>,
) -> Result<usize, Refusal> {
    let dashboard = shared.actors.get::<Dashboard>(&name.0).await?;
    let ended = dashboard.execute(by, dashboard::Command::Close(which.clone())).await?;
    shared.audience.evict(name, |pass| pass.is_some() && (which.is_none() || pass == which.as_ref()));
    Ok(ended.len())
}

/// What names a token, if it is a dashboard's.
pub(crate) fn pass_of(token: &str) -> Option<TokenHash> {
    token.contains(PASS_MARK).then(|| hash(token))
}

fn mint_pass(shared: &Shared, name: &Name) -> String {
    format!("{name}{PASS_MARK}{}", shared.ids.secret())
}

/// A new token, which starts with its resident's name, so that no index of tokens is needed.
fn mint(shared: &Shared, name: &Name) -> String {
    format!("{name}.{}", shared.ids.secret())
}

pub(crate) fn hash(token: &str) -> TokenHash {
    TokenHash(hex::encode(Sha256::digest(token)))
}
