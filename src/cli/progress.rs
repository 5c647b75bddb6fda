//! A line on the terminal that shows a long command to be alive. A quick one shows nothing.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

/// Set only if standard error is a terminal.
static BAR: OnceLock<ProgressBar> = OnceLock::new();

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are fixed").progress_chars("=> ")
}

pub fn start(command: String) {
    if !io::stderr().is_terminal() {
        return;
    }
    let spinner = style("{spinner} {prefix}, {elapsed}");
    let bar = BAR.get_or_init(|| ProgressBar::hidden().with_style(spinner).with_prefix(command));
    let _without_a_thread_nothing_shows = thread::Builder::new().spawn(|| {
        thread::sleep(QUIET_FOR);
        bar.set_draw_target(ProgressDrawTarget::stderr());
        while !bar.is_finished() {
            bar.tick();
            thread::sleep(TICK);
        }
    });
}

/// Says that the work is `total` of these `things`, which [`advance`] then counts.
pub fn count(total: usize, things: &'static str) {
    if let Some(bar) = BAR.get().filter(|_| total > 1) {
        bar.set_length(total as u64);
        bar.set_message(things);
        bar.set_style(style("{spinner} {prefix} [{bar:24}] {human_pos} of {human_len} {msg}, {elapsed}"));
    }
}

pub fn advance() {
    BAR.get().inspect(|bar| bar.inc(1));
}

/// Takes the line away while `print` runs.
pub fn aside(print: impl FnOnce()) {
    match BAR.get() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

/// Takes the line away for good, before a result, a pager or the user gets the terminal.
pub fn end() {
    BAR.get().inspect(|bar| bar.finish_and_clear());
}
