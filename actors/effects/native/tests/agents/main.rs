//! The drivers against the real programs on a scripted model, and against shell scripts that misbehave.
#![cfg(test)]

mod bad_programs;
mod previews;
mod protocols;
mod real;
mod rig;
