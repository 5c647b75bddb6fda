//! The calls of `plan`.

use std::time::Duration;

use crate::Result;

pub fn run(_call: &[&str]) -> Result<Duration> {
    Err("no such call".into())
}
