//! Text has no quoting, so some names would read back as something else.

use memchr::memmem;

use super::line::split_call;
use super::{FRAME_SEPARATOR, VTABLES, is_blank};
use crate::Result;
use crate::diagnostic::quoted;
use crate::lines::BYTE_ORDER_MARK;
use crate::sample::binary::{EXT_MAGIC, RAW_MAGIC};
use crate::sample::function::Function;
use crate::sample::model::NameId;
use crate::sample::profile::Profile;
use crate::sample::write::WriteOptions;

#[derive(Clone, Copy)]
enum Role {
    Function,
    Frame,
    Inlinee,
    Call,
    Vtable,
    Symbol,
}

impl Role {
    fn admits(self, name: &[u8]) -> bool {
        let starts_with = |class: fn(&u8) -> bool| name.first().is_some_and(class);
        let starts_blank = starts_with(|&byte| is_blank(byte));
        let has_colon = || name.contains(&b':');
        memchr::memchr2(b'\n', b'\r', name).is_none()
            && match self {
                Self::Function => {
                    !starts_blank
                        && !starts_with(|byte| b"#[".contains(byte))
                        && [BYTE_ORDER_MARK, EXT_MAGIC, RAW_MAGIC]
                            .iter()
                            .all(|signature| !name.starts_with(signature))
                }
                Self::Frame => {
                    !name.is_empty() && !has_colon() && memmem::find(name, FRAME_SEPARATOR).is_none()
                }
                Self::Inlinee => {
                    !starts_blank
                        && !starts_with(u8::is_ascii_digit)
                        && !matches!(name.strip_prefix(VTABLES), Some([b' ' | b'\t', ..]))
                }
                Self::Call => {
                    let is_cut_short = split_call(name).is_some_and(|(.., rest)| !rest.is_empty());
                    !name.is_empty() && !starts_blank && !name.starts_with(b":") && !is_cut_short
                }
                Self::Vtable => !starts_blank && !has_colon(),
                Self::Symbol => name.trim_ascii().len() == name.len(),
            }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Frame => "context frame",
            Self::Inlinee => "inlinee",
            Self::Call => "call target",
            Self::Vtable => "vtable",
            Self::Symbol => "symbol",
        }
    }
}

/// Fails, unless the options allow loss, if a name of `profile` would not read back.
pub(super) fn check_names(profile: &Profile, options: &WriteOptions) -> Result<()> {
    let check = |role: Role, name: &[u8]| {
        if role.admits(name) {
            return Ok(());
        }
        options.permit_loss(|| format!("text cannot hold the {} name {}", role.name(), quoted(name)))
    };
    profile.symbols().try_for_each(|symbol| check(Role::Symbol, symbol))?;
    if profile.traits().md5 || all_plain(profile) {
        return Ok(());
    }
    let check_uses = |function: &Function| {
        uses(function).try_for_each(|(role, id)| check(role, profile.contents.names.get(id.0)))
    };
    profile.functions().try_for_each(|function| check_uses(&function))
}

/// Whether every name fits every role, as mangled names do. It saves a pass over the functions.
fn all_plain(profile: &Profile) -> bool {
    let names = &profile.contents.names;
    memchr::memchr3(b'\n', b'\r', b':', names.items()).is_none()
        && memchr::memchr2(b' ', b'\t', names.items()).is_none()
        && names.iter().all(|name| {
            name.first().is_some_and(|&byte| byte.is_ascii_alphabetic() || b"_.$?".contains(&byte))
        })
}

fn uses<'f>(function: &'f Function) -> impl Iterator<Item = (Role, NameId)> + 'f {
    let Function { tree, frames, .. } = function;
    let key = frames.is_empty().then_some((Role::Function, tree.root.name));
    key.into_iter()
        .chain(frames.iter().map(|frame| (Role::Frame, frame.name)))
        .chain(tree.inlinees.iter().map(|inlinee| (Role::Inlinee, inlinee.name)))
        .chain(tree.calls.iter().map(|call| (Role::Call, call.name)))
        .chain(tree.vtables.iter().map(|vtable| (Role::Vtable, vtable.name)))
}
