//! Standard error: in colour on a terminal, unless `NO_COLOR` is set.

use std::fmt::Display;
use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use clap::builder::styling::{AnsiColor, Style};
use profseal::{Diagnostic, Finding, Place, Severity};

use super::progress;

const LABEL: Style = AnsiColor::Cyan.on_default().bold();

pub fn tell(text: impl Display) {
    // There is nowhere left to say that standard error is closed.
    progress::aside(|| _ = anstream::stderr().write_all(text.to_string().as_bytes()));
}

pub fn note(message: impl Display) {
    tell(format_args!("{LABEL}note{LABEL:#}: {message}\n"));
}

pub fn warn(warnings: impl IntoIterator<Item = Diagnostic>) {
    warnings.into_iter().for_each(|warning| report(&warning.warning()));
}

pub fn report(finding: &Finding) {
    report_in(finding, &[]);
}

/// [`report`], with the line of `text` that the finding is about.
pub fn report_in(Finding { severity, diagnostic }: &Finding, text: &[u8]) {
    let (colour, level) = match severity {
        Severity::Error => (AnsiColor::Red, Level::ERROR),
        Severity::Warning => (AnsiColor::Yellow, Level::WARNING),
    };
    let (style, code) = (colour.on_default().bold(), diagnostic.code());
    let excerpt = excerpt(diagnostic, text, level).unwrap_or_default();
    let help = diagnostic.help().map(|help| format!("  {LABEL}help{LABEL:#}: {help}\n")).unwrap_or_default();
    tell(format_args!("{style}{severity}[{code}]{style:#}: {diagnostic}\n{excerpt}{help}"));
}

fn excerpt(diagnostic: &Diagnostic, text: &[u8], level: Level) -> Option<String> {
    const LONGEST_LINE: usize = 4096;
    let Place::Text { line, column } = diagnostic.place()? else { return None };
    let source = profseal::without_byte_order_mark(text).split(|&byte| byte == b'\n').nth(line - 1)?;
    let source = str::from_utf8(source.strip_suffix(b"\r").unwrap_or(source)).ok();
    let source = source.filter(|source| (1..LONGEST_LINE).contains(&source.len()))?;
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let start = column - 1;
    let word = start..start + source.get(start..)?.bytes().take_while(is_in_word).count();
    let snippet = Snippet::source(source).line_start(line).annotation(AnnotationKind::Primary.span(word));
    Some(Renderer::styled().render(&[Group::with_level(level).element(snippet)]) + "\n")
}
