//! What went wrong, where, and what to do about it.

use std::fmt;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

macro_rules! codes {
    ($($variant:ident = $name:literal: $meaning:literal,)*) => {
        /// The kind of a [`Diagnostic`]. Its name is stable, so scripts may match on it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The stable name, such as `bad-offset`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    Io = "io": "A file could not be read or written.",
    Usage = "usage": "The arguments do not make sense.",
    EmptyFile = "empty-file": "The file holds nothing, or only comments.",
    WrongKind = "wrong-kind": "The file is something else, such as a `perf.data`.",
    UnrecognizedFormat = "unrecognized-format": "The file is in no known format.",
    UnsupportedVersion = "unsupported-version": "The format's version or layout is not supported.",
    Truncated = "truncated": "The file or a section ends too soon.",
    BadNumber = "bad-number": "A number is too large for its field.",
    BadLineOffset = "bad-line-offset": "A line offset is above 65535.",
    BadNameIndex = "bad-name-index": "An index lies outside the name or context table.",
    BadSectionTable = "bad-section-table": "Sections overlap, repeat or come in an unusable order.",
    TrailingBytes = "trailing-bytes": "Bytes are left over after a section or the file.",
    BadCompression = "bad-compression": "A compressed section is damaged or lies about its size.",
    BadIndex = "bad-index": "The function index is malformed.",
    BadOffset = "bad-offset": "An index entry does not lead to its function.",
    BadRecord = "bad-record": "A record is malformed.",
    TextSyntax = "text-syntax": "A line of text does not parse.",
    MixedProfile = "mixed-profile": "One profile has functions of different flavours.",
    CounterOverflow = "counter-overflow": "Counts add up to more than 64 bits.",
    Limit = "limit": "The input is past one of the [limits](crate::limits).",
    IncompatibleInputs = "incompatible-inputs": "Profiles of different flavours cannot be merged.",
    WouldLoseData = "would-lose-data": "The output format cannot hold part of the profile.",
    Unwritable = "unwritable": "LLVM could not read the output back.",
    ChecksumConflict = "checksum-conflict": "One function has several control-flow checksums.",
    NoSamples = "no-samples": "The profile has no samples.",
    BadSummary = "bad-summary": "The summary is missing or disagrees with the counts.",
    DuplicateFunction = "duplicate-function": "A function has more than one record.",
    DuplicateGuid = "duplicate-guid": "Two names have one GUID.",
    NotIndexed = "not-indexed": "The index leaves out functions, so the compiler never loads them.",
    UnknownSection = "unknown-section": "A section is of a type that readers skip.",
    CompilerRefuses = "compiler-refuses": "The compiler would refuse the file.",
    CompilerMisreads = "compiler-misreads": "The compiler would accept the file and misread it.",
    IgnoredOption = "ignored-option": "An option has no effect on this format.",
    ToolFailed = "tool-failed": "Another program could not be started, or gave no usable answer.",
    TimedOut = "timed-out": "Another program did not finish in time.",
    WrongBinary = "wrong-binary": "The profile or recording does not belong to the binary.",
    NoAddressMap = "no-address-map": "The binary lacks the address map, or a part of it that is needed.",
    NoBranches = "no-branches": "The recording has no branches to count.",
    DuplicateBlock = "duplicate-block": "A block stands twice in a function's clusters or in a clone path.",
    UnknownBlock = "unknown-block": "A profile names a block that the function does not have.",
    StaleProfile = "stale-profile": "The code has changed since the profile was made.",
    BadElf = "bad-elf": "An ELF file or its debug information is malformed.",
    Syntax = "syntax": "A plan does not parse.",
    Duplicate = "duplicate": "A plan has two functions, labels or parameters of one name.",
    Undefined = "undefined": "A plan uses a value, label, function or operation that is not in scope.",
    Type = "type": "A value of a plan has the wrong type.",
    Arity = "arity": "An operation, edge or call has the wrong number of arguments.",
    Entry = "entry": "An entry block has parameters or is the target of an edge.",
    BadArgument = "bad-argument": "An argument does not suit the parameter of the plan's function.",
    OutOfBudget = "out-of-budget": "A plan did not end within its budget of steps.",
    BadEncoding = "bad-encoding": "Machine code could not be made, or failed its own checks.",
    UnsupportedHost = "unsupported-host": "This machine cannot run x86-64 code.",
    BadSeal = "bad-seal": "The seal of a weighted profile is not that of its lines.",
    BadCounts = "bad-counts": "The counts of a weighted profile do not add up.",
    ReplayDiffers = "replay-differs": "Running the plan again gives another weighted profile.",
    NotFound = "not-found": "The profile has no such function.",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A position in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In text.
    Text {
        /// The line, from 1.
        line: usize,
        /// The byte within the line, from 1.
        column: usize,
    },
    /// In a binary file.
    Binary {
        /// The part of the file.
        section: &'static str,
        /// Bytes from the start of the file or, if `inflated`, of the section's inflated contents.
        offset: u64,
        /// Whether the section is compressed.
        inflated: bool,
    },
}

impl Place {
    pub(crate) fn in_text(text: &[u8], offset: usize) -> Self {
        let before = &text[..offset];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        Self::Text { line: memchr::memchr_iter(b'\n', before).count() + 1, column: offset - line_start + 1 }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text { line, column } => write!(f, "line {line}, column {column}"),
            Self::Binary { section, offset, inflated: false } => write!(f, "{section}, file offset {offset}"),
            Self::Binary { section, offset, inflated: true } => {
                write!(f, "{section}, inflated offset {offset}")
            }
        }
    }
}

/// An error or a warning. It displays as `FILE: PLACE: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: Code,
    message: String,
    help: Option<String>,
    place: Option<Place>,
    file: Option<PathBuf>,
}

impl Diagnostic {
    /// Starts a diagnostic. The message says what was found and what was expected.
    #[cold]
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Details { code, message: message.into(), help: None, place: None, file: None }))
    }

    /// Says where.
    pub fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    /// Says what to do.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Names the file, unless one is already named.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.0.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }

    /// The stable kind.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// What was found.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Where in the file.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }

    /// Makes this a finding that fails a check.
    pub fn error(self) -> Finding {
        Finding { severity: Severity::Error, diagnostic: self }
    }

    /// Makes this a finding that is only worth knowing.
    pub fn warning(self) -> Finding {
        Finding { severity: Severity::Warning, diagnostic: self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.0.file {
            write!(f, "{}: ", file.display())?;
        }
        if let Some(place) = self.0.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Diagnostic {}

impl From<std::io::Error> for Diagnostic {
    fn from(error: std::io::Error) -> Self {
        Self::new(Code::Io, error.to_string())
    }
}

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A build should not use the file.
    Error,
    /// The file works, but someone may want to know.
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

/// A diagnostic and its weight. It displays as the command line prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// What it is.
    pub diagnostic: Diagnostic,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity, self.diagnostic.code(), self.diagnostic)?;
        match self.diagnostic.help() {
            Some(help) => write!(f, "\n  help: {help}"),
            None => Ok(()),
        }
    }
}

pub(crate) const LONGEST_QUOTE: usize = 160;

/// Quotes a user's bytes for a message: short, and with nothing that a terminal would act on.
pub(crate) fn quoted(bytes: &[u8]) -> String {
    let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_QUOTE)]);
    let cut = if bytes.len() > LONGEST_QUOTE { "..." } else { "" };
    format!("`{}{cut}`", shown.escape_debug())
}

/// `1 function`, `2 functions`.
pub(crate) fn counted(count: impl fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
