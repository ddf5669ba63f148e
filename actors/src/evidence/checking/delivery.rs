//! A manifest's checks, on its files alone in a clean directory.

use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::delivery::Manifest;
use marina_engine::evidence::subject::{CheckedDelivery, Subject};
use marina_engine::evidence::verification::Command;
use marina_engine::project::source::FileDigest;

use super::CheckRunner;
use super::request::OpenVerification;
use crate::context::Scope;

/// A manifest, with the digest of the bytes that it was read from.
pub(crate) struct Delivery {
    pub(crate) manifest: Manifest,
    digest: FileDigest,
}

impl Delivery {
    pub(crate) async fn read(scope: &Scope, path: String) -> Result<Self, Refusal> {
        let (text, digest) =
            scope.in_folder(move |folder| folder.files().read_whole(&path, limits::MANIFEST_BYTES)).await?;
        let manifest = Manifest::parse(&digest.path, &text)?;
        scope.shared().services.codec.require_no_secret(&manifest.checks.to_string())?;
        Ok(Self { manifest, digest })
    }
}

pub(super) async fn check(
    request: &OpenVerification,
    Delivery { manifest, digest }: Delivery,
) -> Result<(), Refusal> {
    let (scope, paths) = (request.scope(), manifest.files.clone());
    let turn = scope.workspace_turn().await?;
    let (site, copied) = scope.in_folder(move |folder| folder.sites().copy_files(&paths)).await?;
    drop(turn);

    let runner = CheckRunner { permit: &request.permit, site };
    let digests = [digest].into_iter().chain(copied.clone()).collect();
    let mut checked = CheckedDelivery { manifest, digests, changed: Vec::new() };
    request.record(Command::Identify(Subject::Delivery(Box::new(checked.clone())))).await?;
    request.run_checks(&runner, &[], async { Ok(Default::default()) }).await?;
    checked.changed = runner.call(move |site, _| site.altered(&copied)).await?;
    request.record(Command::Identify(Subject::Delivery(Box::new(checked)))).await
}
