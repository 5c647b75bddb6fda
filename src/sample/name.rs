//! Function names, their GUIDs, and the suffixes that the compiler ignores.

use std::fmt;

use md5_many::Md5Many;
use memchr::memmem;

use crate::diagnostic::quoted;
use crate::parallel;

const UNIQUE_SUFFIX: &[u8] = b".__uniq.";

/// LLVM's identity for a function: the first eight bytes of the MD5 of its name, little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u64);

impl Guid {
    /// ```
    /// # use profseal::sample::Guid;
    /// assert_eq!(Guid::of("main"), Guid(0xdb95_6436_e78d_d5fa));
    /// ```
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self::from_digest(md5_many::md5(name.as_ref()))
    }

    /// The GUID of each name, several times faster than one by one.
    pub(crate) fn of_each(names: &[Name]) -> Vec<Self> {
        parallel::map(&names.chunks(4096).collect::<Vec<_>>(), |batch| Self::of_batch(batch)).concat()
    }

    /// [`of_each`](Self::of_each) on this thread.
    pub(crate) fn of_batch(names: &[Name]) -> Vec<Self> {
        let texts: Vec<&[u8]> = names.iter().filter_map(|name| name.text()).collect();
        let mut digests = vec![[0; 16]; texts.len()];
        Md5Many::new().hash_many(&texts, &mut digests);
        let mut hashed = digests.into_iter().map(Self::from_digest);
        let guid = |name: &Name| match name {
            Name::Guid(guid) => Some(*guid),
            Name::Text(_) => hashed.next(),
        };
        names.iter().filter_map(guid).collect()
    }

    fn from_digest(digest: [u8; 16]) -> Self {
        Self(u128::from_le_bytes(digest) as u64)
    }

    /// The form kept in a table of names, whose bytewise order is then numeric order.
    pub(crate) fn stored(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A function's or a vtable's name. The order is LLVM's: GUIDs by number, then text bytewise.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name<'a> {
    /// All that an MD5 profile keeps of a name.
    Guid(Guid),
    /// Bytes without NUL, not necessarily UTF-8.
    Text(&'a [u8]),
}

impl<'a> Name<'a> {
    /// The GUID, computed if need be.
    pub fn guid(self) -> Guid {
        match self {
            Self::Guid(guid) => guid,
            Self::Text(text) => Guid::of(text),
        }
    }

    /// The text, if it is known.
    pub fn text(self) -> Option<&'a [u8]> {
        match self {
            Self::Guid(_) => None,
            Self::Text(text) => Some(text),
        }
    }

    /// Reads an entry of a table of names.
    #[inline]
    pub(crate) fn from_stored(stored: &'a [u8], md5: bool) -> Self {
        match stored.first_chunk() {
            Some(guid) if md5 => Self::Guid(Guid(u64::from_be_bytes(*guid))),
            _ => Self::Text(stored),
        }
    }

    pub(crate) fn has_unique_suffix(self) -> bool {
        self.text().is_some_and(|text| {
            memchr::memchr_iter(b'.', text).any(|dot| text[dot..].starts_with(UNIQUE_SUFFIX))
        })
    }

    /// Appends the name as LLVM prints it: a GUID in decimal.
    #[inline]
    pub(crate) fn print(self, out: &mut Vec<u8>) {
        match self {
            Self::Guid(guid) => out.extend_from_slice(itoa::Buffer::new().format(guid.0).as_bytes()),
            Self::Text(text) => out.extend_from_slice(text),
        }
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Name<'a> {
    fn from(text: &'a T) -> Self {
        Self::Text(text.as_ref())
    }
}

impl From<Guid> for Name<'_> {
    fn from(guid: Guid) -> Self {
        Self::Guid(guid)
    }
}

/// The text, with anything that is not UTF-8 replaced, or the GUID in decimal.
impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guid(guid) => guid.fmt(f),
            Self::Text(text) => String::from_utf8_lossy(text).fmt(f),
        }
    }
}

/// The form for messages: quoted, escaped and cut to a readable length.
impl fmt::Debug for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guid(guid) => write!(f, "GUID {guid}"),
            Self::Text(text) => f.write_str(&quoted(text)),
        }
    }
}

/// Which suffixes the compiler drops from a function's name before it looks the function up: the
/// values of its `sample-profile-suffix-elision-policy` attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Suffixes {
    /// Everything from the first dot. This applies to a function without the attribute.
    #[default]
    All,
    /// A final `.llvm.N`, then `.part.N`, then `.__uniq.N` unless the profile has such names.
    Selected,
    /// Nothing.
    None,
}

impl Suffixes {
    /// The name under which the compiler looks for `name`.
    ///
    /// ```
    /// # use profseal::sample::Suffixes;
    /// assert_eq!(Suffixes::Selected.strip(b"g.part.1.llvm.2", false), b"g");
    /// assert_eq!(Suffixes::Selected.strip(b"f.cold", false), b"f.cold");
    /// assert_eq!(Suffixes::All.strip(b"f.cold", false), b"f");
    /// ```
    pub fn strip(self, name: &[u8], keep_unique: bool) -> &[u8] {
        match self {
            Self::None => name,
            Self::All => &name[..memchr::memchr(b'.', name).unwrap_or(name.len())],
            Self::Selected => {
                let suffixes = [b".llvm.", b".part.", UNIQUE_SUFFIX];
                suffixes[..3 - usize::from(keep_unique)].iter().fold(
                    name,
                    |name, suffix| match memmem::rfind(name, suffix) {
                        Some(start) if !name[start + suffix.len()..].contains(&b'.') => &name[..start],
                        _ => name,
                    },
                )
            }
        }
    }
}
