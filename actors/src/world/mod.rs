//! Work among residents that spans several actors: getting in, mail, hiring, crews, memory and spending.

pub(crate) mod crews;
pub(crate) mod entry;
pub(crate) mod hiring;
pub(crate) mod mail;
pub(crate) mod memory;
pub(crate) mod spending;
