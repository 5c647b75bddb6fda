//! The files that the commands for propeller name.

use crate::support::Scratch;

pub fn prepare(_scratch: &Scratch) -> Option<()> {
    Some(())
}
