//! A Kit's source: a descriptor, a Dockerfile and what that copies.
//!
//! It is read whole and built from a copy, so an image's tag names exactly the bytes that made it.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use marina_container::Engine;
use marina_engine::base::text::{decode, headline};
use marina_engine::isolation::kit::{Descriptor, Limits, Recipe};
use marina_process::Scratch;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::Error;

const MAX_FILES: usize = 4096;
const MAX_BYTES: u64 = 64 << 20;
const DESCRIPTOR_BYTES: usize = 512 << 10;
const BUILD_TIME: Duration = Duration::from_secs(3600);
const LINE_CHARS: usize = 300;

/// A source that is part of the program.
pub struct Packaged {
    pub name: &'static str,
    /// Each file's path with its text.
    pub files: &'static [(&'static str, &'static str)],
}

pub(crate) struct Sources {
    /// Where the source lies, for messages.
    place: PathBuf,
    files: BTreeMap<PathBuf, File>,
}

struct File {
    bytes: Vec<u8>,
    is_executable: bool,
}

impl Sources {
    pub(crate) fn packaged(kit: &Packaged) -> Self {
        let file = |text: &str| File { bytes: text.into(), is_executable: text.starts_with("#!") };
        Self {
            place: kit.name.into(),
            files: kit.files.iter().map(|(path, text)| (path.into(), file(text))).collect(),
        }
    }

    pub(crate) fn read(dir: &Path) -> Result<Self, Error> {
        let (mut sources, mut total_bytes) = (Self { place: dir.to_owned(), files: BTreeMap::new() }, 0);
        for entry in
            WalkDir::new(dir).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".git")
        {
            let found = entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())));
            let (metadata, path) = found.map_err(io::Error::from).map_err(Error::io("read", dir))?;
            let name = path.strip_prefix(dir).unwrap_or(&path).to_owned();
            if metadata.is_dir() {
                continue;
            }
            total_bytes += metadata.len();
            if !metadata.is_file() {
                return Err(sources.refused(format!("{} is a link or a special file", name.display())));
            } else if total_bytes > MAX_BYTES || sources.files.len() == MAX_FILES {
                return Err(
                    sources.refused(format!("it is over {MAX_FILES} files or {} MiB", MAX_BYTES >> 20))
                );
            }
            let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
            sources
                .files
                .insert(name, File { bytes, is_executable: metadata.permissions().mode() & 0o100 != 0 });
        }
        Ok(sources)
    }

    pub(crate) fn tag(&self) -> String {
        let mut hash = Sha256::new();
        for (path, File { bytes, is_executable }) in &self.files {
            hash.update(path.as_os_str().as_encoded_bytes());
            hash.update(format!("\0{is_executable} {}\0", bytes.len()));
            hash.update(bytes);
        }
        format!("localhost/marina-kit:{}", hex::encode(&hash.finalize()[..16]))
    }

    /// The descriptor, with its file's name. The Kit's instructions for its agent are read into it.
    pub(crate) fn descriptor(
        &self,
        has_secret: &dyn Fn(&str) -> bool,
        most: Limits,
    ) -> Result<(&Path, Descriptor), Error> {
        let (path, text) = self.descriptor_text()?;
        if text.len() > DESCRIPTOR_BYTES {
            return Err(self.refused(format!("{} is over {} KiB", path.display(), DESCRIPTOR_BYTES >> 10)));
        }
        let refused = |fault| Error::Descriptor { kit: self.place.join(path).display().to_string(), fault };
        let mut descriptor = Descriptor::parse(&text, has_secret, most).map_err(refused)?;
        if !is_yaml(path) {
            if descriptor.recipe != Recipe::Companion {
                return Err(self.refused(format!("{} is the recipe, and names another", path.display())));
            }
            descriptor.recipe = Recipe::File(path.display().to_string());
        }
        let context = &mut descriptor.grants.context;
        if let Some(file) = context.content_file.take_if(|file| !file.starts_with('/')) {
            context.content = Some(self.text(file.as_ref())?);
        }
        Ok((path, descriptor))
    }

    /// A descriptor is a YAML file, or a comment in a Dockerfile.
    fn descriptor_text(&self) -> Result<(&Path, String), Error> {
        let is_dockerfile = |path: &Path| path.to_string_lossy().to_lowercase().contains("dockerfile");
        let at_top = self.files.iter().filter(|(path, _)| path.components().count() == 1);
        let texts = at_top.filter_map(|(path, file)| {
            let text = match path {
                path if is_yaml(path) => decode(&file.bytes),
                path if is_dockerfile(path) => Descriptor::comment_in(&decode(&file.bytes))?,
                _ => return None,
            };
            Some((path.as_path(), text))
        });
        let mut found: Vec<_> = texts.collect();
        if found.len() > 1 {
            found.retain(|(_, text)| text.contains("schemaVersion"));
        }
        let needed = "it must hold one descriptor: a .yaml file with a schemaVersion, or a Dockerfile with a `# kit:` comment";
        found.pop().filter(|_| found.is_empty()).ok_or_else(|| self.refused(needed.to_owned()))
    }

    pub(crate) fn build(
        &self,
        engine: &Engine,
        most: Limits,
        progress: &mut dyn FnMut(&str),
    ) -> Result<(), Error> {
        let (path, descriptor) = self.descriptor(&|_| true, most)?;
        let recipe = self.recipe(path, &descriptor.recipe)?;
        let scratch =
            tempfile::TempDir::with_prefix("marina-kit-").and_then(|dir| Scratch::create(dir.keep()));
        let scratch = scratch.map_err(Error::system("make a temporary folder"))?;
        let (context, dockerfile) = (scratch.path().join("context"), scratch.path().join("Dockerfile"));
        self.lay_out(&context).and(fs::write(&dockerfile, recipe)).map_err(Error::io("write", &context))?;
        let arguments =
            descriptor.build_arguments.iter().map(|(name, value)| format!("--build-arg={name}={value}"));
        let build = engine.command().args(["build", "--force-rm", "--tag", &self.tag()]).args(arguments);
        let build = build.arg("--file").args([dockerfile, context]).time_limit(BUILD_TIME);
        let show = |chunk: &[u8]| {
            String::from_utf8_lossy(chunk).lines().for_each(|line| progress(&headline(line, LINE_CHARS)));
        };
        match build.run(show).map_err(|error| Error::Engine(error.to_string()))?.ending {
            ending if ending.success() => Ok(()),
            ending => Err(Error::Engine(format!("The build of {} {ending}.", self.place.display()))),
        }
    }

    fn recipe(&self, descriptor: &Path, recipe: &Recipe) -> Result<String, Error> {
        match recipe {
            Recipe::Inline(text) => Ok(text.clone()),
            Recipe::File(path) => self.text(path.as_ref()),
            Recipe::Companion => self.text(&descriptor.with_extension("dockerfile")),
        }
    }

    fn text(&self, wanted: &Path) -> Result<String, Error> {
        let wanted = wanted.strip_prefix(".").unwrap_or(wanted);
        let is_wanted = |path: &Path| path.as_os_str().eq_ignore_ascii_case(wanted);
        let file =
            self.files.get(wanted).or_else(|| Some(self.files.iter().find(|(path, _)| is_wanted(path))?.1));
        let file = file.ok_or_else(|| self.refused(format!("it has no {}", wanted.display())))?;
        Ok(decode(&file.bytes).replace("\r\n", "\n"))
    }

    /// Readable by all, since a job is not the user who owns its image's files.
    fn lay_out(&self, dir: &Path) -> io::Result<()> {
        for (name, file) in &self.files {
            let path = dir.join(name);
            fs::create_dir_all(path.parent().unwrap_or(dir))?;
            fs::write(&path, &file.bytes)?;
            let mode = if file.is_executable { 0o755 } else { 0o644 };
            fs::set_permissions(&path, Permissions::from_mode(mode))?;
            for parent in name.ancestors().skip(1) {
                fs::set_permissions(dir.join(parent), Permissions::from_mode(0o755))?;
            }
        }
        Ok(())
    }

    fn refused(&self, why: String) -> Error {
        Error::Source { path: self.place.clone(), why }
    }
}

fn is_yaml(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    ending == "yaml" || ending == "yml"
}
