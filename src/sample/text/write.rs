//! Writes text as LLVM does, except where that would not read back as the same profile.

use std::io::Write;
use std::sync::OnceLock;

use foldhash::HashSet;

use super::MARKER;
use super::fitness::check_names;
use super::print::{print_indent, print_key, print_location, print_named_count, print_number, print_vtables};
use crate::sample::function::{Body, Function};
use crate::sample::model::{Attributes, Frame, Location};
use crate::sample::profile::Profile;
use crate::sample::write::WriteOptions;
use crate::stream::Sink;
use crate::{Code, Diagnostic, Result};

/// Writes `profile`, and returns warnings.
pub(crate) fn write(
    profile: &Profile,
    out: &mut (dyn Write + Send),
    options: &WriteOptions,
) -> Result<Vec<Diagnostic>> {
    check_names(profile, options)?;
    let traits = profile.traits();
    let flags = [
        (traits.fs_discriminators, "fs"),
        (traits.partial, "partial"),
        (traits.pre_inlined && profile.find_function(says_pre_inlined).is_none(), "pre-inlined"),
        (traits.md5, "md5"),
        (traits.md5 && traits.unique_suffixes, "uniq"),
    ];
    let mut markers: Vec<&str> =
        flags.into_iter().filter_map(|(set, marker)| set.then_some(marker)).collect();
    let symbols = &profile.contents.symbols;
    if let Some(llvm) = options.llvm.filter(|_| !(markers.is_empty() && symbols.is_empty())) {
        let message = format!("text needs `# profseal:` lines for this profile, which LLVM {llvm} skips");
        return Err(Diagnostic::new(Code::Unwritable, message).with_help("use --extbinary"));
    }
    out.write_all(&marker_lines(markers.iter().map(|marker| [marker.as_bytes(), b""])))?;

    let (resets_attributes, locates_leaves) = (OnceLock::new(), needs_leaf_locations(profile));
    profile.print_functions(out, |function, out| {
        let body = function.body();
        if traits.context_sensitive {
            out.push(b'[');
            print_key(out, function, print_frame_location);
            if let Some(leaf) = function.frames.last().filter(|leaf| locates_leaves && is_located(leaf)) {
                out.push(b':');
                print_frame_location(out, leaf.location);
            }
            out.push(b']');
        } else {
            print_key(out, function, print_frame_location);
        }
        for count in [body.total(), function.head()] {
            out.push(b':');
            print_number(out, count);
        }
        out.push(b'\n');
        Printer { out, checksums: traits.probe_based }.body(body, 1);
        if options.split_layout && body.inlinees().len() == 0 {
            out.extend_from_slice(b" !Flat\n");
            if body.attributes().0 != 0 {
                _ = resets_attributes.set(());
            }
        }
    })?;

    out.write_all(&marker_lines(profile.symbols().map(|symbol| [b"symbol ", symbol])))?;
    let guids: Vec<String> = symbols.guids.iter().map(ToString::to_string).collect();
    out.write_all(&marker_lines(guids.iter().map(|guid| [b"guid ", guid.as_bytes()])))?;
    markers.extend((symbols.names.len() != 0).then_some("symbol"));
    markers.extend((!guids.is_empty()).then_some("guid"));
    let mut warnings = Vec::new();
    if !markers.is_empty() {
        let message = format!(
            "the compiler skips the `# profseal:` lines that keep what text cannot say: {}",
            markers.join(", ")
        );
        warnings
            .push(Diagnostic::new(Code::CompilerMisreads, message).with_help("give the compiler ExtBinary"));
    }
    if resets_attributes.get().is_some() {
        let message = "readers lose the attributes of a function that is marked `!Flat`";
        warnings.push(Diagnostic::new(Code::WouldLoseData, message).with_help("leave out --split-layout"));
    }
    Ok(warnings)
}

/// Whether two contexts differ only in the location of their leaf, which LLVM never prints.
fn needs_leaf_locations(profile: &Profile) -> bool {
    let contents = &profile.contents;
    let mut contexts = profile.records().iter().filter_map(|record| contents.frames(record.key).split_last());
    let mut printed = HashSet::default();
    contents.contexts.iter().filter_map(<[Frame]>::last).any(is_located)
        && contexts.any(|(leaf, callers)| !printed.insert((callers, leaf.name)))
}

fn is_located(frame: &Frame) -> bool {
    frame.location != Location::default()
}

fn says_pre_inlined(Function { tree, .. }: &Function) -> bool {
    let mut nodes = tree.inlinees.iter().chain([&tree.root]);
    nodes.any(|node| node.attributes.unwrap_or_default().contains(Attributes::SHOULD_BE_INLINED))
}

fn marker_lines<'a>(markers: impl Iterator<Item = [&'a [u8]; 2]>) -> Vec<u8> {
    markers.flat_map(|[word, argument]| [MARKER, b" ", word, argument, b"\n"]).collect::<Vec<_>>().concat()
}

/// Readers take a frame's line to be signed, and one that does not fit to be 0.
fn print_frame_location(out: &mut Sink, location: Location) {
    let line = location.line.cast_signed();
    if line < 0 {
        out.push(b'-');
    }
    print_location(out, Location { line: line.unsigned_abs(), ..location });
}

struct Printer<'a, 's> {
    out: &'a mut Sink<'s>,
    checksums: bool,
}

impl Printer<'_, '_> {
    fn body(&mut self, body: Body, depth: usize) {
        // LLVM prints a location's vtables after its line and again after its inlinees, so they double
        // or vanish. We print them once: with the inlinees if there is no line, else among the lines.
        let (with_inlinees, with_lines): (Vec<Location>, Vec<Location>) = body
            .vtable_locations()
            .partition(|&location| !body.has_line_at(location) && body.has_inlinee_at(location));

        self.lines(body, &with_lines, depth);

        let mut waiting = with_inlinees.as_slice();
        for inlinee in body.inlinees() {
            self.vtables_before(Some(inlinee.location()), &mut waiting, body, depth);
            self.start(depth, inlinee.location());
            print_named_count(self.out, inlinee.name(), inlinee.total());
            self.out.push(b'\n');
            self.body(inlinee, depth + 1);
        }
        self.vtables_before(None, &mut waiting, body, depth);

        if self.checksums {
            self.metadata(depth, b"!CFGChecksum: ", body.checksum());
        }
        if body.attributes().0 != 0 {
            self.metadata(depth, b"!Attributes: ", body.attributes().0.into());
        }
    }

    fn lines(&mut self, body: Body, mut waiting: &[Location], depth: usize) {
        for line in body.lines() {
            self.vtables_before(Some(line.location()), &mut waiting, body, depth);
            self.start(depth, line.location());
            print_number(self.out, line.count());
            for (callee, count) in line.calls() {
                self.out.push(b' ');
                print_named_count(self.out, callee, count);
            }
            self.out.push(b'\n');
        }
        self.vtables_before(None, &mut waiting, body, depth);
    }

    /// Prints the vtables at those `waiting` locations that come before `limit`.
    #[inline]
    fn vtables_before(
        &mut self,
        limit: Option<Location>,
        waiting: &mut &[Location],
        body: Body,
        depth: usize,
    ) {
        while let [location, later @ ..] = *waiting
            && limit.is_none_or(|limit| *location < limit)
        {
            self.start(depth, *location);
            self.out.extend_from_slice(b"vtables ");
            print_vtables(self.out, body, *location);
            *waiting = later;
        }
    }

    #[inline]
    fn start(&mut self, depth: usize, location: Location) {
        print_indent(self.out, depth);
        print_location(self.out, location);
        // Readers take a line above 16 bits only with a discriminator.
        if location.line > Location::MAX_LINE && location.discriminator == 0 {
            self.out.extend_from_slice(b".0");
        }
        self.out.extend_from_slice(b": ");
    }

    fn metadata(&mut self, depth: usize, label: &[u8], value: u64) {
        print_indent(self.out, depth);
        self.out.extend_from_slice(label);
        print_number(self.out, value);
        self.out.push(b'\n');
    }
}
