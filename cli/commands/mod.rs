//! One module for each thing that the program can be started to do.

pub(crate) mod attest;
pub(crate) mod bridge;
pub(crate) mod check;
pub(crate) mod demo;
pub(crate) mod gc;
pub(crate) mod init;
pub(crate) mod journal;
pub(crate) mod kit;
mod lines;
pub(crate) mod manual;
pub(crate) mod one_shot;
pub(crate) mod remote_checker;
pub(crate) mod serve;
pub(crate) mod shot;
pub(crate) mod talk;
