//! What a candidate borrows from the live folder.
