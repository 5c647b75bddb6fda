//! The commands in the docs and in `--help`, run as a user would type them.

mod harness;
mod plan;
mod propeller;
mod sample;
mod session;
mod sources;
#[path = "../support/mod.rs"]
mod support;

use libtest_mimic::{Arguments, Trial};

use self::support::Scratch;

/// Makes the files that commands name. `None` if a tool is missing.
type Fixture = fn(&Scratch) -> Option<()>;

/// `topic` is a page's path or a command's words.
fn fixtures(topic: &str) -> &'static [Fixture] {
    let is_about = |words: &[&str]| words.iter().any(|word| topic.contains(word));
    if topic == "README.md" || topic == "profseal" {
        &[sample::prepare, propeller::prepare]
    } else if is_about(&["propeller"]) {
        &[propeller::prepare]
    } else if is_about(&["plan"]) {
        &[plan::prepare]
    } else if is_about(&["conform", "corpus", "gate", "testing"]) {
        &[harness::prepare]
    } else {
        &[sample::prepare]
    }
}

fn main() {
    let topics = sources::pages().into_iter().chain(sources::help_examples("profseal"));
    let trials = topics.map(|(topic, steps)| {
        Trial::test(topic.clone(), move || {
            let scratch = session::checkout();
            if fixtures(&topic).iter().all(|prepare| prepare(&scratch).is_some()) {
                session::run(&scratch, &steps);
            }
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
