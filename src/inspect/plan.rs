//! What `check` says of this subsystem's files.

use std::fmt;

use super::{Options, Report};
use crate::Result;

/// What the file is. It displays as one line.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
pub enum Description {}

impl fmt::Display for Description {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

pub(super) fn recognizes(_: &[u8]) -> bool {
    false
}

pub(super) fn check(_: &[u8], _: &Options) -> Result<Report> {
    unreachable!()
}
