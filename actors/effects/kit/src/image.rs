//! From a Kit's origin to an image that is here, and what its descriptor grants.

use marina_engine::isolation::kit::{Descriptor, Grants, KitName, Source};
use marina_process::Cancel;
use serde_json::Value;

use crate::source::Sources;
use crate::{Error, Kits, Origin};

const ANNOTATION: &str = "vnd.docker.sandbox.kit.descriptor";

pub(crate) struct Image {
    pub(crate) id: String,
    pub(crate) entrypoint: Vec<String>,
    /// The arguments of a call that has none.
    pub(crate) command: Vec<String>,
    pub(crate) grants: Grants,
}

enum Content<'a> {
    Published(&'a str),
    Built(Sources),
}

impl Kits {
    /// The only place that pulls or builds, and only what is absent.
    pub fn load(
        &self,
        name: &KitName,
        origin: &Origin,
        progress: &mut dyn FnMut(&str),
    ) -> Result<Grants, Error> {
        let mut image = self.image(name, origin, &|_| true);
        if let Err(Error::NotLoaded(_)) = image {
            match origin.content()? {
                Content::Published(reference) => {
                    self.containers.fetch(reference, progress, &Cancel::default()).map_err(Error::Engine)?
                }
                Content::Built(sources) => {
                    sources.build(&self.containers.find().map_err(Error::Engine)?, self.limits, progress)?
                }
            }
            image = self.image(name, origin, &|_| true);
        }
        Ok(image?.grants)
    }

    pub(crate) fn image(
        &self,
        name: &KitName,
        origin: &Origin,
        has_secret: &dyn Fn(&str) -> bool,
    ) -> Result<Image, Error> {
        let (reference, own) = match origin.content()? {
            Content::Published(reference) => (reference.to_owned(), None),
            Content::Built(sources) => (sources.tag(), Some(sources.descriptor(has_secret, self.limits)?.1)),
        };
        let engine = self.containers.find().map_err(Error::Engine)?;
        let Ok(answer) = engine.ask(&["image", "inspect", &reference]) else {
            engine.ask(&["images", "--quiet"]).map_err(Error::Engine)?;
            return Err(Error::NotLoaded(name.clone()));
        };
        let facts = &serde_json::from_slice::<Value>(&answer).unwrap_or_default()[0];
        let unreadable =
            || Error::Engine(format!("Cannot read the answer of `{} image inspect`.", engine.program()));
        // Podman shows a manifest's annotations. Docker does only with the containerd store.
        let published = || {
            let text = facts["Annotations"][ANNOTATION].as_str();
            let text = text.or(facts["Descriptor"]["annotations"][ANNOTATION].as_str())?;
            Some(
                Descriptor::parse(text, has_secret, self.limits)
                    .map_err(|fault| Error::Descriptor { kit: reference.clone(), fault }),
            )
        };
        let words = |field| serde_json::from_value(facts["Config"][field].clone()).unwrap_or_default();
        Ok(Image {
            id: facts["Id"].as_str().ok_or_else(unreadable)?.to_owned(),
            entrypoint: words("Entrypoint"),
            command: words("Cmd"),
            grants: own.map(Ok).or_else(published).transpose()?.map(|found| found.grants).unwrap_or_default(),
        })
    }
}

impl Origin {
    fn content(&self) -> Result<Content<'_>, Error> {
        Ok(match self {
            Self::Packaged(kit) => Content::Built(Sources::packaged(kit)),
            Self::Registered(Source::Directory(path)) => Content::Built(Sources::read(path.as_ref())?),
            Self::Registered(Source::Image(reference)) => Content::Published(reference),
        })
    }
}
