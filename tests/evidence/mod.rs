//! The verdict, on projects as people lay them out and on the shortcuts that a coder may take.

mod borrowing;
mod contracts;
mod failures;
mod projects;
mod proof;
mod shop;
