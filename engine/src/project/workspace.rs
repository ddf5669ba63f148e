//! What the sessions of one folder share: its recipes, its rules, its candidates and its single verification slot.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::ArtifactId;
use crate::base::limits;
use crate::base::refusal::{CheckFault, FenceFault, Refusal};
use crate::project::recipe::{DEFAULT, DETECTED, Recipe};
use crate::project::rules::Rule;
use crate::project::source::Candidate;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    recipes: BTreeMap<String, Recipe>,
    rules: Vec<Rule>,
    /// The digest of the hooks that the owner trusts.
    trusted_hooks: String,
    verifying: Option<ArtifactId>,
    by_products: BTreeSet<String>,
    /// Oldest first, each with whether a submission cites it.
    candidates: Vec<(Candidate, bool)>,
}

#[derive(Debug)]
pub enum Command {
    SaveRecipe {
        name: String,
        recipe: Recipe,
    },
    DeleteRecipe(String),
    Admit(ArtifactId),
    /// Frees the slot, after a verification or after a crash.
    Release,
    /// Files that appeared while checks ran.
    NoteByProducts(Vec<String>),
    KeepCandidate(Candidate),
    /// By its ref, as is the next.
    CiteCandidate(String),
    RetireCandidate(String),
    AddRule(Rule),
    /// By its place in the list, from 1.
    RemoveRule(usize),
    TrustHooks(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    RecipeSaved { name: String, recipe: Recipe },
    RecipeDeleted(String),
    VerificationAdmitted(ArtifactId),
    VerificationReleased(ArtifactId),
    ByProductsNoted(Vec<String>),
    CandidateKept(Candidate),
    CandidateCited(String),
    CandidateRetired(String),
    RuleAdded(Rule),
    RuleRemoved(Rule),
    HooksTrusted(String),
}

impl Workspace {
    pub fn recipes(&self) -> &BTreeMap<String, Recipe> {
        &self.recipes
    }

    /// Oldest first.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn trusted_hooks(&self) -> &str {
        &self.trusted_hooks
    }

    /// What `code verify` runs: the saved default, or else the detected chain.
    pub(crate) fn default_recipe(&self) -> Recipe {
        self.recipes.get(DEFAULT).cloned().unwrap_or_else(Recipe::detected)
    }

    pub fn recipe(&self, name: &str) -> Result<Recipe, Refusal> {
        match name {
            DEFAULT => Ok(self.default_recipe()),
            DETECTED => Ok(Recipe::detected()),
            _ => self
                .recipes
                .get(name)
                .cloned()
                .ok_or_else(|| CheckFault::UnknownRecipe(name.to_owned()).into()),
        }
    }

    /// The candidates to retire: past the limit, the oldest that nothing cites. The two newest stay
    /// however many are cited, since they may be a verification's candidate and its successor.
    pub fn surplus_candidates(&self) -> Vec<Candidate> {
        let surplus = self.candidates.len().saturating_sub(limits::RETAINED_CANDIDATES);
        let uncited =
            self.candidates.iter().take(self.candidates.len().saturating_sub(2)).filter(|(_, cited)| !cited);
        uncited.take(surplus).map(|(candidate, _)| candidate.clone()).collect()
    }

    pub fn verifying(&self) -> Option<&ArtifactId> {
        self.verifying.as_ref()
    }

    /// Files that first appeared while checks ran. They are no work of an attempt's.
    pub fn by_products(&self) -> &BTreeSet<String> {
        &self.by_products
    }
}

impl Aggregate for Workspace {
    const KIND: &'static str = "workspace";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::SaveRecipe { name, recipe } => {
                if self.recipes.len() >= limits::RECIPES_PER_WORKSPACE && !self.recipes.contains_key(&name) {
                    return Err(CheckFault::TooManyRecipes.into());
                }
                Ok(vec![Event::RecipeSaved { name, recipe }])
            }
            Command::DeleteRecipe(name) if self.recipes.contains_key(&name) => {
                Ok(vec![Event::RecipeDeleted(name)])
            }
            Command::DeleteRecipe(name) => Err(CheckFault::UnknownRecipe(name).into()),
            Command::AddRule(rule) if self.rules.contains(&rule) => Ok(vec![]),
            Command::AddRule(rule) => {
                Refusal::unless_room(self.rules.len(), limits::RULES_PER_WORKSPACE, "rules in this folder")?;
                let refusal =
                    if let Rule::Host(host) = &rule { Some(Rule::RefusedHost(host.clone())) } else { None };
                let replaced = refusal.filter(|old| self.rules.contains(old)).map(Event::RuleRemoved);
                Ok(replaced.into_iter().chain([Event::RuleAdded(rule)]).collect())
            }
            Command::RemoveRule(number) => {
                let rule = self.rules.get(number.wrapping_sub(1)).ok_or(FenceFault::UnknownRule(number))?;
                Ok(vec![Event::RuleRemoved(rule.clone())])
            }
            Command::TrustHooks(digest) => Ok(vec![Event::HooksTrusted(digest)]),
            Command::Admit(id) => match &self.verifying {
                Some(running) => Err(CheckFault::Running(running.clone()).into()),
                None => Ok(vec![Event::VerificationAdmitted(id)]),
            },
            Command::Release => Ok(self.verifying.iter().cloned().map(Event::VerificationReleased).collect()),
            Command::KeepCandidate(candidate) => Ok(vec![Event::CandidateKept(candidate)]),
            Command::CiteCandidate(reference) => {
                let is_new = self.candidates.iter().any(|(own, cited)| own.reference == reference && !cited);
                Ok(if is_new { vec![Event::CandidateCited(reference)] } else { vec![] })
            }
            Command::RetireCandidate(reference) => Ok(vec![Event::CandidateRetired(reference)]),
            Command::NoteByProducts(mut paths) => {
                paths.retain(|path| !self.by_products.contains(path));
                paths.truncate(limits::BY_PRODUCTS_PER_WORKSPACE.saturating_sub(self.by_products.len()));
                Ok(if paths.is_empty() { vec![] } else { vec![Event::ByProductsNoted(paths)] })
            }
        }
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        match event {
            Event::RecipeSaved { name, recipe } => {
                self.recipes.insert(name.clone(), recipe.clone());
            }
            Event::RecipeDeleted(name) => {
                self.recipes.remove(name);
            }
            Event::HooksTrusted(digest) => self.trusted_hooks.clone_from(digest),
            Event::RuleAdded(rule) => self.rules.push(rule.clone()),
            Event::RuleRemoved(rule) => self.rules.retain(|own| own != rule),
            Event::VerificationAdmitted(id) => self.verifying = Some(id.clone()),
            Event::VerificationReleased(_) => self.verifying = None,
            Event::CandidateKept(candidate) => self.candidates.push((candidate.clone(), false)),
            Event::CandidateCited(reference) => {
                self.candidates
                    .iter_mut()
                    .for_each(|(candidate, cited)| *cited |= candidate.reference == *reference);
            }
            Event::CandidateRetired(reference) => {
                self.candidates.retain(|(candidate, _)| candidate.reference != *reference)
            }
            Event::ByProductsNoted(paths) => self.by_products.extend(paths.iter().cloned()),
        }
    }

    fn open_work(&self) -> usize {
        self.verifying.iter().len()
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::VerificationAdmitted(_) => 1,
            Self::VerificationReleased(_) => -1,
            _ => 0,
        }
    }
}
