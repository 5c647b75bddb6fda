//! The arguments that several `plan` commands share.

use std::io::Write;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use clap::Args;
use profseal::bridge::Carried;
use profseal::plan::{Call, Encoding, Guide, Plan, Policy, Profile};
use profseal::{Code, Diagnostic, Place, Result};

use crate::cli::{Status, streams};

#[derive(Args)]
pub struct PlanFile {
    /// The plan
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
}

impl PlanFile {
    /// Gives `work` the plan, or shows where it is wrong.
    pub fn with(&self, work: impl FnOnce(&Plan) -> Result<Status>) -> Result<Status> {
        let text = streams::open(&self.path)?;
        let error = match Plan::parse(&*text) {
            Ok(plan) => return work(&plan),
            Err(error) => error,
        };
        let Some(Place::Text { line, column }) = error.place() else { return Err(error.in_file(&self.path)) };
        tell(&(excerpt(&error, &self.path, &text, line, column) + "\n"));
        Ok(if error.code() == Code::Limit { Status::PastLimit } else { Status::Unable })
    }
}

/// Writes to standard error, of whose closing there is nowhere to say anything.
pub fn tell(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

/// Prints `text` for people: on standard error, if one of the `outputs` could be standard output.
pub fn report<'a>(text: &str, outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    if outputs
        .into_iter()
        .any(|path| streams::is_standard(path) || !path.is_file() || path.starts_with("/dev"))
    {
        tell(text);
        return Ok(());
    }
    streams::print(text)
}

fn excerpt(error: &Diagnostic, path: &Path, text: &[u8], line: usize, column: usize) -> String {
    const LONGEST_LINE: usize = 4096;
    let text = profseal::without_byte_order_mark(text);
    let source =
        text.split(|&byte| byte == b'\n').nth(line - 1).and_then(|source| str::from_utf8(source).ok());
    let source = source.filter(|source| {
        source.len() < LONGEST_LINE && !source.is_empty() && source.is_char_boundary(column - 1)
    });
    let (path, title) =
        (path.to_string_lossy(), Level::ERROR.primary_title(error.message()).id(error.code().name()));
    let group: Group = match source {
        Some(source) => {
            let token = source[column - 1..]
                .bytes()
                .take_while(|&byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
            let span = AnnotationKind::Primary.span(column - 1..column - 1 + token.count());
            title.element(Snippet::source(source).line_start(line).path(&*path).annotation(span))
        }
        None => title.element(Origin::path(&*path).line(line).char_column(column)),
    };
    Renderer::plain().render(&[group.elements(error.help().map(|help| Level::HELP.message(help)))])
}

#[derive(Args)]
pub struct CallArguments {
    /// The function to run [default: the first]
    #[arg(long = "fn", value_name = "NAME")]
    pub function: Option<String>,
    /// One for each parameter: a literal, or for an array [1,2,3], fill:N:V, iota:N:START:STEP, rand:N:SEED:LO:HI[:DIV] or file:PATH
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    pub arguments: Vec<String>,
}

impl CallArguments {
    pub fn call(&self, plan: &Plan) -> Result<Call> {
        Call::parse(plan, self.function.as_deref(), &self.arguments)
    }

    /// The files that arrays are read from.
    pub fn files(&self) -> Vec<PathBuf> {
        self.arguments.iter().filter_map(|argument| Some(argument.strip_prefix("file:")?.into())).collect()
    }
}

#[derive(Args)]
pub struct GuideFile {
    /// Take block and edge counts from a profile of this plan, or of an older version [default: all counts are equal]
    #[arg(long, value_name = "PROFILE")]
    pub guide: Option<PathBuf>,
}

impl GuideFile {
    pub fn read(&self, plan: &Plan, policy: Policy) -> Result<Option<Guide>> {
        if self.guide.is_some() && !policy.is_guided() {
            streams::warn([Diagnostic::new(
                Code::IgnoredOption,
                format!("policy {policy} does not use a guide"),
            )]);
        }
        let Some(path) = &self.guide else { return Ok(None) };
        let carried = Profile::read(&*streams::open(path)?).and_then(|profile| Carried::new(plan, &profile));
        let carried = carried.map_err(|error| error.in_file(path))?;
        if carried.is_stale {
            tell(&format!("{} is of another version of the plan: {carried}\n", path.display()));
        }
        Ok(Some(carried.guide))
    }
}

pub fn warn_of_fallbacks(encoding: &Encoding) {
    for fallback in encoding.fallbacks() {
        let (asked, used) = (encoding.asked(), encoding.used());
        streams::warn([Diagnostic::new(
            fallback.cause.code(),
            format!("asked for policy {asked} and used {used}: {fallback}"),
        )]);
    }
}
