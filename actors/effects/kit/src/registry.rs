//! Which names exist: those of `commands.json`, over the packaged ones.

use std::collections::BTreeMap;
use std::path::Path;

use marina_engine::isolation::kit::{Commands, Grants, KitName, Source};

use crate::files::{lock, read_text, replace};
use crate::{Error, Kits, Packaged};

const COMMANDS_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub enum Origin {
    Packaged(&'static Packaged),
    Registered(Source),
}

pub struct Listed {
    pub name: KitName,
    pub origin: Origin,
    /// What a job would get, or why there can be none.
    pub grants: Result<Grants, Error>,
}

impl Kits {
    pub fn origins(&self) -> Result<BTreeMap<KitName, Origin>, Error> {
        let packaged = self.packaged.iter().map(|kit| Ok((KitName::parse(kit.name)?, Origin::Packaged(kit))));
        let registered = self.commands()?.0.into_iter();
        packaged.chain(registered.map(|(name, source)| Ok((name, Origin::Registered(source))))).collect()
    }

    pub fn origin(&self, name: &KitName) -> Result<Origin, Error> {
        self.origins()?.remove(name).ok_or_else(|| Error::Unknown(name.clone()))
    }

    pub fn list(&self) -> Result<Vec<Listed>, Error> {
        let listed = |(name, origin)| {
            let grants = self.image(&name, &origin, &|_| true).map(|image| image.grants);
            Listed { name, origin, grants }
        };
        Ok(self.origins()?.into_iter().map(listed).collect())
    }

    /// The name is registered last, so a Kit that is refused leaves none.
    pub fn install(
        &self,
        name: &KitName,
        source: Source,
        project: &Path,
        progress: &mut dyn FnMut(&str),
    ) -> Result<Grants, Error> {
        let require_free = || match self.origins()?.contains_key(name) {
            true => Err(Error::Exists { name: name.clone(), commands: self.commands_file.clone() }),
            false => Ok(()),
        };
        require_free()?;
        let origin = Origin::Registered(source.clone());
        // A folder that holds Marina's home is never a job's project.
        self.require_unexposed(&origin, Some(project).filter(|project| !self.home.starts_with(project)))?;
        let grants = self.load(name, &origin, progress)?;
        let _lock = lock(&self.home)?;
        require_free()?;
        let mut commands = self.commands()?;
        commands.0.insert(name.clone(), source);
        replace(&self.commands_file, &commands.to_json()).map(|()| grants)
    }

    /// Forgets a Kit's name. Its image stays with the engine.
    pub fn remove(&self, name: &KitName) -> Result<(), Error> {
        let _lock = lock(&self.home)?;
        self.origin(name)?;
        let mut commands = self.commands()?;
        commands.0.remove(name).ok_or_else(|| Error::Packaged(name.clone()))?;
        replace(&self.commands_file, &commands.to_json())
    }

    /// A job that could write a Kit's source could give itself any host and any secret.
    pub(crate) fn require_unexposed(&self, origin: &Origin, project: Option<&Path>) -> Result<(), Error> {
        let Origin::Registered(Source::Directory(given)) = origin else { return Ok(()) };
        let given = Path::new(given);
        let real = given.canonicalize().map_err(Error::io("open", given))?;
        let guest_home = self.guest_home();
        let mut mounted =
            project.map(|path| ("project", path)).into_iter().chain([("guest home", &*guest_home)]);
        let overlaps =
            |mount: &Path| given.starts_with(mount) || real.starts_with(mount) || mount.starts_with(&real);
        mounted.find(|(_, mount)| overlaps(mount)).map_or(Ok(()), |(what, mount)| {
            let why = format!("it must be outside the {what}, {}, which jobs can write", mount.display());
            Err(Error::Source { path: given.to_owned(), why })
        })
    }

    fn commands(&self) -> Result<Commands, Error> {
        let path = self.commands_file.clone();
        Commands::parse(&read_text(&path, COMMANDS_BYTES)?).map_err(|fault| Error::Commands { path, fault })
    }
}
