//! Turns a parallel move into a sequence.

use super::model::{Home, Word};

/// Where a move takes its word from.
pub(crate) trait Origin: Copy {
    /// The home that it reads, if any.
    fn home(self) -> Option<Home>;
}

impl Origin for Word {
    fn home(self) -> Option<Home> {
        match self {
            Self::Home(home) => Some(home),
            Self::Literal(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move<S> {
    Copy {
        to: Home,
        from: S,
    },
    /// Opens a cycle by putting a home in the scratch register.
    Save(Home),
    /// Closes it by putting the scratch register in a home.
    Restore(Home),
}

/// Orders moves to distinct homes so that each reads what stood there before the first. A move onto itself is
/// dropped. The scratch register is used only if there is no direct order.
pub(crate) fn schedule<S: Origin>(moves: impl IntoIterator<Item = (Home, S)>) -> Vec<Move<S>> {
    let moves: Vec<(Home, S)> = moves.into_iter().filter(|&(to, from)| from.home() != Some(to)).collect();
    let mut order = Vec::with_capacity(moves.len());
    let (mut readers, mut pending) = ([0u16; 256], [None::<u8>; 256]);
    for (number, &(to, from)) in moves.iter().enumerate() {
        pending[usize::from(to)] = Some(number as u8);
        from.home().into_iter().for_each(|home| readers[usize::from(home)] += 1);
    }
    // A move may free the home that it read, and so on backwards.
    for &(first, _) in &moves {
        let mut next = Some(first);
        while let Some(to) = next.filter(|&to| readers[usize::from(to)] == 0)
            && let Some(number) = pending[usize::from(to)].take()
        {
            let from = moves[usize::from(number)].1;
            order.push(Move::Copy { to, from });
            next = from.home().inspect(|&home| readers[usize::from(home)] -= 1);
        }
    }
    // Only cycles are left.
    for &(first, _) in &moves {
        order.extend(pending[usize::from(first)].map(|_| Move::Save(first)));
        let mut next = Some(first);
        while let Some(to) = next
            && let Some(number) = pending[usize::from(to)].take()
        {
            let from = moves[usize::from(number)].1;
            next = from.home();
            order.push(if next == Some(first) { Move::Restore(to) } else { Move::Copy { to, from } });
        }
    }
    order
}
