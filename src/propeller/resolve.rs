//! Which functions of a binary the compiler would apply a profile's lines to.

use foldhash::{HashMap, HashSet};

use super::binary::Binary;
use super::cluster::{Function, without_dots};
use super::drift::drift;
use crate::Result;

/// What one name of a function's lines stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resolved {
    Function(usize),
    /// Local functions share the name, and the lines fit none. This is the first.
    Ambiguous(usize),
}

/// For each of `functions`, what its names stand for, without repeats. Aliases that the linker once
/// folded may be several functions now.
pub(crate) fn resolve(functions: &[Function], binary: &Binary) -> Result<Vec<Vec<Resolved>>> {
    let by_name = binary.by_name();
    let qualified = functions.iter().filter(|lines| lines.module.is_some()).flat_map(|lines| &lines.names);
    let qualified: HashSet<&[u8]> = qualified.map(|name| &**name).collect();
    let bearers = qualified
        .into_iter()
        .flat_map(|name| by_name.get(name).into_iter().flatten().map(move |&index| (name, index)));
    let (names, bearers): (Vec<&[u8]>, Vec<usize>) = bearers.unzip();
    let modules = binary.modules(&bearers)?;
    let in_module = names.into_iter().zip(&modules).zip(bearers).rev();
    let in_module: HashMap<(&[u8], &[u8]), usize> =
        in_module.filter_map(|((name, module), index)| Some(((name, module.as_deref()?), index))).collect();

    let one_name = |lines: &Function, name: &[u8]| match (lines.module.as_deref(), &by_name.get(name)?[..]) {
        // The debug information of an object file cannot be read without linking it.
        (Some(module), _) if !binary.image.is_relocatable() => {
            in_module.get(&(name, without_dots(module))).copied().map(Resolved::Function)
        }
        (_, &[only]) => Some(Resolved::Function(only)),
        (_, several) => {
            let fitting =
                several.iter().find(|&&index| drift(lines, &binary.functions()[index].record).is_none());
            Some(fitting.map_or(Resolved::Ambiguous(several[0]), |&index| Resolved::Function(index)))
        }
    };
    let all_names = |lines: &Function| {
        let mut seen = HashSet::default();
        lines
            .names
            .iter()
            .filter_map(|name| one_name(lines, name))
            .filter(|it| seen.insert(it.index()))
            .collect()
    };
    Ok(functions.iter().map(all_names).collect())
}

impl Resolved {
    pub fn index(self) -> usize {
        let (Self::Function(index) | Self::Ambiguous(index)) = self;
        index
    }
}
