use crate::error::Error;
use crate::launch::Launch;

pub(crate) async fn run(_: Launch) -> Result<u8, Error> {
    Ok(1)
}
