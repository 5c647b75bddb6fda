//! Large arrays of zeros that are about to be written at random.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

/// Faulting in 4 KiB pages takes longer than filling them, so a large array asks for huge ones.
pub(crate) enum Zeroed<T> {
    Heap(Vec<T>),
    Mapped(MmapMut, usize),
}

impl<T: Pod> Zeroed<T> {
    pub fn new(length: usize) -> Self {
        let bytes = length * size_of::<T>();
        if bytes >= HUGE_PAGE / 2
            && let Ok(mapping) = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE))
        {
            #[cfg(target_os = "linux")]
            let _advice_may_fail = mapping.advise(memmap2::Advice::HugePage);
            return Self::Mapped(mapping, bytes);
        }
        Self::Heap(vec![T::zeroed(); length])
    }
}

impl<T: Pod> Deref for Zeroed<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Heap(items) => items,
            Self::Mapped(mapping, bytes) => bytemuck::cast_slice(&mapping[..*bytes]),
        }
    }
}

impl<T: Pod> DerefMut for Zeroed<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Heap(items) => items,
            Self::Mapped(mapping, bytes) => bytemuck::cast_slice_mut(&mut mapping[..*bytes]),
        }
    }
}
