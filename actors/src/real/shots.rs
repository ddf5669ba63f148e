//! Pictures of pages, with copies of the latest where a person can open them.

use std::path::PathBuf;
use std::{fs, io};

use marina_browser::Rendered;
use marina_engine::base::refusal::Refusal;
use marina_engine::project::shot::{Batch, Picture, Taken};
use sha2::{Digest, Sha256};

use crate::runtime::seams::{Cancel, Folder};

const SERVED_BYTES: u64 = 32 << 20;
/// The journal has them all.
const KEPT_COPIES: usize = 100;

#[derive(Clone)]
pub(super) struct Camera {
    pub(super) chrome: Option<String>,
    pub(super) copies: PathBuf,
}

impl Camera {
    pub(super) fn shoot(
        &self,
        folder: &dyn Folder,
        batch: &Batch,
        cancel: &Cancel,
    ) -> Result<Vec<Taken>, Refusal> {
        let files = |path: &str| {
            let (bytes, digest) =
                folder.files().read_bytes(path, SERVED_BYTES).map_err(|why| why.to_string())?;
            Ok((bytes, digest.path))
        };
        let rendered = marina_browser::shoot(self.chrome.as_deref(), batch, &files, cancel)
            .map_err(Refusal::Declined)?;
        let keep = |rendered: Result<Rendered, String>| {
            let Rendered { png, notes } = rendered?;
            let path = self.copy(&png).map_err(|cause| format!("The picture cannot be saved: {cause}"))?;
            Ok(Picture { png, path: path.display().to_string(), notes })
        };
        Ok(batch.pages.iter().map(ToString::to_string).zip(rendered.into_iter().map(keep)).collect())
    }

    fn copy(&self, png: &[u8]) -> io::Result<PathBuf> {
        marina_process::make_room(&self.copies, KEPT_COPIES)?;
        let path = self.copies.join(format!("{}.png", hex::encode(&Sha256::digest(png)[..8])));
        fs::write(&path, png).map(|()| path)
    }
}
