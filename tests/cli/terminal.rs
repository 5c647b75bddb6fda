//! Colour, progress, completions and man pages.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::process::{Child, Stdio};
use std::ptr::null_mut;

use crate::messages::PROFILE;
use crate::support::{Scratch, stdout_of};

const RED: &str = "\x1b[31m";

#[allow(unsafe_code)]
fn open_terminal() -> (File, File) {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: openpty fills in two new descriptors, which the files then own.
    let ends = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null_mut(), null_mut()), 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    // Unlike these, their copies are not inherited by children.
    (ends.0.try_clone().unwrap(), ends.1.try_clone().unwrap())
}

/// Starts `profseal` with a terminal as its standard error, and returns the terminal's other end.
fn on_terminal(scratch: &Scratch, arguments: &str, variables: &[(&str, &str)]) -> (Child, File) {
    let (screen, terminal) = open_terminal();
    let mut command = scratch.profseal(arguments);
    command.env_clear().env("TERM", "xterm").envs(variables.iter().copied());
    command.stdin(Stdio::piped()).stderr(terminal);
    (command.spawn().unwrap(), screen)
}

/// What the terminal is sent, up to `text` or to the program's end.
fn shown_until(screen: &mut File, text: &str) -> String {
    let (mut shown, mut byte) = (Vec::new(), [0]);
    while !shown.ends_with(text.as_bytes()) && screen.read_exact(&mut byte).is_ok() {
        shown.extend(byte);
    }
    String::from_utf8(shown).unwrap()
}

#[test]
fn an_error_is_red_only_on_a_terminal_and_without_no_color() {
    let scratch = Scratch::new();
    let shown = |variables| {
        let (mut child, mut screen) = on_terminal(&scratch, "show absent", variables);
        let shown = shown_until(&mut screen, "absent");
        child.wait().unwrap();
        shown
    };
    assert!(shown(&[]).contains(&format!("{RED}error[io]")));
    assert!(shown(&[("NO_COLOR", "1")]).ends_with("error[io]: absent"));
    assert!(scratch.expect(2, "show absent").starts_with("error[io]: absent"));
}

#[test]
fn a_merge_that_waits_shows_how_far_it_is_and_then_clears_the_line() {
    let scratch = Scratch::new();
    scratch.write("first", PROFILE);
    let (mut child, mut screen) = on_terminal(&scratch, "merge first - -o out", &[]);
    assert!(shown_until(&mut screen, ", ").contains("] 1 of 2 inputs"));
    child.stdin.take().unwrap().write_all(PROFILE.as_bytes()).unwrap();
    let rest = shown_until(&mut screen, "\0");
    assert!(child.wait().unwrap().success() && rest.ends_with("\x1b[2K"), "{rest:?}");
}

#[test]
fn bash_completes_commands_and_options() {
    let scratch = Scratch::new();
    scratch.write("script", stdout_of(&mut scratch.profseal("completions bash")));
    let complete = |line: &str| {
        let call = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _profseal profseal "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}""#;
        let script = format!("source ./script; COMP_WORDS=({line}); {call}; echo ${{COMPREPLY[*]}}");
        String::from_utf8(stdout_of(&mut scratch.command("bash", ["-c", &script]))).unwrap()
    };
    assert_eq!(complete("profseal prop"), "propeller\n");
    assert_eq!(complete("profseal propeller match --old-b"), "--old-binary\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(scratch.expect(0, &format!("completions {shell}")).contains("min-match"));
    }
}

#[test]
fn each_command_has_a_man_page_with_its_examples() {
    let scratch = Scratch::new();
    scratch.expect(0, "man -o man1");
    assert_eq!(scratch.text("man1/profseal.1"), scratch.expect(0, "man"));
    assert!(scratch.text("man1/profseal.1").contains(r"profseal\-check(1)"));
    let page = scratch.text("man1/profseal-propeller-match.1");
    assert!(page.contains(r"\-\-old\-binary") && page.contains("Example"), "{page}");
    assert!(fs::read_dir(scratch.path("man1")).unwrap().count() > 20);
}
