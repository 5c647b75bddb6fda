//! The command line, as its users see it.
#![cfg(unix)]

mod conform;
mod corpus;
mod damage;
mod docs;
mod files;
mod gate;
mod messages;
mod options;
mod report;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
