//! Taking pictures of pages, and keeping them as evidence.

use std::sync::Arc;

use marina_engine::agents::transcript::Image;
use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::container::Placement;
use marina_engine::project::shot::{Batch, Picture, Taken};
use marina_engine::project::source::{ContentHash, FileDigest};
use marina_engine::session::{
    Artifact, Body, Command, Draft, EffectOutcome, Export, Intent, Kind, Reference,
};
use marina_engine::verb::Shot;

use crate::context::{Permit, Scope};

pub(crate) async fn shoot(scope: &Scope, batch: Batch) -> Result<(Vec<Shot>, Vec<Taken>), Refusal> {
    if scope.placement != Placement::Host {
        let why = "A page's scripts would run on this machine, and this session runs nothing here. \
                   In a sandbox, use `code service screenshot`.";
        return Err(Refusal::Declined(why.to_owned()));
    }
    let intent = Intent::Shoot(batch.pages.iter().map(ToString::to_string).collect());
    let effect = |permit: Arc<Permit>| async move {
        let cancel = permit.cancel.clone();
        let (taken, mut shots) =
            (scope.in_folder(move |folder| folder.shoot(&batch, &cancel)).await?, Vec::new());
        for one in &taken {
            shots.push(keep(scope, one.clone()).await?);
        }
        Ok((EffectOutcome::Done, (shots, taken)))
    };
    scope.perform(intent, effect).await
}

async fn keep(scope: &Scope, (page, picture): Taken) -> Result<Shot, Refusal> {
    let Picture { png, path, notes } = match picture {
        Ok(picture) => picture,
        Err(why) => return Ok(Shot { page, error: Some(why), ..Default::default() }),
    };
    let (shared, bytes) = (scope.shared(), png.len() as u64);
    let (id, store) = (shared.new_artifact_id(Kind::Screenshot), shared.store.clone());
    let blob = shared.services.blocking(move || store.put_blob(&png)).await??;
    let title = format!("a picture of {page}");
    let body = Body::Export { kind: Export::Screenshot, title, blob: blob.clone(), bytes };
    scope.execute(Command::Record(Draft { id: id.clone(), body })).await?;
    Ok(Shot { page, id: Some(id), sha256: Some(blob), path: Some(path), notes, error: None })
}

/// The session's screenshot that has this id, if any.
pub(crate) async fn recall(scope: &Scope, given: &str) -> Result<Option<(Image, FileDigest)>, Refusal> {
    let found = scope.find_artifact(&Reference::Named(given.to_owned()), Some(Kind::Screenshot));
    let Ok(Artifact { id, body: Body::Export { blob, bytes, .. }, .. }) = found else { return Ok(None) };
    if bytes > marina_engine::base::limits::IMAGE_BYTES {
        let why = format!("{id} is too large for a model. Take it again with `--scale 1`.");
        return Err(Refusal::Declined(why));
    }
    let digest = FileDigest { path: id.0, bytes, sha256: ContentHash(blob.0.clone()) };
    let store = scope.shared().store.clone();
    let png = scope.shared().services.blocking(move || store.blob(&blob)).await??;
    Ok(Some((Image { media_type: "image/png", bytes: png }, digest)))
}
