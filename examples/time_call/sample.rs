//! The calls on sample profiles.

use std::num::NonZeroU64;
use std::time::Duration;
use std::{fs, io};

use profseal::sample::{Merger, ModuleOptions, Profile, Reader, WriteOptions};
use profseal::{Input, inspect};

use crate::{Result, time};

fn read(path: &str) -> profseal::Result<Profile> {
    Profile::read(&Input::open(path)?)
}

pub fn run(call: &[&str]) -> Result<Duration> {
    match *call {
        ["read", path] => time(|| read(path)),
        ["check", path] => time(|| Ok(inspect::check(&Input::open(path)?))),
        ["write", path] => {
            let profile = read(path)?;
            time(|| profile.write(&mut io::sink(), &WriteOptions::default()))
        }
        ["merge", ref paths @ ..] => time(|| {
            let mut merger = Merger::default();
            paths.iter().try_for_each(|&path| merger.add(path, read(path)?, NonZeroU64::MIN))?;
            Ok(merger.finish())
        }),
        ["load-module", path, names, expected] => {
            let (names, expected) = (fs::read_to_string(names)?, expected.parse::<usize>()?);
            time(|| {
                let input = Input::open(path)?;
                let found =
                    Reader::open(&input)?.load_module(names.lines(), &ModuleOptions::default())?.len();
                assert_eq!(found, expected);
                Ok(input)
            })
        }
        _ => Err("expected read|check|write FILE, merge FILE... or load-module FILE NAMES COUNT".into()),
    }
}
