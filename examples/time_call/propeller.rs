//! The calls of `propeller`.

use std::fs;
use std::time::Duration;

use profseal::propeller::{Binary, Matcher, Profile, Recording};

use crate::{Result, time};

pub fn run(call: &[&str]) -> Result<Duration> {
    let [call, paths @ ..] = call else { return Err("no call".into()) };
    let files = paths.iter().map(fs::read).collect::<std::io::Result<Vec<_>>>()?;
    match (*call, &files[..]) {
        ("Profile::read", [profile]) => time(|| Profile::read(profile)),
        ("Binary::open", [binary]) => time(|| Binary::open(binary)),
        ("Recording::read", [recording]) => time(|| Recording::read(&recording[..])),
        ("Matcher::run", [profile, binary]) => {
            let (stale, binary) = (Profile::read(profile)?, Binary::open(binary)?);
            time(|| Matcher::new(&binary).run(&stale))
        }
        _ => Err("no such call".into()),
    }
}
