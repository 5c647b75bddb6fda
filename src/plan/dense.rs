//! Numbers that name things, and arrays that only those numbers can index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A number that names one kind of thing.
pub(crate) trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $visibility:vis struct $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub u32);

        impl $crate::plan::dense::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}
pub(crate) use ids;

/// Consecutive ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ids<K> {
    pub start: K,
    pub end: K,
}

impl<K: Id> Ids<K> {
    pub fn at(self, offset: usize) -> K {
        K::new(self.start.index() + offset)
    }

    pub fn offset_of(self, id: K) -> usize {
        id.index() - self.start.index()
    }

    pub fn len(self) -> usize {
        self.offset_of(self.end)
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + Clone {
        (self.start.index()..self.end.index()).map(K::new)
    }
}

/// A value for each id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dense<K, V>(Vec<V>, PhantomData<K>);

impl<K: Id, V> Dense<K, V> {
    /// A table with `value` for each id of this one.
    pub fn with<W: Clone>(&self, value: W) -> Dense<K, W> {
        Dense(vec![value; self.len()], PhantomData)
    }

    pub fn map<W>(&self, change: impl FnMut(&V) -> W) -> Dense<K, W> {
        self.0.iter().map(change).collect()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn next_id(&self) -> K {
        K::new(self.len())
    }

    pub fn push(&mut self, value: V) -> K {
        self.0.push(value);
        K::new(self.len() - 1)
    }

    pub fn get(&self, id: K) -> Option<&V> {
        self.0.get(id.index())
    }

    pub fn get_mut(&mut self, id: K) -> Option<&mut V> {
        self.0.get_mut(id.index())
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + Clone + use<K, V> {
        (0..self.len()).map(K::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.ids().zip(&self.0)
    }

    pub fn values(&self) -> std::slice::Iter<'_, V> {
        self.0.iter()
    }

    pub fn values_mut(&mut self) -> std::slice::IterMut<'_, V> {
        self.0.iter_mut()
    }
}

impl<K, V> Default for Dense<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K, V> FromIterator<V> for Dense<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self(values.into_iter().collect(), PhantomData)
    }
}

impl<K: Id, V> Index<K> for Dense<K, V> {
    type Output = V;

    fn index(&self, id: K) -> &V {
        &self.0[id.index()]
    }
}

impl<K: Id, V> IndexMut<K> for Dense<K, V> {
    fn index_mut(&mut self, id: K) -> &mut V {
        &mut self.0[id.index()]
    }
}

impl<K: Id, V> Index<Ids<K>> for Dense<K, V> {
    type Output = [V];

    fn index(&self, ids: Ids<K>) -> &[V] {
        &self.0[ids.start.index()..ids.end.index()]
    }
}
