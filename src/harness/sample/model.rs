//! A profile as plain nested data, which is also the canonical JSON.

use std::collections::BTreeSet;
use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::sample::{self, Attributes, BodyBuilder, Builder, Guid, Location, Name, Profile, Traits};

/// A whole profile. Lists may be in any order and have repeats, until it is [`tidied`](Self::tidied).
/// It debug-prints as a text profile.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "conformance/README.md describes the fields")]
pub struct Model {
    #[serde(skip_serializing_if = "is_default")]
    pub flags: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub functions: Vec<Function>,
    #[serde(skip_serializing_if = "is_default")]
    pub symbol_guids: BTreeSet<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub symbols: BTreeSet<Text>,
}

macro_rules! records {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[expect(missing_docs, reason = "conformance/README.md describes the fields")]
        pub struct $name { $($(#[$attribute])* pub $field: $type,)* }
    )*};
}

records! {
    /// A top-level function, which has either a name or a context.
    struct Function {
        #[serde(default, skip_serializing_if = "is_default")]
        name: Option<Text>,
        #[serde(default, skip_serializing_if = "is_default")]
        context: Vec<Frame>,
        #[serde(with = "decimal")]
        head: u64,
        #[serde(flatten)]
        body: Body,
    }

    /// A function and a location in it.
    struct Frame {
        line: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        discriminator: u32,
        name: Text,
    }

    /// The samples of a function or an inlinee.
    struct Body {
        #[serde(with = "decimal")]
        total: u64,
        #[serde(default, with = "decimal", skip_serializing_if = "is_default")]
        checksum: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        attributes: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        lines: Vec<Line>,
        #[serde(default, skip_serializing_if = "is_default")]
        inlinees: Vec<Inlinee>,
        #[serde(default, skip_serializing_if = "is_default")]
        vtables: Vec<Vtable>,
    }

    /// The samples at a location.
    struct Line {
        line: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        discriminator: u32,
        #[serde(with = "decimal")]
        count: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        calls: Vec<Call>,
    }

    /// A call target.
    struct Call {
        name: Text,
        #[serde(with = "decimal")]
        count: u64,
    }

    /// An inlined function.
    struct Inlinee {
        #[serde(flatten)]
        site: Frame,
        #[serde(flatten)]
        body: Body,
    }

    /// How often a vtable was seen at a location.
    struct Vtable {
        #[serde(flatten)]
        site: Frame,
        #[serde(with = "decimal")]
        count: u64,
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// JSON readers round numbers above 2^53, so those of 64 bits are strings.
mod decimal {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(number)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// A name's bytes or, in an MD5 profile, its GUID in decimal.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Text(pub Vec<u8>);

impl Text {
    fn guid(&self) -> Option<Guid> {
        str::from_utf8(&self.0).ok()?.parse().ok().map(Guid)
    }
}

impl From<String> for Text {
    fn from(escaped: String) -> Self {
        Self(percent_decode_str(&escaped).collect())
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
        percent_encode(&text.0, ESCAPED).to_string()
    }
}

impl From<Name<'_>> for Text {
    fn from(name: Name) -> Self {
        Self(name.text().map_or_else(|| name.to_string().into(), Vec::from))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from(self.clone()).fmt(f)
    }
}

impl Frame {
    fn new(name: Name, location: Location) -> Self {
        Self { line: location.line, discriminator: location.discriminator, name: name.into() }
    }

    fn location(&self) -> Location {
        Location::new(self.line, self.discriminator)
    }
}

impl Function {
    /// The function whose samples these are.
    pub fn leaf(&self) -> &Text {
        const NONE: &Text = &Text(Vec::new());
        self.name.as_ref().or(self.context.last().map(|frame| &frame.name)).unwrap_or(NONE)
    }
}

impl From<&sample::Function<'_>> for Function {
    fn from(function: &sample::Function) -> Self {
        let context: Vec<Frame> =
            function.context().map(|(name, location)| Frame::new(name, location)).collect();
        Self {
            name: context.is_empty().then(|| function.name().into()),
            context,
            head: function.head(),
            body: function.body().into(),
        }
    }
}

impl From<sample::Body<'_, '_>> for Body {
    fn from(body: sample::Body) -> Self {
        let line = |line: sample::Line| Line {
            line: line.location().line,
            discriminator: line.location().discriminator,
            count: line.count(),
            calls: line.calls().map(|(name, count)| Call { name: name.into(), count }).collect(),
        };
        let inlinee = |body: sample::Body| Inlinee {
            site: Frame::new(body.name(), body.location()),
            body: body.into(),
        };
        Self {
            total: body.total(),
            checksum: body.checksum(),
            attributes: body.attributes().0,
            lines: body.lines().map(line).collect(),
            inlinees: body.inlinees().map(inlinee).collect(),
            vtables: body
                .vtables()
                .map(|(location, name, count)| Vtable { site: Frame::new(name, location), count })
                .collect(),
        }
    }
}

impl From<&Profile> for Model {
    fn from(profile: &Profile) -> Self {
        let symbols = profile.symbols().map(|symbol| Text(symbol.into())).collect();
        let symbol_guids = profile.symbol_guids().iter().map(|&guid| Name::Guid(guid).into()).collect();
        Self { symbols, symbol_guids, ..Self::of_functions(profile.traits(), profile.functions()) }
    }
}

impl Model {
    /// A sorted model of `functions`.
    pub fn of_functions<'a>(
        traits: Traits,
        functions: impl IntoIterator<Item = sample::Function<'a>>,
    ) -> Self {
        let functions = functions.into_iter().map(|function| Function::from(&function)).collect();
        Self { flags: traits.names().map(String::from).collect(), functions, ..Self::default() }.sorted()
    }

    /// Parses canonical JSON, and sorts it.
    pub fn from_json(json: &[u8]) -> Result<Self, String> {
        let mut parser = serde_json::Deserializer::from_slice(json);
        // Each level of inlining opens a list and an object, and the parser's own limit is far lower.
        let depths = json.iter().scan(0usize, |depth, byte| {
            *depth = depth
                .saturating_add_signed(isize::from(b"[{".contains(byte)) - isize::from(b"]}".contains(byte)));
            Some(*depth)
        });
        if depths.max().unwrap_or(0) < 2 * crate::limits::INLINE_DEPTH + 64 {
            parser.disable_recursion_limit();
        }
        let model = Self::deserialize(&mut parser).and_then(|model| parser.end().map(|()| model));
        model
            .map(Self::sorted)
            .map_err(|error| format!("not canonical JSON: {error}\n{}", String::from_utf8_lossy(json)))
    }

    /// Canonical JSON, with sorted keys.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::to_value(self).expect("every key is a string"))
    }

    /// Whether it has this flag.
    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(flag)
    }

    /// Calls `visit` on every body, parents first.
    pub fn for_each_body(&mut self, visit: &mut impl FnMut(&mut Body)) {
        fn descend(body: &mut Body, visit: &mut impl FnMut(&mut Body)) {
            visit(body);
            body.inlinees.iter_mut().for_each(|inlinee| descend(&mut inlinee.body, visit));
        }
        self.functions.iter_mut().for_each(|function| descend(&mut function.body, visit));
    }

    /// The same with every list in one fixed order, for comparing. Repeats stay.
    pub fn sorted(mut self) -> Self {
        self.functions.sort_by(|a, b| (&a.name, &a.context).cmp(&(&b.name, &b.context)));
        self.for_each_body(&mut |body| {
            body.lines.iter_mut().for_each(|line| line.calls.sort());
            body.lines.sort();
            body.inlinees.sort_by(|a, b| a.site.cmp(&b.site));
            body.vtables.sort();
        });
        self
    }

    /// What the library calls `text` in this profile.
    pub fn name<'a>(&self, text: &'a Text) -> Name<'a> {
        self.has("md5").then(|| text.guid()).flatten().map_or(Name::Text(&text.0), Name::Guid)
    }

    /// The library's form of this profile.
    pub fn to_profile(&self) -> Result<Profile> {
        let mut builder = Builder::new(Traits {
            context_sensitive: self.has("context"),
            probe_based: self.has("probe"),
            pre_inlined: self.has("pre-inlined"),
            fs_discriminators: self.has("fs"),
            partial: self.has("partial"),
            md5: self.has("md5"),
            unique_suffixes: self.has("uniq"),
        });
        for Function { name, context, head, body } in &self.functions {
            let fill = |out: &mut BodyBuilder| self.fill(out, body);
            match name {
                Some(name) => builder.function(self.name(name), body.total, *head, fill),
                None => builder.context(
                    context.iter().map(|frame| (self.name(&frame.name), frame.location())),
                    body.total,
                    *head,
                    fill,
                ),
            }
        }
        let mut profile = builder.finish()?;
        profile.add_symbols(self.symbols.iter().map(|symbol| symbol.0.as_slice()));
        profile.add_symbol_guids(self.symbol_guids.iter().filter_map(Text::guid));
        Ok(profile)
    }

    fn fill(&self, out: &mut BodyBuilder, body: &Body) {
        out.checksum(body.checksum).attributes(Attributes(body.attributes));
        for line in &body.lines {
            let location = Location::new(line.line, line.discriminator);
            out.line(location, line.count);
            line.calls.iter().for_each(|call| _ = out.call(location, self.name(&call.name), call.count));
        }
        for Inlinee { site, body } in &body.inlinees {
            out.inlinee(site.location(), self.name(&site.name), body.total, |out| self.fill(out, body));
        }
        for Vtable { site, count } in &body.vtables {
            out.vtable(site.location(), self.name(&site.name), *count);
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n# flags: {:?}\n{}", self.flags, String::from_utf8_lossy(&self.to_text()))
    }
}
